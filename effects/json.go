package effects

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// A file's name is bytes, and a JSON string is Unicode. So in the JSON of a plan,
// a path that is not UTF-8 is a slash, which starts no path, and then its bytes in base64.

func encodePath(path string) string {
	if utf8.ValidString(path) {
		return path
	}
	return "/" + base64.StdEncoding.EncodeToString([]byte(path))
}

func decodePath(text string) string {
	if encoded, ok := strings.CutPrefix(text, "/"); ok {
		if path, err := base64.StdEncoding.DecodeString(encoded); err == nil && !utf8.Valid(path) {
			return string(path)
		}
	}
	return text
}

// withPaths returns a copy of the item in which convert has replaced every path.
func (it Item) withPaths(convert func(string) string) Item {
	it.Path, it.Destination = convert(it.Path), convert(it.Destination)
	it.Changes, it.Removes, it.Unsearched = slices.Clone(it.Changes), slices.Clone(it.Removes), slices.Clone(it.Unsearched)
	for i := range it.Changes {
		it.Changes[i].Path = convert(it.Changes[i].Path)
	}
	for i := range it.Removes {
		it.Removes[i] = convert(it.Removes[i])
	}
	for i := range it.Unsearched {
		it.Unsearched[i].Path = convert(it.Unsearched[i].Path)
	}
	return it
}

// itemFields has the fields of an Item without its methods.
type itemFields Item

// MarshalJSON writes a path that is not UTF-8 as a slash and its bytes in base64.
func (it Item) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false) // The encoder that called this method decides.
	err := enc.Encode(itemFields(it.withPaths(encodePath)))
	return out.Bytes(), err
}

// UnmarshalJSON restores the paths that MarshalJSON encoded.
func (it *Item) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*itemFields)(it))
	*it = it.withPaths(decodePath)
	return err
}
