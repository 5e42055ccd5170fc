package plans

import (
	"fmt"
	"maps"
	"slices"
)

// These notes warn that an effect changes a table which has a load's checkpoint. Every destination uses the same words,
// because the next load does the same everywhere.
const (
	// LoadStopsNote is for an effect that replaces or deletes all rows.
	LoadStopsNote = "a load writes to this table, and will stop until --full-refresh loads its files again, or --adopt accepts the table without their rows"

	// LoadSkipsDeletedRowsNote is for an effect that deletes the rows which it selects.
	LoadSkipsDeletedRowsNote = "a load writes to this table, and will not bring the deleted rows back unless it reads their files again, as --full-refresh does"

	// LoadStartsOverNote is for an effect that drops the table.
	LoadStartsOverNote = "the checkpoint goes too, so a load into this table will start over"
)

// LoadColumns are the tracking and history columns, which a load adds to a table and cannot do without.
var LoadColumns = []string{"_file", "_file_modified", "_file_date", "_loaded_at", "_deleted", "_valid_from", "_valid_to", "_current"}

// LoadNotesOfAlteration returns the notes for dropping and renaming columns of a table that a load writes to.
func LoadNotesOfAlteration(drop []string, rename map[string]string) (notes []string) {
	losesField := false
	for _, name := range slices.Concat(drop, slices.Sorted(maps.Keys(rename))) {
		switch {
		case rename[name] == name:
		case slices.Contains(LoadColumns, name):
			notes = append(notes, fmt.Sprintf("a load writes to this table and needs the column %q, so it will stop until it is run with --full-refresh", name))
		default:
			losesField = true
		}
	}
	if losesField {
		notes = append(notes, "a load writes to this table, and will fail each file that has a dropped or renamed column until its field has a rename or a skip")
	}
	return notes
}
