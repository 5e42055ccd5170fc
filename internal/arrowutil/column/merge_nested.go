package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// MergeNested returns a type for the values of two files that each have their own shape.
//
// Structs get the fields of both, matched by name. A field of Arrow's null type takes the
// other's type. Where the shapes disagree, the result has JSON. If one of the conflicting
// types is nested, JSON replaces that value. If both are scalars, JSON replaces the struct, map or
// list around them. MergeNested returns nil if a and b are themselves such scalars.
func MergeNested(a, b arrow.DataType) arrow.DataType {
	switch {
	case b.ID() == arrow.NULL || arrow.TypeEqual(a, b):
		return a
	case a.ID() == arrow.NULL:
		return b
	case isJSON(a) || isJSON(b):
		return connector.JSON.Arrow()
	case !arrow.IsNested(a.ID()) && !arrow.IsNested(b.ID()):
		return mergeScalars(a, b)
	}
	if merged := mergeContainers(a, b); merged != nil {
		return merged
	}
	return connector.JSON.Arrow()
}

func mergeScalars(a, b arrow.DataType) arrow.DataType {
	if both := WiderValues(a, b); both != nil {
		return both
	}
	isText := func(dt arrow.DataType) bool {
		return isString(dt) || familyOf(dt) == timestampFamily || familyOf(dt) == timeOfDayFamily
	}
	if isText(a) && isText(b) { // JSON has both in quotes.
		return textType
	}
	return nil
}

func mergeContainers(a, b arrow.DataType) arrow.DataType {
	switch a := a.(type) {
	case *arrow.StructType:
		if b, ok := b.(*arrow.StructType); ok {
			return mergeStructs(a, b)
		}
	case *arrow.MapType:
		if b, ok := b.(*arrow.MapType); ok {
			key, value := MergeNested(a.KeyType(), b.KeyType()), MergeNested(a.ItemType(), b.ItemType())
			if key != nil && value != nil {
				return arrow.MapOf(key, value)
			}
		}
	case arrow.ListLikeType:
		if b, ok := b.(arrow.ListLikeType); ok && b.ID() != arrow.MAP {
			if elem := MergeNested(a.Elem(), b.Elem()); elem != nil {
				return arrow.ListOf(elem)
			}
		}
	}
	return nil
}

func mergeStructs(a, b *arrow.StructType) arrow.DataType {
	fields := a.Fields()
	for _, field := range b.Fields() {
		i, shared := a.FieldIdx(field.Name)
		if !shared {
			fields = append(fields, field)
		} else if fields[i].Type = MergeNested(fields[i].Type, field.Type); fields[i].Type == nil {
			return nil
		}
	}
	for i, field := range fields {
		fields[i] = arrow.Field{Name: field.Name, Type: field.Type, Nullable: true}
	}
	return arrow.StructOf(fields...)
}

// WithNewFields returns t with the struct fields, at any depth, that only other has.
// They follow its own fields, whose types do not change.
func WithNewFields(t, other connector.Type) connector.Type {
	if t.Kind() != other.Kind() {
		return t
	}
	fields := t.Fields()
	switch t.Kind() {
	case connector.KindArray:
		return connector.Array(WithNewFields(t.Elem(), other.Elem()))
	case connector.KindMap:
		return connector.Map(fields[0].Type, WithNewFields(fields[1].Type, other.Fields()[1].Type))
	case connector.KindStruct:
		for _, field := range other.Fields() {
			if i := slices.IndexFunc(fields, func(c connector.Column) bool { return c.Name == field.Name }); i >= 0 {
				fields[i].Type = WithNewFields(fields[i].Type, field.Type)
			} else {
				fields = append(fields, field)
			}
		}
		if extended := connector.Struct(fields...); extended.Validate() == nil {
			return extended
		}
	}
	return t
}
