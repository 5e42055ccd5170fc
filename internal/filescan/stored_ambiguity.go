package filescan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
)

// maxAmbiguityNotes bounds the work on an edited file, which is opened once more for each note.
const maxAmbiguityNotes = 10

// findAmbiguities returns a note for each column whose values, such as 1.234 or 01/02/2024, can be
// read in two ways, so that only a stored decimal mark or date format decides. The program that
// edited the file may have meant the other reading.
//
// To find those columns, it opens the file without the stored options. Opening then fails at the first
// column that needs such an option. That column gets its option back, and the file is opened again.
func (f editedFormat) findAmbiguities(ctx context.Context, in formats.Input) (notes []string) {
	storedOptions := in.Options
	marks, dates := formats.ByColumn{}, formats.ByColumn{}
	maps.Copy(marks, f.declared.DecimalMark)
	maps.Copy(dates, f.declared.DateFormat)
	if maps.Equal(marks, storedOptions.DecimalMark) && maps.Equal(dates, storedOptions.DateFormat) {
		return nil
	}
	in.Options.DecimalMark, in.Options.DateFormat = marks, dates
	for range maxAmbiguityNotes {
		_, err := f.Format.Open(ctx, in)
		parseErr, ok := errors.AsType[*connector.ParseError](err)
		if !ok {
			break
		}
		column := parseErr.Column
		option, current, storedValue := "decimal_mark", marks, storedOptions.DecimalMark.For(column)
		if parseErr.Problem == connector.AmbiguousDate {
			option, current, storedValue = "date_format", dates, storedOptions.DateFormat.For(column)
		}
		if storedValue == "" || current.For(column) != "" {
			break // The error is not due to an option that was taken away.
		}
		current[column] = storedValue
		notes = append(notes, fmt.Sprintf("column %q has "+plans.QuotedValue+" %.40q that allow two readings. "+
			"They are read with the stored %s %q, but the file was changed after it was stored; set %[3]s to confirm or change that",
			column, parseErr.Cell, option, storedValue))
	}
	return notes
}

// A noteRecorder remembers some notes of a folder's members, so that they can be found again among
// the folder's notes. It is safe for concurrent use.
type noteRecorder struct {
	mu    sync.Mutex
	notes []string
}

func (r *noteRecorder) record(notes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(r.notes, note) {
			r.notes = append(r.notes, note)
		}
	}
}

// findIn returns each of folderNotes that ends in a recorded note. A folder puts the paths of the members
// in front of each note, as in "a.csv and 2 more: NOTE".
func (r *noteRecorder) findIn(folderNotes []string) (found []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, folderNote := range folderNotes {
		if slices.ContainsFunc(r.notes, func(note string) bool { return strings.HasSuffix(folderNote, note) }) {
			found = append(found, folderNote)
		}
	}
	return found
}
