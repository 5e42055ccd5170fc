package decode

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/formats/internal/simd"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/scalar"
)

// parseEach parses a column of fixed-width values, and returns their buffer. It tries fast on
// each cell just as it stands. If that fails, it cleans the cell up and tries full.
func parseEach[T any](d *decoder, numbers numfmt.Format, fast, full func([]byte) (T, bool)) *memory.Buffer {
	buffer, values := pool.Buffer[T](d.mem, d.Len)
	text, cells, stride, empty := d.Text, d.Cells, d.Stride, 0
	for row := range values {
		var value T
		var ok bool
		if cell := cells[row*stride]; cell.Size == 0 {
			empty++
		} else if value, ok = fast(cell.In(text)); !ok {
			value = retry(d, row, numbers, full)
		}
		values[row] = value
	}
	d.setEmptyCellsNull(empty)
	return buffer
}

// parseWithSIMD gives the same result as parseEach, but lets the vector code parse the plain
// values first.
func parseWithSIMD[T int32 | int64 | float64 | decimal128.Num](d *decoder, f Format, fast, full func([]byte) (T, bool)) *memory.Buffer {
	form := f.simdForm()
	if !form.CanParse(d.Column) {
		return parseEach(d, f.Numbers, fast, full)
	}
	buffer, values := pool.Buffer[T](d.mem, d.Len)
	bitmapSize := (d.Len + 7) / 8
	bitmaps := pool.Get(2 * bitmapSize)
	defer pool.Put(bitmaps)
	filled, missed := bitmaps[:bitmapSize], bitmaps[bitmapSize:]

	parsePlain := simd.Parse
	if form.Kind == simd.Timestamp && simd.HasOffsets(d.Column) {
		parsePlain = simd.ParseWithOffsets
	}
	if nulls := parsePlain(buffer.Bytes(), filled, missed, d.Column, form); nulls > 0 {
		d.allocateValidity()
		d.nulls = nulls
		copy(d.validityBits, filled)
	}

	// The vector code stores decimals as int64. They are widened in place, starting with
	// the last, so that none is overwritten before it is read.
	if decimals, ok := any(values).([]decimal128.Num); ok {
		narrow := arrow.GetData[int64](buffer.Bytes())[:d.Len]
		for row, value := range slices.Backward(narrow) {
			decimals[row] = decimal128.New(value>>63, uint64(value))
		}
	}

	for i, rows := range missed {
		for ; rows != 0; rows &= rows - 1 {
			row := 8*i + bits.TrailingZeros8(rows)
			value, ok := fast(d.At(row).In(d.Text))
			if !ok {
				value = retry(d, row, f.Numbers, full)
			}
			values[row] = value
		}
	}
	return buffer
}

// retry parses a cell without its escapes, surrounding spaces and thousands separators, and
// then as an amount. If the cell is NULL or does not fit, retry records that and returns zero.
func retry[T any](d *decoder, row int, numbers numfmt.Format, parse func([]byte) (T, bool)) (zero T) {
	text := d.Trimmed(row)
	if text == nil {
		d.setNull(row)
		return zero
	}
	d.retried = true
	if value, ok := parseGrouped(d, text, numbers, parse); ok {
		return value
	}
	if amount, ok := numfmt.ParseAmount(text); ok && d.acceptAmounts && !numbers.Strict {
		d.amount = amount.AppendNumber(d.amount[:0])
		if value, ok := parseGrouped(d, d.amount, numbers, parse); ok {
			d.recordCurrency(row, amount.Currency)
			return value
		}
	}
	d.reject(row)
	return zero
}

// parseGrouped parses text as it stands, or else without its thousands separators.
func parseGrouped[T any](d *decoder, text []byte, numbers numfmt.Format, parse func([]byte) (T, bool)) (value T, ok bool) {
	if value, ok = parse(text); ok {
		return value, true
	}
	d.ungrouped = numbers.Ungroup(d.ungrouped[:0], text)
	if d.ungrouped == nil {
		return value, false
	}
	return parse(d.ungrouped)
}

func (d *decoder) recordCurrency(row int, symbol []byte) {
	last := len(d.currencies) - 1
	if len(symbol) > 0 && (last < 0 || d.currencies[last].Currency != string(symbol)) {
		d.currencies = append(d.currencies, CurrencyChange{Row: row, Currency: string(symbol)})
	}
}

// parseBools parses each cell to one byte, and then packs the bytes into bits.
func (d *decoder) parseBools(isInferred bool) *memory.Buffer {
	full := parseDeclaredBool
	if isInferred {
		full = scalar.ParseBool
	}
	unpacked := parseEach(d, numfmt.Format{}, scalar.ParseBool, full)
	defer unpacked.Release()

	buffer, packed := pool.Buffer[byte](d.mem, (d.Len+7)/8)
	clear(packed)
	for row, value := range unpacked.Bytes() {
		packed[row>>3] |= value << (row & 7)
	}
	return buffer
}

// parseDeclaredBool also accepts forms such as 1 and yes, which are not enough evidence to
// infer a boolean column from.
func parseDeclaredBool(text []byte) (value, ok bool) {
	if value, ok = scalar.ParseBool(text); ok || len(text) > len("yes") {
		return value, ok
	}
	switch string(bytes.ToLower(text)) {
	case "1", "t", "y", "yes":
		return true, true
	case "0", "f", "n", "no":
		return false, true
	}
	return false, false
}
