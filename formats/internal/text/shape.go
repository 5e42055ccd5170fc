package text

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// A shapedColumn is a column whose JSON objects may be read as structs.
type shapedColumn struct {
	index   int // in Table.columns
	profile *shapeProfile
}

// inferShapes gives struct types to the columns that are declared with one and, under
// Options.Nested, to inferred json columns whose sample has one shape. It takes a second
// pass over the sample, but only if there are such columns.
//
// Layout.Options.Inferred keeps json for them, so that a later read without Nested is unaffected.
func (t *Table) inferShapes(ctx context.Context) error {
	shaped, err := t.shapedColumns()
	if len(shaped) == 0 || err != nil {
		return err
	}
	_, err = t.Sample(ctx, func(b *Block) error {
		for _, s := range shaped {
			s.profile.add(t.cells(b, t.columns[s.index]))
		}
		return nil
	})
	if err != nil {
		return err
	}
	fields := t.layout.Schema.Fields()
	for _, s := range shaped {
		c := &t.columns[s.index]
		found := s.profile.conclude(c.reading, c.name)
		switch {
		case found.problem != "" && s.profile.want.Kind() != 0:
			return &connector.ParseError{File: t.Name, Column: c.name, Reason: found.problem}
		case found.problem != "":
			t.note("%s, so it stays json", found.problem)
		}
		if found.typ.IsNested() || s.profile.want.Kind() != 0 {
			c.reading, t.layout.Evidence[s.index].Shape = found.reading, found.sampled
			fields[s.index].Type = found.typ.Arrow()
			t.nestedFields += countFields(found.typ)
			t.layout.Evidence[s.index].DateFormat = found.dateFormat // Later files of a load are held to it.
			t.ownSpelling = t.ownSpelling || found.dateFormat != ""
		}
	}
	t.layout.Schema = arrow.NewSchema(fields, nil)
	return nil
}

// shapedColumns lists the columns that inferShapes has to sample.
func (t *Table) shapedColumns() (shaped []shapedColumn, _ error) {
	for i, c := range t.columns {
		want, shapes := t.shapeOf(c)
		if !shapes {
			continue
		}
		given, err := givenSpelling(t.Options, c.name, true)
		if err != nil {
			return nil, err
		}
		shaped = append(shaped, shapedColumn{i, newShapeProfile(withoutMaps(want), t.Limits.Depth, given.calendar.layout)})
	}
	return shaped, nil
}

// shapeOf tells whether a column is, or may be, read with structs. It returns
// the type that it must have, or the zero Type if that is to be inferred.
func (t *Table) shapeOf(c tableColumn) (want connector.Type, shapes bool) {
	if c.declared || !c.typ.HoldsJSON() {
		return c.typ, c.typ.IsNested()
	}
	if i := slices.IndexFunc(t.Options.Shapes, func(fixed connector.Column) bool { return fixed.Name == c.name }); i >= 0 {
		fixed := t.Options.Shapes[i].Type
		return fixed, fixed.IsNested()
	}
	return connector.Type{}, t.Options.Nested && t.JSON
}

// countFields counts the fields of the structs in t, at any depth.
func countFields(t connector.Type) (n int) {
	if t.Kind() == connector.KindArray {
		return countFields(t.Elem())
	}
	for _, field := range t.Fields() {
		n += 1 + countFields(field.Type)
	}
	return n
}

// withoutMaps replaces each map in t by json. The reader of the table converts that text.
func withoutMaps(t connector.Type) connector.Type {
	switch t.Kind() {
	case connector.KindArray:
		return connector.Array(withoutMaps(t.Elem()))
	case connector.KindMap:
		return connector.JSON
	case connector.KindStruct:
		fields := t.Fields()
		for i, field := range fields {
			fields[i].Type = withoutMaps(field.Type)
		}
		return connector.Struct(fields...)
	}
	return t
}
