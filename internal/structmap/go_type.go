package structmap

import (
	"encoding"
	"encoding/json"
	"reflect"
	"sync"
	"time"
)

// These types get special treatment.
var (
	stringType     = reflect.TypeFor[string]()
	bytesType      = reflect.TypeFor[[]byte]()
	timeType       = reflect.TypeFor[time.Time]()
	durationType   = reflect.TypeFor[time.Duration]()
	jsonNumberType = reflect.TypeFor[json.Number]()
	rawJSONType    = reflect.TypeFor[json.RawMessage]()

	textMarshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
	jsonMarshalerType   = reflect.TypeFor[json.Marshaler]()
	jsonUnmarshalerType = reflect.TypeFor[json.Unmarshaler]()
)

// maxGoDepth ends the recursion over a type that contains itself.
const maxGoDepth = 32

// isConnectorType recognizes a type of package connector by its name, since importing that package
// would make a cycle.
func isConnectorType(t reflect.Type, name string) bool {
	return t.Name() == name && t.PkgPath() == "github.com/berthdata/berth/connector"
}

func isContentRef(t reflect.Type) bool { return isConnectorType(t, "ContentRef") }

// isNumberText reports whether t is a string type that holds a number.
func isNumberText(t reflect.Type) bool { return t == jsonNumberType || isConnectorType(t, "Number") }

// isSQLNull recognizes sql.Null[T], sql.NullString and the like, without linking database/sql.
// Field 0 of such a type is the value, and field 1 is Valid.
func isSQLNull(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func isInt(t reflect.Type) bool   { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Int64 }
func isUint(t reflect.Type) bool  { return reflect.Uint <= t.Kind() && t.Kind() <= reflect.Uint64 }
func isFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

// isNilable reports whether t is a type other than a pointer whose nil stands for NULL.
func isNilable(t reflect.Type) bool {
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Interface
}

// pointee returns the type that t points to, or t itself if it is not a pointer.
func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// withoutNull returns the type inside a pointer or an sql.Null, or else t itself.
func withoutNull(t reflect.Type) reflect.Type {
	if isSQLNull(t) {
		return t.Field(0).Type
	}
	return pointee(t)
}

// implements reports whether t, or a pointer to t, implements an interface.
func implements(t, iface reflect.Type) bool {
	key := [2]reflect.Type{t, iface}
	result, cached := implementsCache.Load(key)
	if !cached {
		result, _ = implementsCache.LoadOrStore(key, reflect.PointerTo(t).Implements(iface))
	}
	return result.(bool)
}

// implementsCache holds the results of implements. Without it, searching the methods of types
// such as time.Time is a large part of the time that it takes to read a small file into structs.
var implementsCache sync.Map
