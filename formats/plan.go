package formats

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
)

// A plan is a scan checked against a layout: what to ask of the table, and what
// to do with each batch that it decodes.
type plan struct {
	name    string
	mem     memory.Allocator
	request Request
	where   *predicate.Predicate // nil keeps every row
	tested  view                 // what where reads
	out     view
}

// A view is some columns of a decoded batch, and the types to give them.
type view struct {
	columns []int
	schema  *arrow.Schema
}

func newPlan(layout Layout, scan connector.Scan, name string, mem memory.Allocator) (*plan, error) {
	if scan.Limit < 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "the limit %d is negative", scan.Limit)
	}
	stored := layout.Schema.NumFields()
	if scan.Columns != nil || scan.Where != nil { // Nothing else can name a virtual field.
		layout.Schema = withVirtual(layout)
	}
	declared, err := declare(layout, name)
	if err != nil {
		return nil, err
	}
	p := &plan{name: name, mem: mem, request: Request{Allocator: mem, Limit: scan.Limit, Tolerant: scan.OnBadRow != nil}}
	if p.out, err = project(layout.Schema, declared, stored, scan); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if scan.Where != nil {
		if p.where, err = predicate.Bind(scan.Where, declared); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		p.tested = view{p.where.Fields(), arrow.NewSchema(fieldsAt(declared, p.where.Fields()), nil)}
		p.request.Limit, p.request.MayMatch = 0, p.mayMatch(layout.Schema, declared)
		p.request.Tested = slices.Sorted(slices.Values(p.tested.columns))
		p.request.Select = p.selector(layout.Schema)
	}
	// So far the views count the table's fields; a batch has only those requested.
	p.request.Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.out.columns, p.tested.columns))))
	for _, v := range []view{p.out, p.tested} {
		for i, field := range v.columns {
			v.columns[i], _ = slices.BinarySearch(p.request.Fields, field)
		}
	}
	return p, nil
}

// withVirtual returns the schema followed by its virtual fields. One whose name
// is taken keeps its place, under another name.
func withVirtual(layout Layout) *arrow.Schema {
	if len(layout.Virtual) == 0 {
		return layout.Schema
	}
	fields := layout.Schema.Fields()
	for _, field := range layout.Virtual {
		if layout.Schema.HasField(field.Name) {
			field.Name += " (virtual)"
		}
		fields = append(fields, field)
	}
	return arrow.NewSchema(fields, new(layout.Schema.Metadata()))
}

// declare returns the layout's schema with its declared columns in their types.
func declare(layout Layout, name string) (*arrow.Schema, error) {
	if len(layout.Options.Columns) == 0 {
		return layout.Schema, nil
	}
	fields, same := layout.Schema.Fields(), true
	for _, c := range layout.Options.Columns {
		i, err := column.Find(layout.Schema, c.Name)
		if err != nil {
			return nil, &connector.ParseError{File: name, Reason: "a declared column cannot be read: " + err.Error()}
		}
		to := column.Declared(c.Type, fields[i].Type)
		if err := column.Convertible(fields[i].Type, to); err != nil {
			return nil, &connector.ParseError{File: name, Column: c.Name, Reason: err.Error() + ", its declared type"}
		}
		fields[i].Type, same = to, same && arrow.TypeEqual(fields[i].Type, to)
	}
	if same {
		return layout.Schema, nil
	}
	return arrow.NewSchema(fields, nil), nil
}

// project finds the columns that scan returns, and their types. The fields from
// stored on are virtual.
func project(native, declared *arrow.Schema, stored int, scan connector.Scan) (view, error) {
	var columns []int
	if scan.Columns == nil {
		for i := range stored {
			columns = append(columns, i)
		}
	}
	seen := make(map[int]bool, len(scan.Columns))
	for _, name := range scan.Columns {
		i, err := column.Find(native, name)
		if err != nil {
			return view{}, err
		}
		if seen[i] {
			return view{}, connector.Errorf(connector.ErrInvalid, "column %q is asked for twice", name)
		}
		seen[i], columns = true, append(columns, i)
	}
	if scan.Native {
		return view{columns, arrow.NewSchema(fieldsAt(native, columns), new(native.Metadata()))}, nil
	}
	columnsOf := connector.ColumnsOf
	if scan.Nested {
		columnsOf = connector.NestedColumnsOf
	}
	mapped, err := columnsOf(arrow.NewSchema(fieldsAt(declared, columns), nil))
	if err != nil {
		return view{}, fmt.Errorf("%w; leave it out, or read native types", err)
	}
	return view{columns, mapped.Schema()}, nil
}

func fieldsAt(schema *arrow.Schema, indices []int) []arrow.Field {
	fields := make([]arrow.Field, len(indices))
	for i, index := range indices {
		fields[i] = schema.Field(index)
	}
	return fields
}

func (p *plan) mayMatch(native, declared *arrow.Schema) func(int, func(int) Bounds) []bool {
	return func(parts int, bounds func(field int) Bounds) []bool {
		return p.where.MayMatch(p.mem, parts, func(field int) predicate.Bounds {
			if !column.KeepsOrder(native.Field(field).Type, declared.Field(field).Type) {
				return predicate.Bounds{}
			}
			return predicate.Bounds(bounds(field))
		})
	}
}
