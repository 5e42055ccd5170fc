package connector

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Struct returns the type of records with the given fields, all of which may be NULL.
// A [Scan] reads such a column as [JSON], unless it has Nested or Native set.
func Struct(fields ...Column) Type {
	members := make([]string, len(fields))
	for i, field := range fields {
		name := field.Name
		if bareFieldName.FindString(name) != name || name == "" {
			name = strconv.Quote(name)
		}
		members[i] = name + ": " + field.Type.String()
	}
	return Type{kind: KindStruct, members: strings.Join(members, ", ")}
}

// Map returns the type of maps from key to value. Like a [Struct], such a column is read as
// [JSON] unless the [Scan] has Nested or Native set.
func Map(key, value Type) Type {
	return Type{kind: KindMap, members: key.String() + ", " + value.String()}
}

// Fields returns the fields of a struct, or the "key" and "value" of a map. It returns
// nil for any other type. It parses them on each call, so keep it out of loops over rows.
func (t Type) Fields() Columns {
	if t.Kind() != KindStruct && t.Kind() != KindMap {
		return nil
	}
	parser := typeParser{rest: t.members + ">"}
	return parser.parseMembers(t.kind, 0)
}

// IsNested reports whether t is a struct or a map, or an array of those at any depth.
func (t Type) IsNested() bool { return t.kind == KindStruct || t.kind == KindMap }

// HoldsJSON reports whether t is [JSON], or an array of that at any depth.
func (t Type) HoldsJSON() bool { return t.kind == KindJSON }

// Flat returns the type that t has in a [Scan] without Nested: [JSON] in place of a struct or map.
func (t Type) Flat() Type {
	if t.IsNested() {
		return Type{kind: KindJSON, depth: t.depth}
	}
	return t
}

// NestedTypeOf is like [TypeOf], but it keeps structs and maps, and maps their fields
// in the same way. A struct or map that would not pass [Type.Validate] is still [JSON].
func NestedTypeOf(dt arrow.DataType) (Type, error) {
	flat, err := TypeOf(dt)
	if err != nil || flat.kind != KindJSON {
		return flat, err
	}
	var nested Type
	switch dt := dt.(type) {
	case *arrow.StructType:
		fields, err := NestedColumnsOf(arrow.NewSchema(dt.Fields(), nil))
		if err != nil {
			return flat, nil //nolint:nilerr // JSON is the type of such a struct.
		}
		nested = Struct(fields...)
	case *arrow.MapType:
		key, keyErr := NestedTypeOf(dt.KeyType())
		value, valueErr := NestedTypeOf(dt.ItemType())
		if keyErr != nil || valueErr != nil {
			return flat, nil //nolint:nilerr // JSON is the type of such a map.
		}
		nested = Map(key, value)
	case arrow.ListLikeType:
		elem, err := NestedTypeOf(dt.Elem())
		return Array(elem), err
	case *arrow.DictionaryType:
		return NestedTypeOf(dt.ValueType)
	}
	if nested.Validate() != nil {
		return flat, nil //nolint:nilerr // JSON holds what a struct cannot.
	}
	return nested, nil
}

// NestedColumnsOf is like [ColumnsOf], but with the types that [NestedTypeOf] gives.
func NestedColumnsOf(schema *arrow.Schema) (Columns, error) { return mapColumns(schema, NestedTypeOf) }

// HasNested reports whether [NestedTypeOf] keeps a struct or a map in some field of schema.
func HasNested(schema *arrow.Schema) bool {
	return slices.ContainsFunc(schema.Fields(), func(field arrow.Field) bool {
		t, _ := NestedTypeOf(field.Type) // An unsupported type is not nested.
		return t.IsNested()
	})
}

// nestedArrow returns the Arrow type of a struct or a map.
func (t Type) nestedArrow() arrow.DataType {
	fields := t.Fields()
	if t.kind == KindMap && len(fields) == 2 {
		return arrow.MapOf(fields[0].Type.Arrow(), fields[1].Type.Arrow())
	}
	return arrow.StructOf(fields.Schema().Fields()...)
}

// validateMembers checks that a struct or map is one that SQL and Iceberg can hold.
func (t Type) validateMembers() error {
	t = t.innermost()
	fields := t.Fields()
	if len(fields) == 0 {
		return Errorf(ErrInvalid, "%.80s needs at least one field, each with a valid type, nested at most %d deep", t, maxTypeDepth)
	}
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		folded := strings.ToLower(field.Name)
		if folded == "" || seen[folded] || strings.ContainsRune(folded, 0) {
			return Errorf(ErrInvalid, "%q cannot name a field of this struct: a name must not be empty, contain NUL, or differ from another only in letter case", field.Name)
		}
		seen[folded] = true
		if err := field.Type.Validate(); err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
		if field.Type.precision > decimal128.MaxPrecision {
			return Errorf(ErrInvalid, "field %q: a decimal in a struct or map has at most %d digits", field.Name, decimal128.MaxPrecision)
		}
	}
	return nil
}
