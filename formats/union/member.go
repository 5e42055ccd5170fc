package union

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// An Opened is one member of a table.
type Opened struct {
	union *Table
	index int
	found formats.Layout // of File

	// File has the member's own columns and types.
	File formats.Table
	*alignment
}

// An alignment tells where the table's fields are in a member.
type alignment struct {
	own   []arrow.Field // with the virtual ones
	place []int         // for each field of the table; -1 if the member lacks it
}

// newAlignment places only the last of so many fields, which is the line.
func newAlignment(layout formats.Layout, fields int) *alignment {
	a := &alignment{own: append(layout.Schema.Fields(), layout.Virtual...), place: slices.Repeat([]int{-1}, fields)}
	if i := slices.IndexFunc(layout.Virtual, func(f arrow.Field) bool { return f.Name == connector.LineColumn }); i >= 0 {
		a.place[fields-1] = layout.Schema.NumFields() + i
	}
	return a
}

const orSample = "; the table's columns are from a sample of its files, and a sample of -1 looks at all"

// align checks that a member fits the table.
func (t *Table) align(index int, layout formats.Layout) (*alignment, error) {
	a := newAlignment(layout, len(t.fields))
	for i, f := range a.own[:layout.Schema.NumFields()] {
		at, known := t.places[f.Name]
		switch {
		case !known || at >= t.stored:
			return nil, t.differs(index, f.Name, "is not in the table's other files; %s", orUnion)
		case a.place[at] >= 0:
			return nil, t.differs(index, f.Name, "is in the file twice")
		case !t.admits(f, t.fields[at].Type):
			return nil, t.differs(index, f.Name, "has the type %s, and the table %s%s", typeName(f.Type), typeName(t.fields[at].Type), orSample)
		case layout.Evidence != nil && layout.Evidence[i].DecimalMark == "," && !t.siblings.DecimalCommas && t.options.DecimalMark.For(f.Name) == "":
			return nil, t.differs(index, f.Name, "has decimal commas, unlike the other files%s", orSample)
		}
		if layout.Evidence != nil {
			if err := t.checkNumbers(index, f.Name, layout.Evidence[i].Numbers); err != nil {
				return nil, err
			}
		}
		a.place[at] = i
	}
	for at, f := range t.fields[:t.stored] {
		if a.place[at] < 0 && !t.in.Options.UnionByName && t.key(f.Name) == nil {
			return nil, t.differs(index, f.Name, "is missing, although the table's other files have it; %s", orUnion)
		}
	}
	return a, nil
}

// admits tells whether a member's field may be converted to the table's type. Each
// value is checked as well.
func (t *Table) admits(f arrow.Field, to arrow.DataType) bool {
	declared := func(c connector.Column) bool { return c.Name == f.Name }
	related := f.Type.ID() == arrow.NULL || column.WiderValues(f.Type, to) != nil || slices.ContainsFunc(t.in.Options.Columns, declared)
	return related && column.Convertible(f.Type, to) == nil
}

// Layout is that of the whole table.
func (o *Opened) Layout() formats.Layout { return o.union.layout }

// Scan reads the member's rows as rows of the table.
func (o *Opened) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	return o.scan(ctx, o.union.view(o.alignment, req, o.union.schemaOf(req.Fields)))
}

func (o *Opened) scan(ctx context.Context, v *view) (formats.Cursor, error) {
	cursor, err := o.File.Scan(ctx, v.Request)
	if err != nil {
		return nil, err
	}
	if v.isNarrow() {
		return &narrowCursor{Cursor: cursor, view: v, index: o.index}, nil
	}
	return alignedCursor{cursor, v, o.index}, nil
}

type alignedCursor struct {
	formats.Cursor
	view  *view
	index int
}

func (c alignedCursor) Next() (formats.Job, error) {
	decode, err := c.Cursor.Next()
	if err != nil {
		return nil, err
	}
	return func() (arrow.RecordBatch, error) { return c.view.run(c.index, decode) }, nil
}
