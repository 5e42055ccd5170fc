package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// Where the destination has structs and maps, a load keeps the structs and maps of its files, and makes structs of JSON
// objects that all have the same structure. A column's first files decide that, so a column that began as
// json stays json. Later files may add fields to a struct, which loses nothing and so needs no permission.
// They may not change the type of a field.

// inferNestedTypes makes an opener infer the types of each file's own nested values, instead of reading
// them with the table's types. It does not look into columns that the table has as json.
func (o *fileOpener) inferNestedTypes() {
	o.options.Nested = o.table.keepsStructs
	o.options.NestedTypes = slices.DeleteFunc(o.options.NestedTypes, func(c connector.Column) bool { return c.Type.IsNested() })
}

// hasNested reports whether some column has a struct or a map.
func (s learnedSchema) hasNested() bool {
	return slices.ContainsFunc(s.Columns, func(c learnedColumn) bool { return c.Type.IsNested() })
}

// mergeNested merges the type that a file has for a column into the type from the earlier files, which may be nil.
func mergeNested(earlier arrow.DataType, c sourceColumn) arrow.DataType {
	if earlier == nil {
		earlier = c.nested
	}
	merged := column.MergeNested(earlier, c.nested)
	return cmp.Or(merged, connector.JSON.Arrow()) // Structures that cannot be merged become json.
}

// addNewFields adds to the schema's structs the further fields that the samples have.
func (s learnedSchema) addNewFields(samples []*fileSample) {
	for i, kept := range s.Columns {
		if !kept.Type.IsNested() {
			continue
		}
		var all arrow.DataType
		for _, sample := range samples {
			at := slices.IndexFunc(sample.columns, func(c sourceColumn) bool { return strings.EqualFold(c.Name, kept.Name) && !c.Untyped })
			if at < 0 {
				continue
			}
			if merged := mergeNested(all, sample.columns[at]); nestedType(merged).IsNested() { // A file with another structure fails when it is read.
				all = merged
			}
		}
		s.Columns[i].Type = column.WithNewFields(kept.Type, nestedType(all))
	}
}

// nestedType returns the table's type for merged nested values, or the zero Type for nil.
// A field that has had no value becomes json, which takes whatever later files have there.
func nestedType(dt arrow.DataType) connector.Type {
	if dt == nil {
		return connector.Type{}
	}
	t, _ := connector.NestedTypeOf(withJSONForNull(dt)) // It is made of types that Berth has.
	return t
}

func withJSONForNull(dt arrow.DataType) arrow.DataType {
	switch dt := dt.(type) {
	case *arrow.NullType:
		return connector.JSON.Arrow()
	case *arrow.StructType:
		fields := dt.Fields()
		for i, field := range fields {
			fields[i].Type = withJSONForNull(field.Type)
		}
		return arrow.StructOf(fields...)
	case *arrow.MapType:
		return arrow.MapOf(dt.KeyType(), withJSONForNull(dt.ItemType()))
	case arrow.ListLikeType:
		return arrow.ListOf(withJSONForNull(dt.Elem()))
	}
	return dt
}

// fitsNestedType is [fitsType] for a table's column that has structs or maps. Text that is still
// JSON is converted value by value.
func fitsNestedType(table connector.Type, c *sourceColumn) bool {
	if c.Type.HoldsJSON() && !nestedType(c.nested).IsNested() {
		return true
	}
	return nestedType(column.MergeNested(table.Arrow(), c.nested)) == table
}

// typeComparedWith returns the column's type for a message that compares it with the table's.
func (c *sourceColumn) typeComparedWith(table connector.Type) connector.Type {
	if table.IsNested() {
		return nestedType(c.nested)
	}
	return c.Type
}
