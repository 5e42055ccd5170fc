package text

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/decode"
)

// A reparsedTable is a [Table] with extra columns at its end. Each reads the cells of an
// original column again, in a type that a consumer has requested.
type reparsedTable struct {
	table *Table
	extra map[int]extraColumn // by index in table
}

type extraColumn struct {
	original int  // the index of the column whose cells it reads
	digits   bool // see [connector.TypeRequest]
}

// Reparse implements [formats.Reparser]. It ignores requests for columns that the table lacks.
func (t *Table) Reparse(ctx context.Context, requests []connector.TypeRequest) (formats.Table, error) {
	asRequested, err := openAsRequested(ctx, t, requests)
	if err != nil {
		return nil, err
	}

	extended := *t
	extended.src = new(*t.src)
	extended.columns = slices.Clone(t.columns)
	extended.layout.Evidence = slices.Clone(t.layout.Evidence)
	extended.hasSampledFormats = t.hasSampledFormats || asRequested != nil && asRequested.hasSampledFormats
	extended.signature = new(signature)

	fields, extra := t.layout.Schema.Fields(), map[int]extraColumn{}
	for _, request := range requests {
		original := t.indexOf(request.Column)
		if original < 0 {
			continue
		}
		c := t.columns[original]
		extra[len(extended.columns)] = extraColumn{original: original, digits: request.Digits && c.IsNumeric()}
		if request.Type == connector.String {
			c.Format, c.declared = decode.Format{Type: connector.String}, true
		} else {
			c = asRequested.columns[asRequested.indexOf(request.Column)]
			c.Numbers.Requested = true
		}
		extended.columns = append(extended.columns, c)
		extended.src.NestedFields += countStructFields(c.Type)
		extended.layout.Evidence = append(extended.layout.Evidence, formats.Evidence{})
		fields = append(fields, arrow.Field{Name: formats.ReparsedName(c.name), Type: c.Type.Arrow(), Nullable: true})
	}
	extended.layout.Schema = arrow.NewSchema(fields, nil)
	return reparsedTable{table: &extended, extra: extra}, nil
}

// indexOf returns the index of the named column, or -1.
func (t *Table) indexOf(name string) int {
	return slices.IndexFunc(t.columns, func(c tableColumn) bool { return c.name == name })
}

// openAsRequested opens the file of t again as if the requested types were declared, in order to
// find their decimal marks and date layouts. It returns nil if only strings are requested.
func openAsRequested(ctx context.Context, t *Table, requests []connector.TypeRequest) (*Table, error) {
	o := t.layout.Options
	o.Columns, o.Inferred, o.Strict, o.ByPosition = nil, nil, nil, false
	for _, request := range requests {
		if request.Type != connector.String && t.indexOf(request.Column) >= 0 {
			o.Columns = append(o.Columns, connector.Column{Name: request.Column, Type: request.Type})
		}
		if request.Strict {
			o.Strict = append(o.Strict, request.Column)
		}
	}
	if len(o.Columns) == 0 {
		return nil, nil
	}

	src := *t.src
	src.Names = slices.Clone(src.Names)
	src.Notes, src.repeatedNames, src.NamesAreGuessed = nil, nil, false
	for i, c := range t.columns {
		src.Names[c.field] = c.name
		// As strings, the other columns cost nothing to sample. Their decimal commas still count as a hint.
		o.Inferred = append(o.Inferred, connector.Column{Name: c.name, Type: connector.String})
		if t.layout.Evidence[i].DecimalMark == "," {
			src.Siblings.DecimalCommas = true
		}
	}
	src.Options = o
	return Open(ctx, &src)
}

// Layout implements [formats.Table]. The extra columns follow the original ones.
func (r reparsedTable) Layout() formats.Layout { return r.table.layout }

// OpenLike implements [formats.Template].
func (r reparsedTable) OpenLike(name string, content []byte) formats.Table {
	if table, ok := r.table.OpenLike(name, content).(*Table); ok {
		return reparsedTable{table: table, extra: r.extra}
	}
	return nil
}

// Scan implements [formats.Table]. Reading an extra column counts as reading its original.
func (r reparsedTable) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	requested, decoded := req.Fields, slices.Clone(req.Fields)
	isRead := map[int]bool{} // by index of an original column
	for _, index := range requested {
		extra, isExtra := r.extra[index]
		if isExtra {
			isRead[extra.original] = true
		} else if index < len(r.table.columns) {
			isRead[index] = true
		}
		if extra.digits { // The original shows which cells are NULL, and which are not numbers.
			decoded = append(decoded, extra.original)
		}
	}
	needsDigits := len(decoded) > len(requested)
	slices.Sort(decoded)
	req.Fields = slices.Compact(decoded)

	c, err := newCursor(ctx, r.table, req)
	if err != nil {
		return nil, err
	}
	c.readsAllColumns = len(isRead) == len(r.table.columns)-len(r.extra)
	// The requested type replaces an inferred one, so a cell need not fit both.
	c.validated = slices.DeleteFunc(c.validated, func(index int) bool { return isRead[index] && !r.table.columns[index].declared })
	if needsDigits {
		return digitsCursor{cursor: c, extra: r.extra, requested: requested}, nil
	}
	return c, nil
}
