package text

import (
	"math/bits"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Every reading agrees on what a plain value means, so vector code can take eight
// at a time.
//
// A plain number has at most 16 characters: digits with no needless zero in
// front, perhaps a minus sign, and perhaps a decimal mark between two digits. A
// plain moment is from 1900 to 2099, and spelled as 2006-01-02 or by the column's
// [fixedDate], perhaps with a T or a space, 15:04:05, up to six digits of a second,
// and a Z if it is an instant.
//
// A plainForm says which plain values fit a column, and how to store them. Longer
// numbers and instants with an offset are not plain, but have vector code too.
type plainForm struct {
	kind     plainKind
	point    byte
	whole    int64      // the most digits before the mark; of a moment, its length without a fraction
	fraction int64      // the most digits after the mark
	date     *fixedDate // of a moment
	long     bool       // any int64 or float64 fits, so a number that is not plain gets a second try
	bare     bool       // a quoted cell is not plain
}

type plainKind byte

const (
	notPlain    plainKind = iota
	plainScaled           // stored times 10^fraction
	plainFloat
	plainDate
	plainDatetime
	plainInstant
)

// plainForm returns the zero form if no value of the column is plain.
func (r reading) plainForm() plainForm {
	kind, point, scale := r.typ.Kind(), r.numerals.point(), int64(r.typ.Scale())
	switch {
	case kind == connector.KindInt64:
		return plainForm{kind: plainScaled, point: point, whole: 18, long: true}
	case kind == connector.KindDecimal && scale <= 15:
		return plainForm{kind: plainScaled, point: point, whole: int64(min(r.typ.Precision(), 18)) - scale, fraction: scale}
	case kind == connector.KindFloat64:
		return plainForm{kind: plainFloat, point: point, whole: 15, fraction: 15, long: true}
	}
	date := isoDate
	if l := r.calendar.layout; l != nil {
		if date = l.fixed; date == nil || l.hasClock || kind == connector.KindTimestamp { // Beside such dates a Z is rare.
			return plainForm{}
		}
	}
	switch kind {
	case connector.KindDate:
		return date.form(plainDate, 0)
	case connector.KindDatetime:
		return date.form(plainDatetime, scale)
	case connector.KindTimestamp:
		return date.form(plainInstant, scale)
	}
	return plainForm{}
}

func (f *fixedDate) form(kind plainKind, digits int64) plainForm {
	usual := [...]string{plainDate: time.DateOnly, plainDatetime: time.DateTime, plainInstant: time.DateTime + "Z"}
	return plainForm{kind: kind, whole: int64(len(usual[kind])), fraction: digits, date: f}
}

// fits tells whether parsePlain may be called.
func (f plainForm) fits(c *cells) bool {
	return hasAVX512 && f.kind != notPlain && c.n > 0 && len(c.text) >= 16
}

// plainFirst is [fixedFast], but leaves to usual and parse only what is not plain.
func plainFirst[T int32 | int64 | float64 | decimal128.Num](d *decoder, r reading, usual, parse func([]byte) (T, bool)) *memory.Buffer {
	n, form := r.numerals, r.plainForm()
	if !form.fits(d.cells) {
		return fixedFast(d, n, usual, parse)
	}
	buf, values := pool.Buffer[T](d.mem, d.n)
	size := (d.n + 7) / 8
	bitmaps := pool.Get(2 * size)
	defer pool.Put(bitmaps)
	filled, missed := bitmaps[:size], bitmaps[size:]
	parseAll := parsePlain
	if form.kind == plainInstant && hasOffsets(d.cells) {
		parseAll = parseOffsets
	}
	if empty := parseAll(buf.Bytes(), filled, missed, d.cells, form); empty > 0 {
		d.allValid()
		d.nulls = empty
		copy(d.bits, filled)
	}
	if wide, ok := any(values).([]decimal128.Num); ok {
		for row, word := range slices.Backward(arrow.GetData[int64](buf.Bytes())[:d.n]) { // in place
			wide[row] = decimal128.New(word>>63, uint64(word))
		}
	}
	for i, rows := range missed {
		for ; rows != 0; rows &= rows - 1 {
			row, ok := 8*i+bits.TrailingZeros8(rows), false
			if values[row], ok = usual(d.at(row).In(d.text)); !ok {
				values[row] = retry(d, row, n, parse)
			}
		}
	}
	return buf
}
