package filescan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// mostAmbiguityNotes bounds the work on an edited file, which is opened once more for each note.
const mostAmbiguityNotes = 10

const editedSinceStored = "but the file was changed after it was stored"

// ambiguityNotes names the columns of an edited file that allow two readings, between which a
// stored decimal mark or date format decides. The editor may have meant the other one.
//
// It opens the file without those options. Each column that needs one then fails, and gets it back.
func (f editedFormat) ambiguityNotes(ctx context.Context, in formats.Input) (notes []string) {
	stored := in.Options
	marks, dates := formats.ByColumn{}, formats.ByColumn{}
	maps.Copy(marks, f.declared.DecimalMark)
	maps.Copy(dates, f.declared.DateFormat)
	if maps.Equal(marks, stored.DecimalMark) && maps.Equal(dates, stored.DateFormat) {
		return nil
	}
	in.Options.DecimalMark, in.Options.DateFormat = marks, dates
	for range mostAmbiguityNotes {
		_, err := f.Format.Open(ctx, in)
		doubt, ok := errors.AsType[*connector.ParseError](err)
		if !ok {
			break
		}
		option, probed, value := "decimal_mark", marks, stored.DecimalMark.For(doubt.Column)
		if doubt.Problem == connector.AmbiguousDate {
			option, probed, value = "date_format", dates, stored.DateFormat.For(doubt.Column)
		}
		if value == "" || probed.For(doubt.Column) != "" {
			break
		}
		probed[doubt.Column] = value
		notes = append(notes, fmt.Sprintf("column %q has values such as %.40q that allow two readings. They are read with the stored %s %q, %s; set %[3]s to confirm or change that",
			doubt.Column, doubt.Cell, option, value, editedSinceStored))
	}
	return notes
}

// AmbiguityNotes returns those notes of a layout which say that stored options decide how an
// edited file is read. An effect that rewrites the file makes that reading final.
func AmbiguityNotes(layout formats.Layout) []string {
	return slices.DeleteFunc(slices.Clone(layout.Notes), func(note string) bool { return !strings.Contains(note, editedSinceStored) })
}
