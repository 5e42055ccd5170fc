package structmap

import (
	"bytes"
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"unicode/utf8"
)

// encoding/json loses data without an error in two ways. It writes a struct whose fields are all
// unexported as {}, and reads nothing into it; this file calls such a struct opaque. It also
// replaces bytes that are not UTF-8. The functions here detect both, so that they can be refused.

// hasJSONFields reports whether encoding/json sees any field of a struct, or of a pointer to one.
func hasJSONFields(t reflect.Type) bool {
	for _, field := range reflect.VisibleFields(pointee(t)) {
		isFlattened := field.Anonymous && pointee(field.Type).Kind() == reflect.Struct && field.Tag.Get("json") == ""
		if field.IsExported() && !isFlattened && field.Tag.Get("json") != "-" {
			return true
		}
	}
	return false
}

// isOpaque reports whether t is a struct that has fields, none of which encoding/json sees.
func isOpaque(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.Size() > 0 && !hasJSONFields(t)
}

func marshalsItself(t reflect.Type) bool {
	return implements(t, jsonMarshalerType) || implements(t, textMarshalerType)
}

func unmarshalsItself(t reflect.Type) bool {
	return implements(t, jsonUnmarshalerType) || implements(t, textUnmarshalerType)
}

func errOpaque(t reflect.Type) error {
	return fmt.Errorf("%s has no exported field, so it would be stored as {}; export a field, give the type a MarshalJSON method "+
		"(or a Value method, if it is a column of its own), or leave it out with the tag `json:\"-\"`", t)
}

// checkStorable refuses a field whose type would lose data, whatever the rows hold.
func checkStorable(f structField) error {
	t := f.goType
	for depth := 0; depth < maxGoDepth && !isValuer(t) && !marshalsItself(t); depth++ {
		switch {
		case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice:
			t = t.Elem()
		case isSQLNull(t):
			t = t.Field(0).Type
		case isOpaque(t):
			return errOpaque(t)
		default:
			return nil
		}
	}
	if isValuer(t) && mayInheritMethods(t) && f.tagType == nil {
		return fmt.Errorf("%s embeds a driver.Valuer beside other fields, which its Value method may leave out; "+
			"name the column type in a tag to use Value, or use `berth:\",json\"` to store the fields", t)
	}
	return nil
}

// mayHaveLoss reports whether a document contains what encoding/json writes in place of lost data.
// It is a cheap test that spares most values the walk of checkMarshaled.
func mayHaveLoss(document []byte) bool {
	return bytes.Contains(document, []byte("{}")) || bytes.Contains(document, []byte(`\ufffd`)) || bytes.Contains(document, []byte("\ufffd"))
}

// checkMarshaled refuses a value that contains an opaque struct, or a string that is not UTF-8.
// v must have been marshaled without an error, which shows that it has no cycle.
func checkMarshaled(v reflect.Value) error {
	if !v.IsValid() {
		return nil
	}
	if marshalsItself(v.Type()) {
		return checkMarshaledText(v)
	}
	switch v.Kind() {
	case reflect.String:
		return checkUTF8(v.String())
	case reflect.Pointer, reflect.Interface:
		return checkMarshaled(v.Elem())
	case reflect.Slice, reflect.Array, reflect.Map:
		for key, element := range v.Seq2() {
			if err := cmp.Or(checkMarshaled(key), checkMarshaled(element)); err != nil {
				return err
			}
		}
	case reflect.Struct:
		return checkMarshaledStruct(v)
	}
	return nil
}

func checkMarshaledStruct(v reflect.Value) error {
	if isOpaque(v.Type()) {
		return errOpaque(v.Type())
	}
	for _, field := range reflect.VisibleFields(v.Type()) {
		if field.Anonymous || !field.IsExported() || isHiddenFromJSON(v.Type(), field.Index) {
			continue
		}
		value, err := v.FieldByIndexErr(field.Index)
		if err != nil {
			continue // The field is promoted through a nil pointer.
		}
		if err := checkMarshaled(value); err != nil {
			return err
		}
	}
	return nil
}

// checkMarshaledText checks the result of v's MarshalText method, if encoding/json has used that.
func checkMarshaledText(v reflect.Value) error {
	isNil := (isNilable(v.Type()) || v.Kind() == reflect.Pointer) && v.IsNil()
	if isNil || !v.CanInterface() || implements(v.Type(), jsonMarshalerType) {
		return nil
	}
	if v.CanAddr() && !v.Type().Implements(textMarshalerType) {
		v = v.Addr()
	}
	marshaler, ok := reflect.TypeAssert[encoding.TextMarshaler](v)
	if !ok {
		return nil
	}
	text, err := marshaler.MarshalText()
	return cmp.Or(err, checkUTF8(string(text)))
}

func checkUTF8(text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%.80q is not UTF-8, so JSON cannot hold it; use []byte for binary data", text)
	}
	return nil
}

// isHiddenFromJSON reports whether a field, or a struct that it is promoted from, has the tag "-".
func isHiddenFromJSON(t reflect.Type, index []int) bool {
	for i := range index {
		if t.FieldByIndex(index[:i+1]).Tag.Get("json") == "-" {
			return true
		}
	}
	return false
}
