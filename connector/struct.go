package connector

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
	"unsafe"
)

// Go types that mean more than their kind.
var (
	timeType        = reflect.TypeFor[time.Time]()
	durationType    = reflect.TypeFor[time.Duration]()
	numberType      = reflect.TypeFor[Number]()
	jsonNumberType  = reflect.TypeFor[json.Number]()
	rawJSONType     = reflect.TypeFor[json.RawMessage]()
	refType         = reflect.TypeFor[ContentRef]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// maxGoDepth stops the planning of a type that contains itself.
const maxGoDepth = 32

// A structField is a Go value within a row that stands for a column.
type structField struct {
	goName   string
	column   string
	tagged   bool // column is from a tag, and must match exactly
	declared Type // from the tag, or zero
	goType   reflect.Type
	offset   uintptr
	depth    int // of embedding

	// readOnly marks a field that has the tag `json:"-"` and no berth tag. It is never
	// written, and is read only if its column exists.
	readOnly bool
}

// cells are the addresses of one column's Go values. A nil one is a NULL, or a
// row to pass over. Working on addresses lets one loop serve a plain field, a
// pointer's target and a slice's elements.
type cells []unsafe.Pointer

// numbers lets addresses be written with no write barrier. The collector misses
// nothing: objects on the heap never move, and whatever a cell points at, before
// or after, is kept alive by the rows or is needed no more.
func (c cells) numbers() []uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Pointer(unsafe.SliceData(c))), len(c))
}

// aim points c at the values that lie offset bytes into each of rows.
func (c cells) aim(rows cells, offset uintptr) cells {
	addresses := c.numbers()[:len(rows)]
	for i, row := range rows {
		addresses[i] = uintptr(row) + offset
	}
	return c[:len(rows)]
}

// stride points c at the elements of an array.
func (c cells) stride(first unsafe.Pointer, size uintptr) cells {
	addresses := c.numbers()
	for i := range addresses {
		addresses[i] = uintptr(first) + uintptr(i)*size
	}
	if len(c) > 0 {
		c[0] = first // The compiler sees this one, and so keeps the array off the stack.
	}
	return c
}

// A cellError says why a row's value cannot cross between Go and Arrow.
type cellError struct {
	row    int
	reason string
}

func (e *cellError) in(f structField, firstRow int64) error {
	return Errorf(ErrInvalid, "row %d: column %q, field %s: %s", firstRow+int64(e.row)+1, f.column, f.goName, e.reason)
}

// rowStruct returns the struct that a row of type t is or points to, or nil if t
// is the value of a single column.
func rowStruct(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == timeType || t == refType || isSQLNull(t) || isSingleValue(t) {
		return nil
	}
	return t
}

func isIndirect(t reflect.Type) bool { return t.Kind() == reflect.Pointer && rowStruct(t) != nil }

// fieldsOf lists the columns of a row of type t. As in Go, a field hides those of
// its name that are embedded more deeply. The fields for writing have no read-only ones.
func fieldsOf(t reflect.Type, writing bool) ([]structField, error) {
	if rowStruct(t) == nil {
		return []structField{{goName: t.String(), column: "value", goType: t}}, nil
	}
	all, err := appendFields(nil, rowStruct(t), 0, 0)
	if err != nil {
		return nil, Errorf(ErrInvalid, "%s: %v", t, err)
	}
	var fields []structField
	for _, f := range all {
		if slices.ContainsFunc(all, func(g structField) bool { return g.column == f.column && g.depth < f.depth }) {
			continue
		}
		isTaken := slices.ContainsFunc(all, func(g structField) bool { return g.column == f.column && g.depth == f.depth && !g.readOnly })
		if f.readOnly && (writing || isTaken) {
			continue
		}
		if i := slices.IndexFunc(fields, func(g structField) bool { return g.column == f.column }); i >= 0 {
			return nil, Errorf(ErrInvalid, "%s: fields %s and %s are both column %q", t, fields[i].goName, f.goName, f.column)
		}
		fields = append(fields, f)
	}
	if len(fields) == 0 && rowStruct(t).NumField() > 0 {
		return nil, Errorf(ErrInvalid, "%s has no exported field to hold a column", t)
	}
	return fields, nil
}

func appendFields(fields []structField, t reflect.Type, offset uintptr, depth int) (_ []structField, err error) {
	for sf := range t.Fields() {
		tag := sf.Tag.Get("berth")
		readOnly := tag == "" && sf.Tag.Get("json") == "-"
		first := len(fields)
		switch embedded := sf.Anonymous && tag == "" && rowStruct(sf.Type) != nil; {
		case embedded && sf.Type.Kind() == reflect.Pointer && readOnly:
		case embedded && sf.Type.Kind() == reflect.Pointer:
			return nil, fmt.Errorf("embed %s itself in place of a pointer, or give it a tag", sf.Type.Elem())
		case embedded:
			if fields, err = appendFields(fields, sf.Type, offset+sf.Offset, depth+1); err != nil {
				return nil, err
			}
		case tag == "-":
		case sf.IsExported(), sf.Anonymous && isValuer(pointee(sf.Type)):
			f := structField{goName: sf.Name, goType: sf.Type, offset: offset + sf.Offset, depth: depth}
			if err := f.readTag(tag); err != nil {
				return nil, fmt.Errorf("field %s: %w", sf.Name, err)
			}
			fields = append(fields, f)
		case tag != "":
			return nil, fmt.Errorf("field %s has a tag, but is not exported", sf.Name)
		}
		for i := first; i < len(fields) && readOnly; i++ {
			fields[i].readOnly = true
		}
	}
	return fields, nil
}

func (f *structField) readTag(tag string) (err error) {
	name, typeName, typed := strings.Cut(tag, ",")
	if f.column, f.tagged = name, name != ""; !f.tagged {
		f.column = snakeCase(f.goName)
	}
	if typed {
		f.declared, err = ParseType(typeName)
	}
	return err
}

// snakeCase turns CustomerID into customer_id, and URLs into urls.
func snakeCase(name string) string {
	var b strings.Builder
	runes := []rune(name)
	lower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	for i, r := range runes {
		startsWord := lower(i+1) && (runes[i+1] != 's' || lower(i+2))
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' && (!unicode.IsUpper(runes[i-1]) || startsWord) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

// isSQLNull recognises sql.Null[T], sql.NullString and their like, without
// linking database/sql.
func isSQLNull(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}
func isInt(t reflect.Type) bool   { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Int64 }
func isUint(t reflect.Type) bool  { return reflect.Uint <= t.Kind() && t.Kind() <= reflect.Uint64 }
func isFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

// nilable tells whether t has a nil of its own to stand for NULL.
func nilable(t reflect.Type) bool {
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Interface
}

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}
