package iceberg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// A document is a JSON object whose values stay as they were written, so that
// what this package does not know survives a commit.
type document map[string]json.RawMessage

// get decodes a key that is there, and keeps the first error.
func get[T any](d document, key string, into *T, first *error) {
	if text := d[key]; text != nil && *first == nil {
		if err := json.Unmarshal(text, into); err != nil {
			*first = fmt.Errorf("%q: %w", key, err)
		}
	}
}

// jsonOf encodes one of this package's own types, none of which can fail.
func jsonOf[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// push adds to the end of a list, without reading it.
func (d document) push(key string, item json.RawMessage) {
	if list := bytes.TrimSpace(bytes.TrimSuffix(d[key], []byte("]"))); len(list) > 1 && list[0] == '[' {
		d[key] = slices.Concat(list, []byte(","), item, []byte("]"))
	} else {
		d[key] = slices.Concat([]byte("["), item, []byte("]"))
	}
}

// setProperty sets one of the table properties in a metadata file.
func (d document) setProperty(key, value string) {
	var properties map[string]string
	_ = json.Unmarshal(d["properties"], &properties) // They are optional, and have been parsed before.
	if properties == nil {
		properties = map[string]string{}
	}
	properties[key] = value
	d["properties"] = jsonOf(properties)
}

// encode does not check the values again, which in a long history is most of the work.
func (d document) encode() []byte {
	text := []byte("{")
	for _, key := range slices.Sorted(maps.Keys(d)) {
		text = append(append(append(append(text, jsonOf(key)...), ':'), d[key]...), ',')
	}
	return append(text[:len(text)-1], '}')
}
