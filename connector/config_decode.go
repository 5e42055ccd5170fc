package connector

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/internal/text/suggest"
)

// A keyPath locates a value in a configuration file, such as connections.local.root. Its methods
// decode that value, and put the path in their errors. They are stricter than encoding/json, which
// ignores unknown keys, repeated keys and letter case.
type keyPath []string

func (at keyPath) String() string { return strings.Join(at, ".") }

func (at keyPath) child(key string) keyPath { return append(slices.Clip(at), key) }

func (at keyPath) errorf(format string, args ...any) error {
	if len(at) == 0 {
		return Errorf(ErrInvalid, format, args...)
	}
	return Errorf(ErrInvalid, "%s: %w", at, fmt.Errorf(format, args...))
}

// A jsonMember is a key of a JSON object, with its value.
type jsonMember struct {
	key   string
	value json.RawMessage
}

// splitObject returns the members of a JSON object in order. It refuses a repeated key.
func (at keyPath) splitObject(data []byte) ([]jsonMember, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, at.errorf("must be an object")
	}
	var members []jsonMember
	seen := map[string]bool{}
	for dec.More() {
		key, err := dec.Token()
		m := jsonMember{key: fmt.Sprint(key)}
		if err = errors.Join(err, dec.Decode(&m.value)); err != nil {
			return nil, at.errorf("%w", err)
		}
		if seen[m.key] {
			return nil, at.errorf("the key %q is given twice", m.key)
		}
		seen[m.key] = true
		members = append(members, m)
	}
	return members, nil
}

// decode stores a JSON value in v, which must be addressable.
func (at keyPath) decode(data []byte, v reflect.Value) error {
	switch v.Addr().Interface().(type) {
	case json.Unmarshaler, encoding.TextUnmarshaler:
		return at.decodeLeaf(data, v)
	}
	switch {
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		return at.decodeList(data, v)
	case v.Kind() == reflect.Map:
		return at.decodeMap(data, v)
	case v.Kind() == reflect.Struct:
		members, err := at.splitObject(data)
		if err != nil {
			return err
		}
		return at.decodeStruct(members, v)
	}
	return at.decodeLeaf(data, v)
}

func (at keyPath) decodeMap(data []byte, v reflect.Value) error {
	members, err := at.splitObject(data)
	if err != nil {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, m := range members {
		elem := reflect.New(v.Type().Elem()).Elem()
		if err := at.child(m.key).decode(m.value, elem); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(m.key).Convert(v.Type().Key()), elem)
	}
	return nil
}

func (at keyPath) decodeList(data []byte, v reflect.Value) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		return at.errorf("must be a list")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := at.child(strconv.Itoa(i+1)).decode(item, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (at keyPath) decodeStruct(members []jsonMember, v reflect.Value) error {
	fields := map[string][]int{}
	for _, f := range reflect.VisibleFields(v.Type()) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = f.Index
		}
	}
	for _, m := range members {
		index, known := fields[m.key]
		if !known {
			keys := slices.Sorted(maps.Keys(fields))
			hint := suggest.Hint(m.key, keys)
			if hint == "" {
				hint = "; the keys are " + strings.Join(keys, ", ")
			}
			return at.errorf("unknown key %q%s", m.key, hint)
		}
		if err := at.child(m.key).decode(m.value, v.FieldByIndex(index)); err != nil {
			return err
		}
	}
	return nil
}

// decodeLeaf leaves a value to encoding/json.
func (at keyPath) decodeLeaf(data []byte, v reflect.Value) error {
	err := json.Unmarshal(data, v.Addr().Interface())
	if _, wrong := err.(*json.UnmarshalTypeError); wrong { //nolint:errorlint // A wrapped one comes from an UnmarshalJSON method that has explained it.
		return at.errorf("must be %s, not %.40s", describeJSON(v.Type()), data)
	} else if err != nil {
		return at.errorf("%w", err)
	}
	return nil
}

// describeJSON says in plain words which JSON value decodes to type t.
func describeJSON(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return describeJSON(t.Elem())
	case reflect.Slice:
		return "a list, each item " + describeJSON(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	}
	return "of type " + t.String()
}
