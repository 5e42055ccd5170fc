package text

import (
	"bytes"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// withoutBadRows returns the good rows of batch, which has all those of b, up to
// a fault that is fatal. Each bad row is reported once, by its first fault.
func (c *cursor) withoutBadRows(b *Block, batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	slices.SortStableFunc(b.Faults, compareFaults)
	faults, rows, bad := b.Faults, b.Rows, new(formats.BadRows)
	if i := slices.IndexFunc(faults, func(f Fault) bool { return f.Kind != nil }); i >= 0 {
		faults, rows, bad.Fatal = faults[:i], rows[:b.rowsBefore(faults[i].Start)], c.ErrorOf(b, faults[i])
	}
	faults = slices.CompactFunc(faults, func(x, y Fault) bool { return x.End == y.End })
	bad.Rows = make([]connector.BadRow, 0, len(faults))
	for i, f := range faults {
		cause, _ := errors.AsType[*connector.ParseError](c.badRowError(b, f))
		if i > 0 && cause.Reason == bad.Rows[i-1].Reason {
			cause.Reason, cause.Detail = bad.Rows[i-1].Reason, bad.Rows[i-1].Detail // One copy of the text serves both.
		}
		bad.Rows = append(bad.Rows, connector.BadRow{ParseError: *cause, Text: string(bytes.Trim(b.Text[f.Start:f.End], "\r\n"))})
	}
	good := make([]int32, 0, len(rows))
	for row, span := range rows {
		for len(faults) > 0 && faults[0].End < span.End {
			faults = faults[1:]
		}
		if len(faults) == 0 || faults[0].End != span.End {
			good = append(good, int32(row))
		}
	}
	if len(bad.Rows) == 0 {
		return column.TakeBatch(c.mem, batch, good), bad.Fatal
	}
	return column.TakeBatch(c.mem, batch, good), bad
}
