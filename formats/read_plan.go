package formats

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
)

// A readPlan is a scan that has been checked against a table's layout. It says what to request
// from the table, and what to do with each batch that the table decodes.
//
// Planning deals with two schemas. The native schema has the types that the table decodes. The
// declared schema has the same fields, with the user's declared types in place of native ones.
// The filter compares values in the declared types.
type readPlan struct {
	tableName string // for errors
	mem       memory.Allocator
	request   Request

	filter      *predicate.Predicate // nil keeps every row
	filterInput projection           // the columns that filter reads
	output      projection           // the columns that the read returns
}

func planRead(layout Layout, scan connector.Scan, tableName string, mem memory.Allocator) (*readPlan, error) {
	if scan.Limit < 0 {
		return nil, connector.Errorf(connector.ErrInvalid, "the limit %d is negative", scan.Limit)
	}
	native := layout.Schema
	if mayNameVirtualFields := scan.Columns != nil || scan.Where != nil; mayNameVirtualFields {
		native = schemaWithVirtualFields(layout)
	}
	declared, err := applyDeclaredTypes(native, layout.Options.Columns, tableName)
	if err != nil {
		return nil, err
	}

	p := &readPlan{tableName: tableName, mem: mem, request: Request{Allocator: mem, SkipBadRows: scan.OnBadRow != nil}}
	if p.output.columns, err = outputFields(native, layout.Schema.NumFields(), scan.Columns); err != nil {
		return nil, fmt.Errorf("%s: %w", tableName, err)
	}
	if p.output.schema, err = outputSchema(native, declared, p.output.columns, scan); err != nil {
		return nil, fmt.Errorf("%s: %w", tableName, err)
	}
	if scan.Where == nil {
		p.request.Limit = scan.Limit // With a filter, there is no telling how many rows must be decoded.
	} else if err := p.bindFilter(scan.Where, native, declared); err != nil {
		return nil, fmt.Errorf("%s: %w", tableName, err)
	}
	p.requestFields()
	return p, nil
}

// bindFilter sets the plan's filter, and offers it to the table for pushdown.
func (p *readPlan) bindFilter(where connector.Filter, native, declared *arrow.Schema) (err error) {
	if p.filter, err = predicate.Bind(where, declared); err != nil {
		return err
	}
	fields := p.filter.Fields()
	p.filterInput = projection{columns: fields, schema: selectFields(declared, fields)}
	p.request.FilterFields = slices.Sorted(slices.Values(fields))
	p.request.MayMatch = p.mayMatchFunc(native, declared)
	p.request.Select = p.selectFunc(native)
	return nil
}

// requestFields requests every field that either projection needs. Until now the projections have
// held indices into the table's schema. It changes them to indices into a decoded batch, which
// has only the requested fields.
func (p *readPlan) requestFields() {
	needed := slices.Concat(p.output.columns, p.filterInput.columns)
	p.request.Fields = slices.Compact(slices.Sorted(slices.Values(needed)))
	for _, columns := range [][]int{p.output.columns, p.filterInput.columns} {
		for i, field := range columns {
			columns[i], _ = slices.BinarySearch(p.request.Fields, field)
		}
	}
}

// schemaWithVirtualFields returns the layout's schema followed by its virtual fields. A virtual
// field whose name is taken is renamed, and not dropped, so that the later ones keep their indices.
func schemaWithVirtualFields(layout Layout) *arrow.Schema {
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

// applyDeclaredTypes returns native with the types of the declared columns.
func applyDeclaredTypes(native *arrow.Schema, declared connector.Columns, tableName string) (*arrow.Schema, error) {
	if len(declared) == 0 {
		return native, nil
	}
	fields := native.Fields()
	changed := false
	for _, c := range declared {
		i, err := column.Find(native, c.Name)
		if err != nil {
			return nil, &connector.ParseError{File: tableName, Reason: "a declared column cannot be read: " + err.Error()}
		}
		declaredType := column.Declared(c.Type, fields[i].Type)
		if err := column.Convertible(fields[i].Type, declaredType); err != nil {
			return nil, &connector.ParseError{File: tableName, Column: c.Name, Reason: err.Error() + ", its declared type"}
		}
		changed = changed || !arrow.TypeEqual(fields[i].Type, declaredType)
		fields[i].Type = declaredType
	}
	if !changed {
		return native, nil
	}
	return arrow.NewSchema(fields, nil), nil
}

// outputFields returns the indices of the named columns. If names is nil, it returns the first
// numStored fields, which are all but the virtual ones.
func outputFields(schema *arrow.Schema, numStored int, names []string) ([]int, error) {
	var fields []int
	if names == nil {
		for i := range numStored {
			fields = append(fields, i)
		}
		return fields, nil
	}
	seen := make(map[int]bool, len(names))
	for _, name := range names {
		i, err := column.Find(schema, name)
		if err != nil {
			return nil, err
		}
		if seen[i] {
			return nil, connector.Errorf(connector.ErrInvalid, "column %q is asked for twice", name)
		}
		seen[i] = true
		fields = append(fields, i)
	}
	return fields, nil
}

// outputSchema returns the schema in which a scan returns some fields. Unless the scan asks for
// native types, each field is mapped to one of Berth's types.
func outputSchema(native, declared *arrow.Schema, fields []int, scan connector.Scan) (*arrow.Schema, error) {
	if scan.Native {
		return arrow.NewSchema(fieldsAt(native, fields), new(native.Metadata())), nil
	}
	columnsOf := connector.ColumnsOf
	if scan.Nested {
		columnsOf = connector.NestedColumnsOf
	}
	columns, err := columnsOf(selectFields(declared, fields))
	if err != nil {
		return nil, fmt.Errorf("%w; leave it out, or read native types", err)
	}
	return columns.Schema(), nil
}

// markInferredColumns records in the output schema which columns have an inferred type. A consumer
// that needs another type can then have such a column parsed again from its text.
func (p *readPlan) markInferredColumns(layout Layout) {
	options := &layout.Options
	hasLocalZone := options.Timezone != "" && options.Timezone != "UTC"
	var columns []inferred.Column
	for i, indexInBatch := range p.output.columns {
		if !layout.IsInferred(p.request.Fields[indexInBatch]) {
			continue
		}
		field := p.output.schema.Field(i)
		// A column of integers has a decimal mark only if its digits are grouped, as in 1,000.
		isPlainInteger := field.Type.ID() == arrow.INT64 && options.DecimalMark[field.Name] == ""
		keepsText := field.Type.ID() == arrow.STRING || isPlainInteger
		columns = append(columns, inferred.Column{Name: field.Name, Lossy: !keepsText, Zoned: hasLocalZone && dependsOnZone(field.Type)})
	}
	p.output.schema = inferred.Mark(p.output.schema, columns)
}

// dependsOnZone reports whether converting a value of a type to a timestamp may need a time zone,
// because the value may have no offset of its own.
func dependsOnZone(dataType arrow.DataType) bool {
	switch dataType := dataType.(type) {
	case arrow.NestedType:
		return slices.ContainsFunc(dataType.Fields(), func(field arrow.Field) bool { return dependsOnZone(field.Type) })
	case *arrow.TimestampType:
		return dataType.TimeZone == ""
	}
	return dataType.ID() == arrow.DATE32 || dataType.ID() == arrow.STRING
}
