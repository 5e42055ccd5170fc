package iceberg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// A jsonObject is a JSON object whose values stay as they were written until they are replaced.
// Metadata is edited in this form, so that keys which this package does not know survive a commit.
type jsonObject map[string]json.RawMessage

// get decodes the value of a key. If the key is missing, it leaves into as it is.
func (o jsonObject) get(key string, into any) error {
	text := o[key]
	if text == nil {
		return nil
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%q: %w", key, err)
	}
	return nil
}

func (o jsonObject) set(key string, value any) { o[key] = toJSON(value) }

// appendTo adds an item to the array under a key, without decoding the array.
func (o jsonObject) appendTo(key string, item json.RawMessage) {
	unclosed := bytes.TrimSpace(bytes.TrimSuffix(o[key], []byte("]")))
	if hasItems := len(unclosed) > 1 && unclosed[0] == '['; hasItems {
		o[key] = slices.Concat(unclosed, []byte(","), item, []byte("]"))
	} else {
		o[key] = slices.Concat([]byte("["), item, []byte("]"))
	}
}

// encode is json.Marshal without the validation of each value, which is most of the work for a
// table with a long history.
func (o jsonObject) encode() []byte {
	text := []byte("{")
	for i, key := range slices.Sorted(maps.Keys(o)) {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, toJSON(key)...)
		text = append(text, ':')
		text = append(text, o[key]...)
	}
	return append(text, '}')
}

// toJSON encodes a value whose encoding cannot fail.
func toJSON(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// The methods below apply only to the top-level object of a metadata file.

// setProperty sets one table property.
func (o jsonObject) setProperty(key, value string) {
	var properties map[string]string
	_ = o.get("properties", &properties) // parseMetadata has checked them.
	if properties == nil {
		properties = map[string]string{}
	}
	properties[key] = value
	o.set("properties", properties)
}

// addSchema adds an encoded schema, and makes it the current one.
func (o jsonObject) addSchema(id int, encoded json.RawMessage, lastColumnID int) {
	o.appendTo("schemas", encoded)
	o.set("current-schema-id", id)
	o.set("last-column-id", lastColumnID)
}
