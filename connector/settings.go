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
	Name string
	Dir  string // the folder that relative paths start from
	JSON []byte // the entry

	section string // by default "connections"
}

// Decode fills the struct that into points to from the entry, whose key
// "connector" it passes over. An unknown, repeated or ill-typed key fails with
// [ErrInvalid]. The path of a [Secret] field starts from Dir.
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
	members, err := at.members(s.JSON)
	if err != nil {
		return err
	}
	if err := at.decodeStruct(slices.DeleteFunc(members, member.namesConnector), v.Elem()); err != nil {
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

// Path returns a path of the entry as it is seen from the current folder.
func (s Settings) Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}
