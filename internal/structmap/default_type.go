package structmap

import (
	"database/sql/driver"
	"encoding/json"
	"iter"
	"reflect"
	"strings"
)

// defaultTypeName returns the name of the column type for a field that has none in its tag, or ""
// if the Go type does not determine one. If t contains a driver.Valuer, values yields its values.
func defaultTypeName(t reflect.Type, values iter.Seq[driver.Value], depth int) string {
	switch kind := t.Kind(); {
	case depth > maxGoDepth, isNumberText(t):
		return ""
	case kind == reflect.Pointer, isSQLNull(t):
		return defaultTypeName(withoutNull(t), values, depth+1)
	case isValuer(t):
		return valuerTypeName(t, values, depth)
	case t == timeType:
		return "timestamp"
	case t == durationType:
		return "time"
	case isContentRef(t):
		return "content_ref"
	case t == rawJSONType:
		return "json"
	case kind == reflect.String, implements(t, textMarshalerType):
		return "string"
	case kind == reflect.Bool:
		return "bool"
	case kind == reflect.Uint, kind == reflect.Uint64:
		return "decimal(20,0)"
	case isInt(t), isUint(t):
		return "int64"
	case isFloat(t):
		return "float64"
	case isBytes(t):
		return "bytes"
	case kind == reflect.Slice:
		if elem := defaultTypeName(t.Elem(), values, depth+1); elem != "" {
			return "array<" + elem + ">"
		}
	case kind == reflect.Struct, kind == reflect.Map, kind == reflect.Interface, kind == reflect.Array:
		return "json"
	}
	return ""
}

// valuerTypeName is defaultTypeName for a Valuer, which gets the type of its first value.
// A struct, map or slice whose values are all JSON objects or arrays gets json.
func valuerTypeName(t reflect.Type, values iter.Seq[driver.Value], depth int) string {
	mayBeJSON := rowStruct(t) != nil || (isNilable(t) && !isBytes(t))
	var sample driver.Value
	for sample = range values {
		if !mayBeJSON || !isJSONContainer(sample) {
			break
		}
	}
	if sample == nil {
		sample = zeroDriverValue(t)
	}
	switch {
	case mayBeJSON && (sample == nil || isJSONContainer(sample)):
		return "json"
	case sample == nil:
		return "string" // The column is all NULL, and NULL strings convert to any type.
	}
	noValues := func(func(driver.Value) bool) {}
	return defaultTypeName(reflect.TypeOf(sample), noValues, depth+1)
}

// isJSONContainer reports whether a value is the text of a JSON object, array or null.
func isJSONContainer(value driver.Value) bool {
	text, _ := driverText(value)
	text = strings.TrimSpace(text)
	return (text == "null" || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}

// driverValues yields the values of the Valuers that a field holds in all the rows, except NULLs.
func (s *rowSlice) driverValues(f structField) iter.Seq[driver.Value] {
	return func(yield func(driver.Value) bool) {
		for from := 0; from < s.count; from += rowsPerBatch {
			for _, cell := range s.field(s.batch(from), f) {
				if !yieldDriverValues(reflect.NewAt(f.goType, cell).Elem(), yield) {
					return
				}
			}
		}
	}
}

// yieldDriverValues finds Valuers through pointers, slices and sql.Null. It returns false if yield did.
func yieldDriverValues(v reflect.Value, yield func(driver.Value) bool) bool {
	switch t := v.Type(); {
	case (t.Kind() == reflect.Pointer || isNilable(t)) && v.IsNil():
		return true
	case t.Kind() == reflect.Pointer:
		return yieldDriverValues(v.Elem(), yield)
	case isSQLNull(t):
		isValid := v.Field(1).Bool()
		return !isValid || yieldDriverValues(v.Field(0), yield)
	case isValuer(t):
		value, _ := callValue(v.Addr()) // An error is reported later, when the row is encoded.
		return value == nil || yield(value)
	case t.Kind() == reflect.Slice:
		for i := range v.Len() {
			if !yieldDriverValues(v.Index(i), yield) {
				return false
			}
		}
	}
	return true
}
