// Package validtext refuses text that is not UTF-8 before it is encoded as JSON. encoding/json
// replaces each invalid byte with U+FFFD, so that two different names would become one.
package validtext

import (
	"cmp"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
)

// Check fails with [connector.ErrInvalid] if a struct holds a string that is not UTF-8, in an
// exported field at any depth. It does not follow pointers or interfaces, and it leaves out the
// top-level fields that are named in except.
func Check[T any](value T, except ...string) error {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Struct {
		return nil
	}
	for field, fieldValue := range v.Fields() {
		if !field.IsExported() || slices.Contains(except, field.Name) {
			continue
		}
		if text := findInvalid(fieldValue); text != "" {
			return connector.Errorf(connector.ErrInvalid, "%s has the text %q, which is not UTF-8; give it in UTF-8", field.Name, text)
		}
	}
	return nil
}

// findInvalid returns a string within v that is not UTF-8, or "".
func findInvalid(v reflect.Value) string {
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return v.String()
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[connector.Literal]() && v.FieldByName("Kind").Equal(reflect.ValueOf(connector.KindBytes)) {
			return "" // Its Text holds bytes.
		}
		for field, value := range v.Fields() {
			if text := findInvalid(value); text != "" && field.IsExported() {
				return text
			}
		}
	case reflect.Slice, reflect.Map:
		if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
			return "" // Bytes are not text.
		}
		for key, element := range v.Seq2() {
			if text := cmp.Or(findInvalid(key), findInvalid(element)); text != "" {
				return text
			}
		}
	}
	return ""
}
