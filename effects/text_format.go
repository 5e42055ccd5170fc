package effects

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// formatFilter shows the start of a filter or an assignment, which may be very long.
func formatFilter(filter string) string {
	start := fmt.Sprintf("%.2000s", filter)
	if start == filter {
		return printable(filter)
	}
	return printable(start) + "… and " + formatCount(int64(len(filter)-len(start)), "more byte")
}

func formatKind(kind string) string { return printable(strings.ReplaceAll(kind, "_", " ")) }

func formatPaths(path, destination string) string {
	if destination == "" {
		return printable(path)
	}
	return printable(path) + " -> " + printable(destination)
}

// formatTransaction describes a transaction, or an undo of the plan whose ID is undoes.
func formatTransaction(undoes string, changes int) string {
	count := formatCount(int64(changes), "change")
	if undoes == "" {
		return count
	}
	return "plan " + printable(undoes) + ", " + count
}

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// formatCount gives, for example, "1 row" or "1,204 rows".
func formatCount(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return formatNumber(n) + " " + noun
}

// formatNumber separates thousands with commas.
func formatNumber(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// printable quotes text that holds anything but visible characters and inner spaces.
func printable(s string) string {
	hidden := func(r rune) bool { return !strconv.IsPrint(r) }
	if !utf8.ValidString(s) || strings.ContainsFunc(s, hidden) || strings.TrimSpace(s) != s {
		return strconv.Quote(s)
	}
	return s
}
