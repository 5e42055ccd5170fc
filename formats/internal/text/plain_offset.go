package text

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/text/scalar"
)

// offsetSize returns the length of what may be an offset, +01 or +01:00, after a plain datetime.
func offsetSize(b []byte) int {
	switch n := len(b); {
	case n < len(time.DateTime+"+01"):
		return 0
	case b[n-3] == ':':
		return len("+01:00")
	case b[n-3] == '+' || b[n-3] == '-':
		return len("+01")
	}
	return 0
}

// hasOffsets judges the instants of c by the first.
func hasOffsets(c *cells) bool {
	for row := range c.n {
		if cell := c.at(row); cell.Size != 0 {
			return offsetSize(cell.In(c.text)) > 0
		}
	}
	return false
}

// parseOffsets is parsePlain for instants that end in an offset in place of the Z.
// It parses each without that, as a datetime, and then moves it to UTC.
func parseOffsets(values, filled, missed []byte, c *cells, form plainForm) (empty int) {
	var grid [strip]Cell
	var offsets [strip]int64
	form, unit := form.date.form(plainDatetime, form.fraction), int64(math.Pow10(int(form.fraction)))
	for first := 0; first < c.n; first += strip {
		local := cells{text: c.text, grid: grid[:], stride: 1, n: min(c.n-first, strip)}
		for i := range local.n {
			cell := c.at(first + i)
			b := cell.In(c.text)
			size := offsetSize(b)
			offset, ok := scalar.ParseOffset(b[len(b)-size:])
			if grid[i], offsets[i] = (Cell{cell.Start, cell.Size - uint32(size)}), offset*unit; !ok {
				grid[i].Size, offsets[i] = min(cell.Size, 1), 0 // That is no datetime, and so is missed.
			}
		}
		empty += parsePlain(values[8*first:], filled[first/8:], missed[first/8:], &local, form)
		ticks := arrow.GetData[int64](values)[first:]
		for i, offset := range offsets[:local.n] {
			ticks[i] -= offset
		}
	}
	return empty
}
