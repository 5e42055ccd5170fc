package infer

import (
	"cmp"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/decode"
	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/formats/internal/raw"
)

// An Overflow describes the numbers or dates of a column that its type cannot hold, in order to
// find a wider type. It ignores cells that are neither, so that a stray word does not hide a
// fraction. The zero value is ready to use.
type Overflow struct {
	numbers    numberRange
	hasNumbers bool
	dates      dateStats
}

// Add adds the cells of one block, given the result of decoding them with the format f.
func (o *Overflow) Add(cells *raw.Column, f decode.Format, decoded decode.Result) {
	if f.Type == connector.Int64 && exceedsFloat(decoded.Data) {
		o.numbers.exceedsFloat = true
	}
	f.Numbers.JSON = cells.JSON
	for _, row := range decoded.BadRows {
		if f.Type == connector.Date {
			o.addDate(f.Dates, cells.Trimmed(row))
		} else {
			o.addNumber(f.Numbers, cells.Trimmed(row))
		}
	}
	if f.Type == connector.Float64 {
		o.addFloats(decoded.Data)
	}
}

// exceedsFloat reports whether some int64 is so large that a float64 may not hold it exactly.
func exceedsFloat(data arrow.ArrayData) bool {
	const maxExactFloat = 1 << 53
	integers := array.NewInt64Data(data)
	defer integers.Release()
	for row, n := range integers.Int64Values() {
		if (n > maxExactFloat || n < -maxExactFloat) && integers.IsValid(row) {
			return true
		}
	}
	return false
}

// addFloats adds the numbers that do fit a float64 column, because a decimal that replaces the
// type must hold them too.
func (o *Overflow) addFloats(data arrow.ArrayData) {
	floats := array.NewFloat64Data(data)
	defer floats.Release()
	var text []byte
	for row, value := range floats.Float64Values() {
		if floats.IsNull(row) {
			continue
		}
		text = strconv.AppendFloat(text[:0], value, 'f', -1, 64)
		if o.numbers.add(text, '.', false) {
			o.hasNumbers = true
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			o.numbers.hasNonFinite = true
		}
	}
}

// addDate adds a cell that did not fit a date. If it parses at all, it has a time of day.
func (o *Overflow) addDate(f datefmt.Format, value []byte) {
	if m, _, ok := f.Parse(value); ok {
		o.dates.hasClock = true
		o.dates.hasZoned = o.dates.hasZoned || m.Zoned
		o.dates.hasNanos = o.dates.hasNanos || needsNanos(m)
	}
}

func (o *Overflow) addNumber(f numfmt.Format, value []byte) {
	if !f.Strict {
		value = numfmt.AmountDigits(value)
	}
	value = f.WithoutGroups(value)
	if len(value) == 0 || f.Strict && f.IsCode(value) {
		return
	}
	if o.numbers.add(value, f.Point(), false) {
		o.hasNumbers = true
	}
}

// ExceedsFloat reports whether a float64 may lose digits of some number in the column.
func (o *Overflow) ExceedsFloat() bool { return o.numbers.exceedsFloat }

// WiderType returns a type that holds the values, or the zero Type if there were no such values
// or no type holds them.
func (o *Overflow) WiderType() connector.Type {
	digits := o.numbers.wholeDigits + o.numbers.scale
	switch {
	case o.dates.hasZoned:
		return connector.Timestamp.WithDigits(o.dates.secondDigits())
	case o.dates.hasClock:
		return connector.Datetime.WithDigits(o.dates.secondDigits())
	case !o.hasNumbers:
	case o.numbers.hasNonFinite, digits > decimal128.MaxPrecision && !o.numbers.exceedsFloat:
		return connector.Float64
	case digits <= connector.MaxPrecision:
		return connector.Decimal(cmp.Or(digits, 1), o.numbers.scale)
	}
	return connector.Type{}
}
