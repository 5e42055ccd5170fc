package localtest

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxShown is how many differing lines a report shows.
	maxShown = 20

	// lookAhead is how far diff searches for the place where the two lists agree again.
	lookAhead = 20
)

// diff lists the lines that are only in want or only in got, each with its line number there.
// It returns "" if the two are equal.
func diff(want, got []string) string {
	var lines []string
	w, g := 0, 0
	reportMissing := func() {
		lines = append(lines, fmt.Sprintf("- %d: %s\n", w+1, want[w]))
		w++
	}
	reportExtra := func() {
		lines = append(lines, fmt.Sprintf("+ %d: %s\n", g+1, got[g]))
		g++
	}
	for w < len(want) || g < len(got) {
		switch {
		case w == len(want):
			reportExtra()
		case g == len(got):
			reportMissing()
		case want[w] == got[g]:
			w, g = w+1, g+1
		case distance(got[g:], want[w]) < distance(want[w:], got[g]): // The lists agree again sooner if got[g] is skipped.
			reportExtra()
		case distance(want[w:], got[g]) == lookAhead: // Neither line comes up again soon, so one replaces the other.
			reportMissing()
			reportExtra()
		default:
			reportMissing()
		}
	}
	if more := len(lines) - maxShown; more > 0 {
		lines = append(lines[:maxShown], fmt.Sprintf("and %d more\n", more))
	}
	return strings.Join(lines, "")
}

// distance returns the index of line in lines, or lookAhead if line is not among the first lookAhead lines.
func distance(lines []string, line string) int {
	if i := slices.Index(lines[:min(len(lines), lookAhead)], line); i >= 0 {
		return i
	}
	return lookAhead
}
