package suggest

import (
	"strings"
	"testing"
)

func TestNear(t *testing.T) {
	known := []string{"path", "key", "default_format", "separator", "x", "größe"}
	for typed, want := range map[string]string{
		"pth":                     "path",
		"ptah":                    "path",
		"keys":                    "key",
		"DefaultFormat":           "default_format",
		"saparator":               "separator",
		"gröse":                   "größe",
		"y":                       "",
		"":                        "",
		"columns":                 "",
		strings.Repeat("a", 1000): "",
	} {
		if got := Near(typed, known); got != want {
			t.Errorf("Near(%q) = %q, want %q", typed, got, want)
		}
	}
}

func TestHint(t *testing.T) {
	if got := Hint("ordrs", []string{"orders"}); got != `; did you mean "orders"?` {
		t.Errorf("got %q", got)
	}
	if got := Hint("people", []string{"orders"}); got != "" {
		t.Errorf("got %q", got)
	}
}
