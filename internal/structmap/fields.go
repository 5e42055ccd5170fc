package structmap

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A structField is the Go value within a row that corresponds to one column.
type structField struct {
	goName string
	goType reflect.Type
	offset uintptr // from the start of the row
	depth  int     // how many embedded structs enclose it

	column     string
	namedByTag bool        // the column's name is from a tag, and so must match exactly
	tagType    *ColumnType // the column type in the tag, or nil

	// readOnly marks a field that has the tag `json:"-"` and no berth tag. It is never
	// written, and is read only if its column exists.
	readOnly bool
}

// rowStruct returns the struct that a row of type t is or points to. It returns nil if t is the
// value of a single column.
func rowStruct(t reflect.Type) reflect.Type {
	t = pointee(t)
	if t.Kind() != reflect.Struct || t == timeType || isContentRef(t) || isSQLNull(t) || isSingleValue(t) {
		return nil
	}
	return t
}

// isRowPointer reports whether t is a pointer to a struct whose fields are columns.
func isRowPointer(t reflect.Type) bool { return t.Kind() == reflect.Pointer && rowStruct(t) != nil }

// isSingleValue reports whether the struct t stands for one value, and not for a row whose
// fields are columns. That is so if it has methods to store itself, and its exported fields
// alone would not describe it.
func isSingleValue(t reflect.Type) bool {
	hasSQLMethods := isValuer(t) || isScanner(t)
	hasTextMethods := implements(t, textMarshalerType) || implements(t, textUnmarshalerType)
	if (!hasSQLMethods && !hasTextMethods) || mayInheritMethods(t) {
		return false
	}
	exported := 0
	for field := range t.Fields() {
		if field.Tag.Get("berth") != "" {
			return false
		}
		if embedsSQLValue(field) {
			continue // t only wraps that type.
		}
		inner := pointee(field.Type)
		promotesFields := field.Anonymous && inner.Kind() == reflect.Struct && hasJSONFields(inner)
		if field.IsExported() || promotesFields {
			exported++
		}
	}
	_, hasValidFlag := validFlag(t)
	return exported == 0 || (hasSQLMethods && hasValidFlag)
}

// A direction says whether rows are read into Go values, or written from them.
type direction bool

const (
	reading direction = false
	writing direction = true
)

// fieldsOf lists the fields of a row of type t. As in Go, a field hides those with the same
// column name that are embedded more deeply. A single value is one field, for the column "value".
func fieldsOf(types TypeSystem, t reflect.Type, dir direction) ([]structField, error) {
	row := rowStruct(t)
	if row == nil {
		return []structField{{goName: t.String(), goType: t, column: "value"}}, nil
	}
	all, err := flattenFields(types, row, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	var fields []structField
	for _, f := range all {
		if (f.readOnly && dir == writing) || slices.ContainsFunc(all, f.isHiddenBy) {
			continue
		}
		if i := slices.IndexFunc(fields, func(other structField) bool { return other.column == f.column }); i >= 0 {
			return nil, fmt.Errorf("%s: fields %s and %s are both column %q", t, fields[i].goName, f.goName, f.column)
		}
		fields = append(fields, f)
	}
	if len(fields) == 0 && row.NumField() > 0 {
		return nil, fmt.Errorf("%s has no exported field to hold a column", t)
	}
	return fields, nil
}

// isHiddenBy reports whether another field takes f's column. The shallower field wins.
// At the same depth, a read-only field gives way to an ordinary one.
func (f structField) isHiddenBy(other structField) bool {
	if other.column != f.column {
		return false
	}
	return other.depth < f.depth || (other.depth == f.depth && f.readOnly && !other.readOnly)
}

// flattenFields lists the fields of the struct t, and of the structs that it embeds.
// offset and depth are those of t within the row.
func flattenFields(types TypeSystem, t reflect.Type, offset uintptr, depth int) (fields []structField, _ error) {
	for sf := range t.Fields() {
		tag := sf.Tag.Get("berth")
		readOnly := tag == "" && sf.Tag.Get("json") == "-"
		isEmbeddedRow := sf.Anonymous && tag == "" && rowStruct(sf.Type) != nil
		switch {
		case tag == "-":
		case isEmbeddedRow && sf.Type.Kind() == reflect.Pointer:
			if !readOnly {
				return nil, fmt.Errorf("embed %s itself in place of a pointer, or give it a tag", sf.Type.Elem())
			}
		case isEmbeddedRow:
			promoted, err := flattenFields(types, sf.Type, offset+sf.Offset, depth+1)
			if err != nil {
				return nil, err
			}
			for _, f := range promoted {
				f.readOnly = f.readOnly || readOnly
				fields = append(fields, f)
			}
		case sf.IsExported() || (sf.Anonymous && isValuer(pointee(sf.Type))):
			f := structField{goName: sf.Name, goType: sf.Type, offset: offset + sf.Offset, depth: depth, readOnly: readOnly}
			if err := f.parseTag(types, tag); err != nil {
				return nil, fmt.Errorf("field %s: %w", sf.Name, err)
			}
			fields = append(fields, f)
		case tag != "":
			return nil, fmt.Errorf("field %s has a tag, but is not exported", sf.Name)
		}
	}
	return fields, nil
}

// parseTag reads a berth tag, which has the form "name", "name,type" or ",type", or is empty.
func (f *structField) parseTag(types TypeSystem, tag string) error {
	name, typeName, hasType := strings.Cut(tag, ",")
	f.column, f.namedByTag = name, name != ""
	if !f.namedByTag {
		f.column = snakeCase(f.goName)
	}
	if !hasType {
		return nil
	}
	tagType, err := types.Parse(typeName)
	if err != nil {
		return err
	}
	f.tagType = tagType.truncating()
	return nil
}

// snakeCase turns CustomerID into customer_id, HTTPCode into http_code, and URLs into urls.
func snakeCase(name string) string {
	runes := []rune(name)
	isLower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	var b strings.Builder
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			// Within a run of capitals, a word starts at the last one, unless only a plural s follows.
			beforePluralS := isLower(i+1) && runes[i+1] == 's' && !isLower(i+2)
			if !unicode.IsUpper(runes[i-1]) || (isLower(i+1) && !beforePluralS) {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
