// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// maxNameLength bounds the quadratic work: nobody types a longer name by hand.
const maxNameLength = 128

// Near returns the known name closest to name, or "" if none is close. Case,
// spaces, hyphens and underscores do not count. If several are equally close, the first wins.
func Near(name string, known []string) string {
	typed := normalize(name)
	if len(typed) > maxNameLength {
		return ""
	}
	maxDistance := min(1+len(typed)/4, 3)
	best, bestDistance := "", maxDistance+1
	for _, candidate := range known {
		normalized := normalize(candidate)
		if max(len(typed)-len(normalized), len(normalized)-len(typed)) >= bestDistance {
			continue
		}
		if d := distance(typed, normalized); d < bestDistance && d < max(len(typed), len(normalized)) {
			best, bestDistance = candidate, d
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

func normalize(name string) []rune { return []rune(separators.Replace(strings.ToLower(name))) }

// distance counts the insertions, deletions, substitutions and swaps of
// neighbors that turn a into b. That is the Damerau-Levenshtein distance, in its restricted form.
func distance(a, b []rune) int {
	twoRowsUp, rowAbove, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range rowAbove {
		rowAbove[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			substitute := rowAbove[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, rowAbove[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoRowsUp[j-1]+1)
			}
		}
		twoRowsUp, rowAbove, row = rowAbove, row, twoRowsUp
	}
	return rowAbove[len(b)]
}
