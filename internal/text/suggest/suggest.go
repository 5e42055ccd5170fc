// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// longest bounds the quadratic work: nobody types a longer name by hand.
const longest = 128

// Near returns the known name closest to name, or "" if none is close. Case,
// spaces, hyphens and underscores do not count. The first of equals wins.
func Near(name string, known []string) string {
	typed := fold(name)
	if len(typed) > longest {
		return ""
	}
	best, least := "", min(1+len(typed)/4, 3)+1
	for _, candidate := range known {
		meant := fold(candidate)
		if max(len(typed)-len(meant), len(meant)-len(typed)) >= least {
			continue
		}
		if d := distance(typed, meant); d < least && d < max(len(typed), len(meant)) {
			best, least = candidate, d
		}
	}
	return best
}

// Hint returns the end of a message, such as `; did you mean "orders"?`, or ""
// if no known name is close.
func Hint(name string, known []string) string {
	if near := Near(name, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

var separators = strings.NewReplacer(" ", "", "-", "", "_", "")

func fold(name string) []rune { return []rune(separators.Replace(strings.ToLower(name))) }

// distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b.
func distance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			substitute := last[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
