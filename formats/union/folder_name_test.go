package union

import (
	"strings"
	"testing"
)

func TestFolderNamesReadBack(t *testing.T) {
	for value, want := range map[string]string{
		"a b": "k=a b", "a/b=c": "k=a%2Fb%3Dc", "50%": "k=50%25", "%41": "k=%2541", "é\n": "k=é%0A", "..": "k=.%2E", "": "k=",
		"09:45": "k=09%3A45", nullValue: "k=%5F_HIVE_DEFAULT_PARTITION__",
	} {
		name := PartitionFolder("k", value)
		if back := unescape(strings.TrimPrefix(name, "k=")); name != want || back != value {
			t.Errorf("%q is the folder %q, which reads as %q; want %q", value, name, back, want)
		}
	}
}
