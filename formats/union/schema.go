package union

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// virtualFields follow the fields of every table's schema.
var virtualFields = []arrow.Field{
	{Name: connector.FileColumn, Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: connector.LineColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true},
}

// A tableSchema numbers the fields of a table, and supplies the values of those that come from
// a member's path. The package comment shows the order of the fields.
type tableSchema struct {
	fields    []arrow.Field  // ends with virtualFields
	byName    map[string]int // has no virtual fields
	numStored int
	paths     pathColumns
}

// newTableSchema takes numStored stored fields, followed by the partition fields.
func newTableSchema(fields []arrow.Field, numStored int, paths pathColumns) *tableSchema {
	s := &tableSchema{fields: slices.Concat(fields, virtualFields), byName: make(map[string]int, len(fields)), numStored: numStored, paths: paths}
	for i, field := range fields {
		s.byName[field.Name] = i
	}
	return s
}

func (s *tableSchema) fileField() int { return len(s.fields) - 2 }
func (s *tableSchema) lineField() int { return len(s.fields) - 1 }

func (s *tableSchema) isVirtual(field int) bool { return field >= s.fileField() }

func (s *tableSchema) storedFields() []arrow.Field { return s.fields[:s.numStored] }

// storedField returns the index of a column, if it is one that is read from the files.
func (s *tableSchema) storedField(name string) (field int, ok bool) {
	field, ok = s.byName[name]
	return field, ok && field < s.numStored
}

// project returns the Arrow schema of a batch that has the given fields.
func (s *tableSchema) project(fields []int) *arrow.Schema {
	projected := make([]arrow.Field, len(fields))
	for i, field := range fields {
		projected[i] = s.fields[field]
	}
	return arrow.NewSchema(projected, nil)
}

// constantColumn returns the values of a field that is not in a member's file, one for each row.
// Each value is the member's path, its partition value, or NULL.
func (s *tableSchema) constantColumn(mem memory.Allocator, member, field, rows int) (arrow.Array, error) {
	typ := s.fields[field].Type
	partition := s.paths.partitions.find(s.fields[field].Name)
	var value arrow.Array
	switch {
	case field == s.fileField():
		value = pathArray(s.paths.members[member : member+1])
	case field == s.lineField() || partition == nil:
		return column.Nulls(mem, typ, rows), nil
	default:
		text := array.NewSlice(partition.texts, int64(member), int64(member)+1)
		defer text.Release()
		var err error
		if value, err = column.Convert(mem, text, typ); err != nil {
			return nil, err
		}
	}
	defer value.Release()
	firstRowRepeated := make([]int32, rows)
	return column.Take(mem, value, firstRowRepeated), nil
}

// pathBounds returns the statistics of a field with one element for each member. They are known
// only for the fields that come from the path.
func (s *tableSchema) pathBounds(field int) formats.Bounds {
	switch {
	case field < s.numStored || field == s.lineField():
		return formats.Bounds{}
	case field == s.fileField():
		return exactBounds(pathArray(s.paths.members))
	}
	return exactBounds(s.paths.partitions.find(s.fields[field].Name).values)
}

// exactBounds returns the statistics of parts that each have one value in all their rows.
func exactBounds(values arrow.Array) formats.Bounds {
	bounds := formats.Bounds{Min: values, Max: values, NoNulls: make([]bool, values.Len()), AllNulls: make([]bool, values.Len())}
	for i := range values.Len() {
		bounds.NoNulls[i], bounds.AllNulls[i] = values.IsValid(i), values.IsNull(i)
	}
	return bounds
}
