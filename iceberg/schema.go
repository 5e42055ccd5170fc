package iceberg

import (
	"slices"

	ice "github.com/apache/iceberg-go"
)

// A field is a column of a table, or a field of a struct, a list or a map. Fields and their types
// are shared between schemas, so they are copied before any change.
type field = ice.NestedField

// A schema is an ice.Schema with direct access to its columns, which ice.Schema only gives out as
// a deep copy.
type schema struct {
	*ice.Schema
	columns []field
}

// newSchema panics if two fields have the same ID.
func newSchema(id int, identifierFieldIDs []int, columns []field) *schema {
	return &schema{Schema: ice.NewSchemaWithIdentifiers(id, identifierFieldIDs, columns...), columns: columns}
}

func isNested(t ice.Type) bool {
	_, ok := t.(ice.NestedType)
	return ok
}

func isStruct(t ice.Type) bool {
	_, ok := t.(*ice.StructType)
	return ok
}

func isList(t ice.Type) bool {
	_, ok := t.(*ice.ListType)
	return ok
}

func isMap(t ice.Type) bool {
	_, ok := t.(*ice.MapType)
	return ok
}

func isFloatingPoint(t ice.Type) bool {
	return t == ice.PrimitiveTypes.Float32 || t == ice.PrimitiveTypes.Float64
}

// hasNanoseconds reports whether a type is, or contains at any depth, a timestamp in nanoseconds.
func hasNanoseconds(t ice.Type) bool {
	if t == ice.PrimitiveTypes.TimestampNs || t == ice.PrimitiveTypes.TimestampTzNs {
		return true
	}
	return slices.ContainsFunc(childrenOf(t), func(f field) bool { return hasNanoseconds(f.Type) })
}

// The positions of the children of a list and of a map.
const (
	listElement = 0
	mapKey      = 0
	mapValue    = 1
)

// childrenOf returns the fields of a struct, the element of a list, or the key and the value of a
// map. It returns nil for a primitive.
func childrenOf(t ice.Type) []field {
	if nested, ok := t.(ice.NestedType); ok {
		return nested.Fields()
	}
	return nil
}

// withChildren returns a type of the same kind as t, with other children.
func withChildren(t ice.Type, children []field) ice.Type {
	switch t.(type) {
	case *ice.StructType:
		return &ice.StructType{FieldList: children}
	case *ice.ListType:
		element := children[listElement]
		return &ice.ListType{ElementID: element.ID, Element: element.Type, ElementRequired: element.Required}
	case *ice.MapType:
		key, value := children[mapKey], children[mapValue]
		return &ice.MapType{KeyID: key.ID, KeyType: key.Type, ValueID: value.ID, ValueType: value.Type, ValueRequired: value.Required}
	}
	return t
}

func indexOfFieldID(fields []field, id int) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.ID == id })
}

func indexOfFieldName(fields []field, name string) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.Name == name })
}

func fieldsByName(fields []field) map[string]field {
	byName := make(map[string]field, len(fields))
	for _, f := range fields {
		byName[f.Name] = f
	}
	return byName
}

// A fieldPath is the structs that contain a field, outermost first, followed by the field itself.
type fieldPath []field

func (p fieldPath) column() field { return p[0] }
func (p fieldPath) leaf() field   { return p[len(p)-1] }

// findField returns the path to a field, or nil. It looks inside structs, but not inside lists or
// maps, whose fields cannot be partition sources, identifier fields or equality delete keys.
func findField(fields []field, id int) fieldPath {
	for _, f := range fields {
		if f.ID == id {
			return fieldPath{f}
		}
		if parent, ok := f.Type.(*ice.StructType); ok {
			if rest := findField(parent.FieldList, id); rest != nil {
				return append(fieldPath{f}, rest...)
			}
		}
	}
	return nil
}

// containsFieldID looks for a field at every depth, including inside lists and maps.
func containsFieldID(fields []field, id int) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.ID == id || containsFieldID(childrenOf(f.Type), id) })
}

// sameType compares two types, and the IDs, names and required flags of their children. Unlike
// ice.Type.Equals, it ignores comments and defaults.
func sameType(a, b ice.Type) bool {
	if !isNested(a) {
		return a.Equals(b)
	}
	return a.Type() == b.Type() && sameFields(childrenOf(a), childrenOf(b))
}

func sameFields(a, b []field) bool {
	return slices.EqualFunc(a, b, func(x, y field) bool {
		return x.ID == y.ID && x.Name == y.Name && x.Required == y.Required && sameType(x.Type, y.Type)
	})
}
