package inferred

import (
	"fmt"
	"slices"
	"strings"
)

// CodeAdvice returns the advice for a cell such as 007 that was refused because its column holds numbers.
func CodeAdvice(column, numberType string) string {
	return fmt.Sprintf("to keep the text, declare the column a string in the table that is changed; "+
		"to take it as a number, declare its type there or in the source (--set 'columns.%s=%s')", column, numberType)
}

// WithoutTextNotes returns notes without those which say that one of columns is read as text.
func WithoutTextNotes(notes []string, columns ...string) []string {
	for _, column := range columns {
		subject := fmt.Sprintf("column %q is read as text", column)
		notes = slices.DeleteFunc(slices.Clone(notes), func(note string) bool { return strings.Contains(note, subject) })
	}
	return notes
}
