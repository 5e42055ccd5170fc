package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
)

// tableAt returns the table at path with options given as KEY=VALUE.
func tableAt(path string, pairs []string) (local.Table, error) {
	var table local.Table
	if err := decodePairs(pairs, &table); err != nil {
		return table, err
	}
	if table.Path != "" {
		return table, errors.New("the path is an argument, not an option")
	}
	table.Path = path
	return table, nil
}

// decodePairs fills a struct as a configuration file would, so that its JSON
// keys are all there is to an option. "a.b=c" stands for {"a": {"b": "c"}}.
func decodePairs(pairs []string, into any) error {
	var members [][]byte
	var groups []string
	grouped := map[string][][]byte{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not KEY=VALUE", pair)
		}
		if group, name, nested := strings.Cut(key, "."); nested {
			if grouped[group] == nil {
				groups = append(groups, group)
			}
			grouped[group] = append(grouped[group], member(name, spellMember(group, text)))
		} else {
			members = append(members, member(key, spell(key, text, reflect.TypeOf(into).Elem())))
		}
	}
	for _, group := range groups {
		members = append(members, member(group, object(grouped[group]...)))
	}
	return connector.Settings{JSON: object(members...)}.Decode(into)
}

// spell returns the first reading of text that the key of a struct takes: a
// string, JSON, or a list with commas. An object comes before a string.
func spell(key, text string, structType reflect.Type) []byte {
	if text == `\t` { // A tab is hard to type.
		text = "\t"
	}
	readings := [][]byte{toJSON(text), toJSON(strings.Split(text, ","))}
	if json.Valid([]byte(text)) && strings.TrimSpace(text) != "null" {
		readings = [][]byte{readings[0], []byte(text), readings[1]}
		if strings.HasPrefix(text, "{") || isListOfDateFormats(key, text) {
			readings[0], readings[1] = readings[1], readings[0]
		}
	}
	for _, value := range readings {
		if (connector.Settings{JSON: object(member(key, value))}).Decode(reflect.New(structType).Interface()) == nil {
			return value
		}
	}
	return readings[len(readings)-2] // The likeliest reading gives the clearest error.
}

// spellMember returns the JSON of a value in the object of a key, as in date_format.day=VALUE.
func spellMember(key, text string) []byte {
	if isListOfDateFormats(key, text) {
		return []byte(text)
	}
	return toJSON(text)
}

// isListOfDateFormats reports whether text is a JSON list for the one key that takes either
// a string or a list. Commas cannot make it a list, since a format may contain them.
func isListOfDateFormats(key, text string) bool {
	return key == "date_format" && strings.HasPrefix(text, "[") && json.Valid([]byte(text))
}

func toJSON[T string | []string](value T) []byte {
	data, _ := json.Marshal(value) // Strings always encode.
	return data
}

func member(key string, value []byte) []byte { return fmt.Appendf(nil, "%s:%s", toJSON(key), value) }

func object(members ...[]byte) []byte {
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}
