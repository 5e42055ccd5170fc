package text

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// maxExactFloat is the largest magnitude up to which a float64 holds every integer.
const maxExactFloat = 1 << 53

// mayWiden reports whether [formats.Options.FindWider] applies to a column.
func (t *Table) mayWiden(c tableColumn) bool {
	isNamed := func(other connector.Column) bool { return other.Name == c.name }
	switch c.typ.Kind() {
	case connector.KindInt64, connector.KindFloat64, connector.KindDecimal, connector.KindDate:
		return t.Options.FindWider && slices.ContainsFunc(t.Options.Inferred, isNamed) && !slices.ContainsFunc(t.Options.Columns, isNamed)
	}
	return false
}

// findWiderTypes decodes the sample, and records in each column's evidence what type the
// numbers or dates that do not fit would need. Cells that are neither are passed over, so
// that a stray word does not hide a fraction.
func (t *Table) findWiderTypes(ctx context.Context) error {
	overflows := map[int]*overflow{}
	for i, c := range t.columns {
		if t.mayWiden(c) {
			overflows[i] = new(overflow)
		}
	}
	if len(overflows) == 0 {
		return nil
	}
	_, err := t.Sample(ctx, func(b *Block) error {
		for i, o := range overflows {
			t.addOverflow(b, t.columns[i], o)
		}
		return nil
	})
	for i, o := range overflows {
		o.describe(&t.layout.Evidence[i])
	}
	return err
}

// An overflow sums up the values of a column that its type does not hold.
type overflow struct {
	numbers    numberFacts
	hasNumbers bool
	times      momentProfile
}

func (t *Table) addOverflow(b *Block, col tableColumn, o *overflow) {
	d := decoder{cells: t.cells(b, col), mem: pool.Allocator, depth: t.Limits.Depth, amounts: col.declared && col.isNumeric()}
	if t.Sheet != nil {
		t.fit(b, col, d.cells)
	}
	data := d.decode(col.reading, col.typ.Arrow())
	defer data.Release()
	if col.typ == connector.Int64 && exceedsFloat(data) {
		o.numbers.notFloat = true
	}
	col.numerals.json = t.JSON
	for _, row := range d.bad {
		if value := d.trimmed(row); col.typ == connector.Date {
			o.addTime(col.calendar, value)
		} else {
			o.addNumber(col.numerals, value)
		}
	}
	if col.typ == connector.Float64 {
		o.addFloats(data)
	}
}

// addFloats takes in the digits of the numbers that fit a float64 column, since a decimal
// that takes its place has to hold them too.
func (o *overflow) addFloats(data arrow.ArrayData) {
	floats := array.NewFloat64Data(data)
	defer floats.Release()
	var text []byte
	for row, value := range floats.Float64Values() {
		if floats.IsValid(row) {
			text = strconv.AppendFloat(text[:0], value, 'f', -1, 64)
			o.hasNumbers = o.numbers.add(text, '.', false) || o.hasNumbers
			o.numbers.nonFinite = o.numbers.nonFinite || math.IsNaN(value) || math.IsInf(value, 0)
		}
	}
}

// exceedsFloat reports whether some int64 is too large for a float64 to be sure to hold it.
func exceedsFloat(data arrow.ArrayData) bool {
	integers := array.NewInt64Data(data)
	defer integers.Release()
	for row, n := range integers.Int64Values() {
		if (n > maxExactFloat || n < -maxExactFloat) && integers.IsValid(row) {
			return true
		}
	}
	return false
}

func (o *overflow) addTime(c calendar, value []byte) {
	if m, _, ok := c.parse(value); ok {
		o.times.clock = true
		o.times.zoned = o.times.zoned || m.Zoned
		o.times.nanos = o.times.nanos || m.Nanos%1000 != 0
	}
}

func (o *overflow) addNumber(n numerals, value []byte) {
	if !n.strict {
		value = bareDigits(value)
	}
	if plain := n.ungroup(nil, value); plain != nil {
		value = plain
	}
	if len(value) > 0 && (!n.strict || !n.isCode(value)) && o.numbers.add(value, n.point(), false) {
		o.hasNumbers = true
	}
}

func (o *overflow) describe(e *formats.Evidence) {
	e.ExceedsFloat = o.numbers.notFloat
	switch digits := o.numbers.whole + o.numbers.scale; {
	case o.times.zoned:
		e.Wider = connector.Timestamp.WithDigits(o.times.digits())
	case o.times.clock:
		e.Wider = connector.Datetime.WithDigits(o.times.digits())
	case !o.hasNumbers:
	case o.numbers.nonFinite || digits > decimal128.MaxPrecision && !o.numbers.notFloat:
		e.Wider = connector.Float64
	case digits <= connector.MaxPrecision:
		e.Wider = connector.Decimal(cmp.Or(digits, 1), o.numbers.scale)
	}
}
