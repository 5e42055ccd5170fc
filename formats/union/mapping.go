package union

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// absent is the index of a field that a file does not have.
const absent = -1

// A columnMapping says where the fields of the table are in one member's file.
type columnMapping struct {
	fileFields []arrow.Field // the file's schema, followed by its virtual fields
	fileIndex  []int         // for each field of the table, its index in fileFields, or absent
}

// newColumnMapping returns a mapping in which only _line is mapped, if the file has line numbers.
func newColumnMapping(schema *tableSchema, file formats.Layout) *columnMapping {
	m := &columnMapping{
		fileFields: append(file.Schema.Fields(), file.Virtual...),
		fileIndex:  slices.Repeat([]int{absent}, len(schema.fields)),
	}
	isLine := func(f arrow.Field) bool { return f.Name == connector.LineColumn }
	if i := slices.IndexFunc(file.Virtual, isLine); i >= 0 {
		m.fileIndex[schema.lineField()] = file.Schema.NumFields() + i
	}
	return m
}

// has reports whether the file has a field of the table.
func (m *columnMapping) has(field int) bool { return m.fileIndex[field] != absent }

// inFile returns a field of the table as the file has it. The file must have it.
func (m *columnMapping) inFile(field int) arrow.Field { return m.fileFields[m.fileIndex[field]] }

// A columnMapper matches the columns of members to those of the table, by name.
type columnMapper struct {
	schema  *tableSchema
	options formats.Options // as the user gave them
	sample  *sample
}

// mapColumns returns the mapping for a member whose file has the given layout. It fails with a
// [connector.ParseError] if the member does not fit the table.
func (c *columnMapper) mapColumns(member Member, file formats.Layout) (*columnMapping, error) {
	mapping := newColumnMapping(c.schema, file)
	for i, fileField := range mapping.fileFields[:file.Schema.NumFields()] {
		name := fileField.Name
		field, known := c.schema.storedField(name)
		if !known {
			return nil, member.errorf(name, "is not in the table's other files; %s", unionByNameHint)
		}
		if mapping.has(field) {
			return nil, member.errorf(name, "is in the file twice")
		}
		if tableType := c.schema.fields[field].Type; !c.mayConvert(fileField, tableType) {
			return nil, member.errorf(name, "has the type %s in this file, but %s in the table; %s", typeName(fileField.Type), typeName(tableType), sampleHint)
		}
		if !isSelfDescribing(file) {
			if err := c.checkDecimalMark(member, name, file.Evidence[i]); err != nil {
				return nil, err
			}
		}
		mapping.fileIndex[field] = i
	}
	if c.options.UnionByName {
		return mapping, nil
	}
	for field, stored := range c.schema.storedFields() {
		if !mapping.has(field) && c.schema.paths.partitions.find(stored.Name) == nil {
			return nil, member.errorf(stored.Name, "is missing, although the table's other files have it; %s", unionByNameHint)
		}
	}
	return mapping, nil
}

// mayConvert reports whether a file's field may be converted to the table's type. Unrelated types
// are converted only for a declared column. The conversion still checks each value.
func (c *columnMapper) mayConvert(from arrow.Field, to arrow.DataType) bool {
	if from.Type.ID() != arrow.NULL && column.WiderValues(from.Type, to) == nil {
		if _, isDeclared := typeIn(c.options.Columns, from.Name); !isDeclared {
			return false
		}
	}
	return column.Convertible(from.Type, to) == nil
}

// checkDecimalMark fails if the way that a text member writes a column's numbers conflicts with
// the sample, so that a number such as 1.234 could be misread in this file or in the others.
func (c *columnMapper) checkDecimalMark(member Member, name string, evidence formats.Evidence) error {
	if evidence.DecimalMark == "," && !c.sample.decimalCommas && c.options.DecimalMark.For(name) == "" {
		return member.errorf(name, "has decimal commas, unlike the other files; %s", sampleHint)
	}
	return c.sample.byName[name].checkNumbers(member, evidence.Numbers)
}
