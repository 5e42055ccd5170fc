package excel

import (
	"fmt"

	"github.com/berthdata/berth/formats"
)

var _ formats.PartialReader = sheetTable{}

// UnreadParts implements [formats.PartialReader]. It adds the other sheets that have data.
func (t sheetTable) UnreadParts() ([]string, error) {
	parts, err := t.rows.UnreadParts()
	if err != nil {
		return nil, err
	}
	header := t.rows.Options.HeaderRow
	if g, ok := t.rows.Sheet.(*grid); ok && g.top > 1 && (header == nil || *header == 0) {
		parts = append(parts, fmt.Sprintf("the lines above line %d", g.top))
	}
	filled, err := t.book.sheetsWith("v", "is", "f")
	for _, other := range filled {
		if other.grid && other.name != t.sheet.name {
			parts = append(parts, fmt.Sprintf("the sheet %q", other.name))
		}
	}
	return parts, err
}
