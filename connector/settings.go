package connector

import (
	"cmp"
	"path/filepath"
	"reflect"
	"slices"
	"unicode/utf8"
)

// Settings are the entry of one connection or load in a configuration file.
type Settings struct {
	Name string // the entry's key
	Dir  string // the configuration file's folder, against which relative paths are resolved
	JSON []byte // the entry's value

	section string // the top-level key that the entry is under; "" means "connections"
}

// Decode stores the entry in the struct that into points to, matching keys to json tags. It skips the
// key "connector". A key that is unknown, is repeated or has the wrong type fails with [ErrInvalid].
// The Path of each [Secret] field is resolved against Dir. That includes the fields of an embedded
// struct, but not those of any other nested struct.
func (s Settings) Decode(into any) error {
	v := reflect.ValueOf(into)
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return Errorf(ErrInvalid, "settings need a pointer to a struct, not %T", into)
	}
	if !utf8.Valid(s.JSON) { // encoding/json would replace the invalid bytes.
		return Errorf(ErrInvalid, "the settings have text that is not UTF-8; give them in UTF-8")
	}
	var at keyPath
	if s.Name != "" {
		at = keyPath{cmp.Or(s.section, "connections"), s.Name}
	}
	members, err := at.splitObject(s.JSON)
	if err != nil {
		return err
	}
	if err := at.decodeStruct(slices.DeleteFunc(members, jsonMember.isConnectorKey), v.Elem()); err != nil {
		return err
	}
	for _, f := range reflect.VisibleFields(v.Elem().Type()) {
		if f.IsExported() && f.Type == reflect.TypeFor[Secret]() {
			secret := v.Elem().FieldByIndex(f.Index).Addr().Interface().(*Secret)
			secret.Path = s.Path(secret.Path)
		}
	}
	return nil
}

// Path resolves a relative path from the entry against Dir. An absolute or empty path is unchanged.
func (s Settings) Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}
