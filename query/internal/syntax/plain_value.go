package syntax

import (
	"database/sql/driver"
	"errors"
	"reflect"
)

var valuerType = reflect.TypeFor[driver.Valuer]()

// numericText is the result of a Valuer that is text and looks like a number. That is how a decimal type
// gives its value, but it may also be a code.
type numericText string

// plainValue returns the value that a parameter stands for. As package database/sql does, it calls
// the Value method of a [driver.Valuer], follows a pointer, and takes a nil pointer for NULL. It does
// the same for each element of a slice. depth counts the values through which this one was reached.
func plainValue(value any, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errors.New("it refers to itself, or is nested too deeply")
	}
	v := reflect.ValueOf(value)
	isPointer := v.Kind() == reflect.Pointer
	valuer, isValuer := asValuer(v)
	switch {
	case isPointer && v.IsNil() && (!isValuer || v.Type().Elem().Implements(valuerType)):
		return nil, nil // Only a method with a pointer receiver can be called on nil.
	case isValuer:
		result, err := valuer.Value()
		if bytes, isBytes := result.([]byte); err != nil || isBytes && bytes == nil {
			return nil, err
		}
		if text, isText := result.(string); isText && plainNumber.MatchString(text) {
			return numericText(text), nil
		}
		return plainValue(result, depth+1)
	case isPointer:
		return plainValue(v.Elem().Interface(), depth+1)
	case v.Kind() != reflect.Slice:
		return value, nil
	case v.Type().Elem().Kind() == reflect.Uint8 && !reflect.PointerTo(v.Type().Elem()).Implements(valuerType):
		return v.Bytes(), nil
	}
	elements := make([]any, v.Len())
	for i := range elements {
		var err error
		if elements[i], err = plainValue(v.Index(i).Interface(), depth+1); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// asValuer returns v as a Valuer. If only a pointer to v has the method, it returns a pointer to a copy.
func asValuer(v reflect.Value) (driver.Valuer, bool) {
	if !v.IsValid() {
		return nil, false
	}
	if !v.Type().Implements(valuerType) && reflect.PointerTo(v.Type()).Implements(valuerType) {
		pointer := reflect.New(v.Type())
		pointer.Elem().Set(v)
		v = pointer
	}
	return reflect.TypeAssert[driver.Valuer](v)
}
