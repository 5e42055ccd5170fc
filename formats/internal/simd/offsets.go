package simd

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/scalar"
)

// HasOffsets reports whether the timestamps of c end in a UTC offset and not in Z.
// It looks only at the first one.
func HasOffsets(c *raw.Column) bool {
	for row := range c.Len {
		if cell := c.At(row); cell.Size != 0 {
			return offsetLength(cell.In(c.Text)) > 0
		}
	}
	return false
}

// offsetLength returns the length of what looks like an offset at the end of a timestamp, or 0.
func offsetLength(text []byte) int {
	switch n := len(text); {
	case n < len(time.DateTime+"+01"):
		return 0
	case text[n-3] == ':':
		return len("+01:00")
	case text[n-3] == '+' || text[n-3] == '-':
		return len("+01")
	}
	return 0
}

// ParseWithOffsets is like [Parse] for timestamps that end in an offset in place of Z.
// It parses the text before each offset as a datetime, and then subtracts the offset.
func ParseWithOffsets(values, filled, missed []byte, c *raw.Column, form Form) (nulls int) {
	const rowsPerPass = 256 // few enough for the buffers to be on the stack
	var cells [rowsPerPass]raw.Cell
	var offsets [rowsPerPass]int64

	localForm := DateForm(Datetime, form.Layout, form.Fraction)
	ticksPerSecond := int64(math.Pow10(int(form.Fraction)))
	for first := 0; first < c.Len; first += rowsPerPass {
		local := raw.Column{Text: c.Text, Cells: cells[:], Stride: 1, Len: min(c.Len-first, rowsPerPass)}
		for i := range local.Len {
			cell := c.At(first + i)
			text := cell.In(c.Text)
			length := offsetLength(text)
			if offset, ok := scalar.ParseOffset(text[len(text)-length:]); ok {
				cells[i] = raw.Cell{Start: cell.Start, Size: cell.Size - uint32(length)}
				offsets[i] = offset * ticksPerSecond
			} else {
				// One byte is not a datetime, so Parse reports the cell as missed unless it is NULL.
				cells[i] = raw.Cell{Start: cell.Start, Size: min(cell.Size, 1)}
				offsets[i] = 0
			}
		}
		nulls += Parse(values[8*first:], filled[first/8:], missed[first/8:], &local, localForm)
		ticks := arrow.GetData[int64](values)[first:]
		for i, offset := range offsets[:local.Len] {
			ticks[i] -= offset
		}
	}
	return nulls
}
