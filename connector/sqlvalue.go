package connector

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"sync"
)

// sqlScanner is sql.Scanner. Declaring it here avoids linking database/sql.
type sqlScanner interface{ Scan(src any) error }

var (
	valuerType  = reflect.TypeFor[driver.Valuer]()
	scannerType = reflect.TypeFor[sqlScanner]()
	stringType  = reflect.TypeFor[string]()
	bytesType   = reflect.TypeFor[[]byte]()
)

// implements reports whether t or a pointer to t has the methods of an interface.
func implements(t, methods reflect.Type) bool {
	key := [2]reflect.Type{t, methods}
	known, ok := implemented.Load(key)
	if !ok {
		known, _ = implemented.LoadOrStore(key, reflect.PointerTo(t).Implements(methods))
	}
	return known.(bool)
}

// implemented caches the results of implements. Searching the methods of a type such
// as time.Time is a large part of reading a small file into structs.
var implemented sync.Map

// isValuer and isScanner leave out the Null types of database/sql, which have a faster path.
func isValuer(t reflect.Type) bool  { return implements(t, valuerType) && !isSQLNull(t) }
func isScanner(t reflect.Type) bool { return implements(t, scannerType) && !isSQLNull(t) }

// isSingleValue reports whether the struct t stands for one value, and not for a row whose
// fields are columns. That is so if it has methods to store itself, and its exported fields
// alone would not describe it.
func isSingleValue(t reflect.Type) bool {
	hasSQLMethods := isValuer(t) || isScanner(t)
	if !hasSQLMethods && !implements(t, marshalerType) && !implements(t, unmarshalerType) || mayInheritMethods(t) {
		return false
	}
	exported := 0
	for field := range t.Fields() {
		if field.Tag.Get("berth") != "" {
			return false
		}
		inner := pointee(field.Type)
		switch {
		case field.Anonymous && (implements(inner, valuerType) || implements(inner, scannerType)): // t wraps that type.
		case field.IsExported(), field.Anonymous && inner.Kind() == reflect.Struct && hasJSONFields(inner):
			exported++
		}
	}
	_, isNullable := validFlag(t)
	return exported == 0 || hasSQLMethods && isNullable
}

// validFlag finds the flag of a struct that is shaped like sql.NullString: a value, and Valid.
func validFlag(t reflect.Type) (index int, found bool) {
	if t.Kind() != reflect.Struct || t.NumField() > 3 {
		return 0, false
	}
	for field := range t.Fields() {
		if field.Name == "Valid" && field.Type.Kind() == reflect.Bool {
			return field.Index[0], true
		}
	}
	return 0, false
}

// mayInheritMethods reports whether t embeds a Valuer or a Scanner beside other exported
// fields. Its own Value and Scan may then be promoted methods that ignore those fields.
func mayInheritMethods(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	if _, isNullable := validFlag(t); isNullable && t.NumField() == 2 {
		return false
	}
	var embedded, others int
	for field := range t.Fields() {
		switch inner := pointee(field.Type); {
		case field.Anonymous && (implements(inner, valuerType) || implements(inner, scannerType)):
			embedded++
		case field.IsExported():
			others++
		}
	}
	return embedded > 0 && embedded+others > 1
}

// pointee returns what t points to, or t if it is no pointer.
func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// callValue calls the Value method of a pointer. It returns nil for NULL, and a panic as an error.
func callValue(pointer reflect.Value) (value driver.Value, err error) {
	defer recoverFromMethod("Value", &err)
	value, err = pointer.Interface().(driver.Valuer).Value()
	if bytes, ok := value.([]byte); err != nil || ok && bytes == nil {
		return nil, err
	}
	return value, nil
}

// callScan calls the Scan method of a pointer. It returns a panic as an error.
func callScan(pointer reflect.Value, value driver.Value) (err error) {
	defer recoverFromMethod("Scan", &err)
	return pointer.Interface().(sqlScanner).Scan(value)
}

func recoverFromMethod(method string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("its %s method panicked: %v", method, cause)
	}
}

// zeroDriverValue returns what Value gives for a zero t that is marked as valid. It shows how
// the type stores itself when there is no row to go by. It is nil if that cannot be told.
func zeroDriverValue(t reflect.Type) driver.Value {
	if !isValuer(t) {
		return nil
	}
	zero := reflect.New(t)
	if index, ok := validFlag(t); ok {
		zero.Elem().Field(index).SetBool(true)
	}
	value, _ := callValue(zero) // A type may refuse its zero value.
	return value
}

// driverText returns a driver value that is a string or bytes.
func driverText(value driver.Value) (text string, ok bool) {
	if bytes, isBytes := value.([]byte); isBytes {
		return string(bytes), true
	}
	text, ok = value.(string)
	return text, ok
}
