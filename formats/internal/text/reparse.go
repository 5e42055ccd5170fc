package text

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A reparsedTable is a [Table] whose last columns read the cells of earlier ones again, in
// the types that a consumer has requested.
type reparsedTable struct {
	table *Table
	added map[int]addedColumn // by index in the table
}

// An addedColumn says how a column that was added for a request relates to the table's own.
type addedColumn struct {
	original int  // the index of the column whose cells it reads
	digits   bool // see [connector.TypeRequest]
}

// Reparse implements [formats.Reparser].
func (t *Table) Reparse(ctx context.Context, requests []connector.TypeRequest) (formats.Table, error) {
	wider := *t
	wider.columns, wider.like = slices.Clone(t.columns), new(likeness)
	wider.layout.Evidence = slices.Clone(t.layout.Evidence)
	fields, added := t.layout.Schema.Fields(), map[int]addedColumn{}
	declared, err := t.openDeclaring(ctx, requests)
	if err != nil {
		return nil, err
	}
	for _, request := range requests {
		original := t.indexOf(request.Column)
		if original < 0 {
			continue
		}
		col := t.columns[original]
		digits := request.Digits && isNumeric(col.typ)
		if request.Type == connector.String {
			col.reading, col.declared = reading{typ: connector.String}, true
		} else {
			col = declared.columns[declared.indexOf(request.Column)]
			col.numerals.requested = true
		}
		added[len(wider.columns)] = addedColumn{original, digits}
		wider.columns = append(wider.columns, col)
		wider.nestedFields += countFields(col.typ)
		wider.layout.Evidence = append(wider.layout.Evidence, formats.Evidence{})
		fields = append(fields, arrow.Field{Name: formats.ReparsedName(col.name), Type: col.typ.Arrow(), Nullable: true})
	}
	wider.ownSpelling = t.ownSpelling || declared != nil && declared.ownSpelling
	wider.layout.Schema = arrow.NewSchema(fields, nil)
	return reparsedTable{&wider, added}, nil
}

func (t *Table) indexOf(column string) int {
	return slices.IndexFunc(t.columns, func(c tableColumn) bool { return c.name == column })
}

func isNumeric(t connector.Type) bool {
	return t == connector.Int64 || t == connector.Float64 || t.Kind() == connector.KindDecimal
}

// openDeclaring opens the file as if the requested types were declared, which finds their
// decimal marks and date formats. It returns nil if only strings are requested, which have none.
func (t *Table) openDeclaring(ctx context.Context, requests []connector.TypeRequest) (*Table, error) {
	var columns connector.Columns
	var strict []string
	for _, request := range requests {
		if request.Type != connector.String && t.indexOf(request.Column) >= 0 {
			columns = append(columns, connector.Column{Name: request.Column, Type: request.Type})
		}
		if request.Strict {
			strict = append(strict, request.Column)
		}
	}
	if len(columns) == 0 {
		return nil, nil
	}
	source := *t.Source
	source.Names, source.Notes, source.repeated, source.Guessed = slices.Clone(t.Names), nil, nil, false
	source.Options = t.layout.Options
	source.Options.Columns, source.Options.Inferred, source.Options.ByPosition = columns, nil, false
	source.Options.Strict = strict
	for i, c := range t.columns {
		source.Names[c.field] = c.name
		// As strings, the other columns cost nothing to sample.
		source.Options.Inferred = append(source.Options.Inferred, connector.Column{Name: c.name, Type: connector.String})
		source.Siblings.DecimalCommas = source.Siblings.DecimalCommas || t.layout.Evidence[i].DecimalMark == ","
	}
	return Open(ctx, &source)
}

// Layout has the added fields after the table's own.
func (r reparsedTable) Layout() formats.Layout { return r.table.layout }

// OpenLike implements [formats.Model].
func (r reparsedTable) OpenLike(name string, content []byte) formats.Table {
	if like, ok := r.table.OpenLike(name, content).(*Table); ok {
		return reparsedTable{like, r.added}
	}
	return nil
}

// Scan treats an added column as standing for its original.
func (r reparsedTable) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	wanted := req.Fields
	covered, needsDigits := map[int]bool{}, false
	for _, index := range wanted {
		added, isAdded := r.added[index]
		if isAdded {
			covered[added.original] = true
		} else if index < len(r.table.columns) {
			covered[index] = true
		}
		if added.digits { // The original tells which cells are NULL, and which are no numbers.
			req.Fields, needsDigits = append(slices.Clip(req.Fields), added.original), true
		}
	}
	req.Fields = slices.Compact(slices.Sorted(slices.Values(req.Fields)))
	c, err := r.table.newCursor(ctx, req)
	if err != nil {
		return nil, err
	}
	c.all = len(covered) == len(r.table.columns)-len(r.added)
	c.tested = slices.DeleteFunc(c.tested, func(index int) bool { return covered[index] && !r.table.columns[index].declared })
	if needsDigits {
		return digitsCursor{c, r.added, wanted}, nil
	}
	return c, nil
}
