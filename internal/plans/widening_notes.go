package plans

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// NothingAlteredNote is the note of an AlterTable that leaves every column as it is.
const NothingAlteredNote = "NOTHING changes: each column keeps its name and its type"

// WidenedNote returns the note for a column that is stored in a wider type, and still read as the same one.
// from and to are the storage's own names for the types.
func WidenedNote(column, from, to string) string {
	return fmt.Sprintf("the column %q is widened from %s to %s", column, from, to)
}

// WideningNotes returns the notes about what [Alteration.Changes] cannot show, for a table whose columns are stored in
// the types of schema.
func (a *Alteration) WideningNotes(schema *arrow.Schema) (notes []string) {
	for _, c := range a.Columns {
		if !c.Widened || c.Type != c.Was.Type {
			continue
		}
		if fields, _ := schema.FieldsByName(c.Was.Name); len(fields) == 1 && hasNarrowNumber(fields[0].Type) {
			notes = append(notes, WidenedNote(c.Was.Name, fields[0].Type.String(), c.Type.String()))
		}
	}
	if len(notes) == 0 && len(a.Changes()) == 0 {
		return []string{NothingAlteredNote}
	}
	return notes
}

// hasNarrowNumber reports whether t is or contains an integer or a float that Berth reads as a wider type.
func hasNarrowNumber(t arrow.DataType) bool {
	if nested, ok := t.(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return hasNarrowNumber(f.Type) })
	}
	return (arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID())) && t.ID() != arrow.INT64 && t.ID() != arrow.FLOAT64
}
