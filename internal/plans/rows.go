package plans

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/text/render"
)

// FormatRow formats one row as a JSON object, for a plan's samples or an error message. It
// truncates a long row.
func FormatRow(batch arrow.RecordBatch, row int) string {
	const maxRunes = 240
	oneRow := batch.NewSlice(int64(row), int64(row)+1)
	defer oneRow.Release()
	appendObject, err := render.Object(oneRow.Schema().Fields(), oneRow.Columns())
	if err != nil {
		return "(" + err.Error() + ")"
	}
	text := string(appendObject(nil, 0))
	if start := fmt.Sprintf("%.*s", maxRunes, text); start != text {
		return start + "…"
	}
	return text
}
