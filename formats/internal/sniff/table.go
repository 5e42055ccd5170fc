package sniff

import (
	"strings"

	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/split"
)

// A Table describes an opened CSV file or sheet to [AdviseOnBadRow] and to a [Monitor].
type Table struct {
	*split.Body
	Names      []string // of the fields
	Headerless bool     // the names are positional

	// SecondTableIsNoted says that opening the file already gave a note on a second table.
	SecondTableIsNoted bool
}

// A Column is a field of a [Table] that is read as a column.
type Column struct {
	*decode.Format
	Field int
}

// withScopeWarning adds a warning to advice that would skip lines, if the table's options also
// apply to other files.
func (t Table) withScopeWarning(advice string) string {
	skipsLines := strings.Contains(advice, "set skip_footer") || strings.Contains(advice, "set header_row")
	if t.Siblings.ShareOptions && skipsLines {
		return advice + "; that applies to every file of the table, so if the others differ, correct this file instead"
	}
	return advice
}
