package structmap

import (
	"database/sql/driver"
	"fmt"
	"reflect"
)

// sqlScanner is sql.Scanner. Declaring it here avoids linking database/sql.
type sqlScanner interface{ Scan(src any) error }

var (
	valuerType  = reflect.TypeFor[driver.Valuer]()
	scannerType = reflect.TypeFor[sqlScanner]()
)

// isValuer and isScanner leave out the Null types of database/sql, which have a faster path.
func isValuer(t reflect.Type) bool  { return implements(t, valuerType) && !isSQLNull(t) }
func isScanner(t reflect.Type) bool { return implements(t, scannerType) && !isSQLNull(t) }

// embedsSQLValue reports whether a field is an embedded Valuer or Scanner.
func embedsSQLValue(field reflect.StructField) bool {
	inner := pointee(field.Type)
	return field.Anonymous && (implements(inner, valuerType) || implements(inner, scannerType))
}

// validFlag finds the field Valid in a struct that is shaped like sql.NullString.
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
	if _, hasValidFlag := validFlag(t); hasValidFlag && t.NumField() == 2 {
		return false
	}
	var embedded, others int
	for field := range t.Fields() {
		if embedsSQLValue(field) {
			embedded++
		} else if field.IsExported() {
			others++
		}
	}
	return embedded > 0 && embedded+others > 1
}

// callValue calls the Value method of a pointer. It returns nil for NULL, and a panic as an error.
func callValue(pointer reflect.Value) (value driver.Value, err error) {
	defer recoverFromMethod("Value", &err)
	value, err = pointer.Interface().(driver.Valuer).Value()
	if err != nil {
		return nil, err
	}
	if bytes, isBytes := value.([]byte); isBytes && bytes == nil {
		return nil, nil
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

// zeroDriverValue returns what Value gives for a zero t that is marked as valid. That shows how
// the type stores itself when there is no row to go by. It returns nil if it cannot tell.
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

// driverText returns the text of a driver value that is a string or bytes.
func driverText(value driver.Value) (text string, ok bool) {
	if bytes, isBytes := value.([]byte); isBytes {
		return string(bytes), true
	}
	text, ok = value.(string)
	return text, ok
}
