package connector

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Struct is the type of records with the given fields, all of which may be NULL.
// Only a [Scan] with Nested set returns it; any other reads it as [JSON].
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

// Map is the type of lists of keys, each with a value. Like [Struct], it is read as
// [JSON] unless the Scan has Nested set.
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
	return parser.members(t.kind, 0)
}

// IsNested tells whether t is a struct or a map, or an array of those at any depth.
func (t Type) IsNested() bool { return t.kind == KindStruct || t.kind == KindMap }

// HoldsJSON tells whether t is [JSON], or an array of that at any depth.
func (t Type) HoldsJSON() bool { return t.kind == KindJSON }

// Flat returns the type that t has in a [Scan] without Nested: [JSON] in place of a struct or map.
func (t Type) Flat() Type {
	if t.IsNested() {
		return Type{kind: KindJSON, depth: t.depth}
	}
	return t
}

// NestedTypeOf is like [TypeOf], but it keeps structs and maps, and maps their fields
// in the same way. One that would not be a valid [Struct] or [Map] is still [JSON].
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

// NestedColumnsOf maps each field of schema with [NestedTypeOf].
func NestedColumnsOf(schema *arrow.Schema) (Columns, error) { return mapColumns(schema, NestedTypeOf) }

// HasNested tells whether [NestedTypeOf] keeps a struct or a map in some field of schema.
func HasNested(schema *arrow.Schema) bool {
	return slices.ContainsFunc(schema.Fields(), func(field arrow.Field) bool {
		t, _ := NestedTypeOf(field.Type) // A field with no type has none.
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
	t.depth = 0
	fields := t.Fields()
	if len(fields) == 0 {
		return Errorf(ErrInvalid, "%.80s needs at least one field, each with a valid type, nested at most %d deep", t, maxTypeDepth)
	}
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		folded := strings.ToLower(field.Name)
		if folded == "" || seen[folded] || strings.ContainsRune(folded, 0) {
			return Errorf(ErrInvalid, "the fields of a struct need names that differ by more than letter case, and %q is not one", field.Name)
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

// maxTypeDepth is how deep structs, maps and arrays may be nested in a type.
const maxTypeDepth = 200

var (
	bareFieldName = regexp.MustCompile(`^[\pL\pN_]+`)
	nestedOpening = regexp.MustCompile(`(?i)^(array|struct|map)\s*<`)
	scalarName    = regexp.MustCompile(`^\w+(\s*\([\d\s,]*\))?`)
	hasMembers    = regexp.MustCompile(`(?i)(struct|map)\s*<`)
)

// parseNestedType reads the name of a type that contains a struct or a map.
func parseNestedType(name string) (Type, error) {
	parser := typeParser{rest: name}
	t, ok := parser.next(0)
	if !ok || strings.TrimSpace(parser.rest) != "" {
		return Type{}, Errorf(ErrInvalid, `cannot read the type %.200q: write it as in struct<id: int64, "first name": string> or map<string, int64>`, name)
	}
	return t, t.Validate()
}

// A typeParser consumes the name of a nested type from left to right.
type typeParser struct{ rest string }

// take consumes text, and the spaces around it, if it comes next.
func (p *typeParser) take(text string) bool {
	rest, found := strings.CutPrefix(strings.TrimSpace(p.rest), text)
	p.rest = strings.TrimSpace(rest)
	return found
}

// next consumes one type, which is inside depth others.
func (p *typeParser) next(depth int) (Type, bool) {
	p.rest = strings.TrimSpace(p.rest)
	opening := nestedOpening.FindStringSubmatch(p.rest)
	if opening == nil {
		name := scalarName.FindString(p.rest)
		t, err := parseFlatType(name)
		return t, p.take(name) && err == nil
	}
	if p.take(opening[0]); depth >= maxTypeDepth {
		return Type{}, false
	}
	switch strings.ToLower(opening[1]) {
	case "array":
		elem, ok := p.next(depth + 1)
		return Array(elem), ok && p.take(">")
	case "map":
		if entry := p.members(KindMap, depth); entry != nil {
			return Map(entry[0].Type, entry[1].Type), true
		}
		return Type{}, false
	}
	fields := p.members(KindStruct, depth)
	return Struct(fields...), fields != nil
}

// members consumes the members of a struct or map and its closing bracket. It returns nil if they are malformed.
func (p *typeParser) members(kind Kind, depth int) (fields Columns) {
	for more := true; more; more = p.take(",") {
		name, named := "key", true
		if kind == KindStruct {
			name, named = p.fieldName()
		} else if len(fields) > 0 {
			name = "value"
		}
		t, typed := p.next(depth + 1)
		if !named || !typed {
			return nil
		}
		fields = append(fields, Column{name, t})
	}
	if !p.take(">") || kind == KindMap && len(fields) != 2 {
		return nil
	}
	return fields
}

// fieldName consumes a name, bare or in double quotes, and the colon after it.
func (p *typeParser) fieldName() (string, bool) {
	written := bareFieldName.FindString(p.rest)
	name := written
	if strings.HasPrefix(p.rest, `"`) {
		written, _ = strconv.QuotedPrefix(p.rest) // It is empty if the quote is never closed.
		name, _ = strconv.Unquote(written)
	}
	return name, written != "" && p.take(written) && p.take(":")
}
