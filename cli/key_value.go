package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// formatOptionsKey is the JSON key of [formats.Options.FormatOptions].
const formatOptionsKey = "format_options"

// declarationOf returns the declaration of a table at a path, with options given as KEY=VALUE.
func declarationOf(path string, options []string) (local.Table, error) {
	var table local.Table
	if err := decodeKeyValues(options, &table); err != nil {
		return table, err
	}
	if table.Path != "" {
		return table, errors.New("the path is an argument, not an option")
	}
	table.Path = path
	return table, nil
}

// decodeKeyValues fills a struct from KEY=VALUE pairs. It builds a JSON object and decodes it
// like an entry of berth.json, so the command accepts exactly the keys that the file does.
//
// The pair a.b=c stands for {"a": {"b": "c"}}. An option that a registered format has of its own
// may be given without the prefix "format_options.", unless the struct has a key of that name.
func decodeKeyValues[T any](pairs []string, into *T) error {
	var members [][]byte
	var objectKeys []string // in the order in which they first appear
	objectMembers := map[string][][]byte{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not KEY=VALUE", pair)
		}
		if isCustomOption(key) && hasJSONKey[T](formatOptionsKey) && !hasJSONKey[T](key) {
			key = formatOptionsKey + "." + key
		}
		outerKey, innerKey, isNested := strings.Cut(key, ".")
		if !isNested {
			members = append(members, jsonMember(key, valueAsJSON[T](key, text)))
			continue
		}
		if objectMembers[outerKey] == nil {
			objectKeys = append(objectKeys, outerKey)
		}
		objectMembers[outerKey] = append(objectMembers[outerKey], jsonMember(innerKey, nestedValueAsJSON(outerKey, text)))
	}
	for _, key := range objectKeys {
		members = append(members, jsonMember(key, jsonObject(objectMembers[key]...)))
	}
	return connector.Settings{JSON: jsonObject(members...)}.Decode(into)
}

// isCustomOption reports whether a registered format has an option of its own with this key.
func isCustomOption(key string) bool {
	return slices.ContainsFunc(formats.Registered(), func(format formats.Definition) bool {
		return slices.Contains(format.CustomOptions, key)
	})
}

// hasJSONKey reports whether the struct T has a field with this key, directly or by embedding.
func hasJSONKey[T any](key string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[T]()), func(field reflect.StructField) bool {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return name == key
	})
}

// valueAsJSON returns the JSON for the value of a key of the struct T. The text may be meant as
// a string, as JSON, or as a list with commas. It returns the first of those that the key accepts.
func valueAsJSON[T any](key, text string) []byte {
	if text == `\t` { // A tab is hard to type in a shell.
		text = "\t"
	}
	asString, asJSON, asList := toJSON(text), []byte(text), toJSON(strings.Split(text, ","))
	var candidates [][]byte
	var fallback []byte // the candidate whose error is the clearest, if the key accepts none
	switch {
	case !json.Valid(asJSON) || strings.TrimSpace(text) == "null":
		candidates, fallback = [][]byte{asString, asList}, asString
	case strings.HasPrefix(text, "{") || isListOfDateFormats(key, text):
		candidates, fallback = [][]byte{asJSON, asString, asList}, asString
	default:
		candidates, fallback = [][]byte{asString, asJSON, asList}, asJSON
	}
	for _, value := range candidates {
		settings := connector.Settings{JSON: jsonObject(jsonMember(key, value))}
		if settings.Decode(new(T)) == nil {
			return value
		}
	}
	return fallback
}

// nestedValueAsJSON returns the JSON for the value of a nested key, as in date_format.day=VALUE.
func nestedValueAsJSON(outerKey, text string) []byte {
	if isListOfDateFormats(outerKey, text) {
		return []byte(text)
	}
	return toJSON(text)
}

// isListOfDateFormats reports whether text is a JSON list for date_format, the one key that
// takes either a string or a list. Commas cannot make a list there, since a format may contain them.
func isListOfDateFormats(key, text string) bool {
	return key == "date_format" && strings.HasPrefix(text, "[") && json.Valid([]byte(text))
}

func toJSON[T string | []string](value T) []byte {
	data, _ := json.Marshal(value) // Strings always encode.
	return data
}

func jsonMember(key string, value []byte) []byte {
	return fmt.Appendf(nil, "%s:%s", toJSON(key), value)
}

func jsonObject(members ...[]byte) []byte {
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}
