package iceberg

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// withNewFields returns t with the struct fields, at any depth, that only given has. They get
// new IDs, and so are NULL in the existing files. The fields that t has keep their IDs and types.
func (last *numbering) withNewFields(t dataType, given arrow.DataType) (_ dataType, err error) {
	fields := slices.Clone(t.fields)
	switch given := given.(type) {
	case *arrow.StructType:
		if t.name != "struct" {
			return t, nil
		}
		for _, g := range given.Fields() {
			var added []field
			if i := slices.IndexFunc(fields, func(f field) bool { return f.Name == g.Name }); i >= 0 {
				fields[i].Type, err = last.withNewFields(fields[i].Type, g.Type)
			} else {
				added, err = last.fields(g)
			}
			if fields = append(fields, added...); err != nil {
				return t, err
			}
		}
	case *arrow.MapType:
		if t.name != "map" {
			return t, nil
		}
		fields[1].Type, err = last.withNewFields(fields[1].Type, given.ItemType()) // The specification lets no key change.
	case arrow.ListLikeType:
		if t.name != "list" {
			return t, nil
		}
		fields[0].Type, err = last.withNewFields(fields[0].Type, given.Elem())
	default:
		return t, nil
	}
	return nested(t.name, fields...), err
}
