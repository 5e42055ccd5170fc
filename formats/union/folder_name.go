package union

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// nullValue stands for NULL in the name of a key=value folder.
const nullValue = "__HIVE_DEFAULT_PARTITION__"

// PartitionFolder returns the name of the key=value folder for a value that is not NULL. It percent-encodes
// the characters that Hive does, and those that Windows does not allow in a name.
func PartitionFolder(key, value string) string {
	if value == nullValue {
		// Encode the first underscore, so that this text does not read back as NULL.
		return escape(key) + "=%5F" + value[1:]
	}
	return escape(key) + "=" + escape(value)
}

// NullPartitionFolder returns the name of the key=value folder for NULL.
func NullPartitionFolder(key string) string { return escape(key) + "=" + nullValue }

// PartitionKeys returns the keys of the key=value folders in a file's path, outermost first.
func PartitionKeys(path string) (keys []string) {
	for key := range keyValueFolders(path) {
		keys = append(keys, unescape(key))
	}
	return keys
}

// PartitionValue returns the value that a key=value folder in a file's path gives to a key. It returns false
// if there is no such folder, or if its value is NULL.
func PartitionValue(path, key string) (string, bool) {
	for other, value := range keyValueFolders(path) {
		if unescape(other) == key {
			return unescape(value), value != nullValue
		}
	}
	return "", false
}

// keyValueFolders yields the key and the value of each key=value folder in a file's path.
// Both are still escaped.
func keyValueFolders(path string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		dir := path[:max(strings.LastIndexByte(path, '/'), 0)]
		for name := range strings.SplitSeq(dir, "/") {
			key, value, found := strings.Cut(name, "=")
			if found && key != "" && !yield(key, value) {
				return
			}
		}
	}
}

func escape(text string) string {
	const reserved = "\"#%'*/:=?\\\x7f{[]^<>|"
	var escaped []byte
	for i, c := range []byte(text) {
		droppedByWindows := i == len(text)-1 && (c == ' ' || c == '.')
		if c < ' ' || strings.IndexByte(reserved, c) >= 0 || droppedByWindows {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// unescape decodes each %XX. Like Hive, it keeps a percent sign that is not followed by two
// hexadecimal digits.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var decoded []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c = byte(code)
				i += 2
			}
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}
