package text

import (
	"bytes"
	"cmp"
	"math"
	"sort"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A Sheet is a file whose cells have types of their own. A [Quoted] cell is text,
// and an [Unreadable] one has no value. Any other is a number, a truth value, a
// date or a time, in the spelling of package scalar.
type Sheet interface {
	// Blocks starts a pass over the rows. Its result gives each block, and then io.EOF.
	Blocks(small bool) (func() (*Block, error), error)

	// WhyUnreadable says what is wrong with an unreadable cell that has this text.
	WhyUnreadable(cell string) string
}

// Unreadable flags a cell of a [Sheet] that fits no type, unless null_values lists it.
const Unreadable = Escaped

func unreadable(dst, text []byte, _ bool) ([]byte, bool) { return append(dst, text...), false }

// A RowNumber is the line of the record that starts at an offset in a block's text.
type RowNumber struct{ Start, Line uint32 }

func (b *Block) numberAt(offset uint32) int64 {
	after := sort.Search(len(b.Numbers), func(i int) bool { return b.Numbers[i].Start > offset })
	return int64(b.Numbers[after-1].Line)
}

// evidence returns the cells that a column's type and spelling are found from.
// In a declared column of a sheet, only text has a spelling to find.
func (t *Table) evidence(b *Block, col tableColumn) *cells {
	c := t.cells(b, col)
	if t.Sheet != nil {
		c.typed = !col.declared
		c.drop(func(_ int, cell Cell) bool { return cell.Size&Unreadable != 0 || col.declared && cell.Size&Quoted == 0 })
	}
	return c
}

// drop makes NULL of the cells that unwanted picks, and leaves the block as it is.
func (c *cells) drop(unwanted func(row int, cell Cell) bool) {
	var own []Cell
	for row := range c.n {
		if cell := c.at(row); cell.Size == 0 || !unwanted(row, cell) {
			continue
		}
		if own == nil {
			own = make([]Cell, c.n)
			for i := range own {
				own[i] = c.at(i)
			}
			c.grid, c.stride = own, 1
		}
		own[row] = Cell{}
	}
}

// fit prepares a column of a sheet to be parsed like any other. It faults the
// cells whose own type rules them out, and puts the values in the column's spelling.
func (t *Table) fit(b *Block, col tableColumn, c *cells) {
	if respell := col.valueRespeller(); respell != nil {
		c.respellValues(respell)
	}
	refusesText := col.inferred && col.typ != connector.String
	refusesNumbers := col.isTemporal() && col.calendar.layout == nil
	c.drop(func(row int, cell Cell) bool {
		var why explanation
		switch value := cell.In(c.text); {
		case cell.Size&Unreadable != 0:
			why.reason = t.Sheet.WhyUnreadable(string(value))
		case cell.Size&Quoted != 0:
			if !refusesText || len(bytes.TrimSpace(value)) == 0 {
				return false
			}
			why = col.misfit("the cell holds text; if it means NULL, set null_values")
		case refusesNumbers && isNumber(value):
			why = col.misfit("the cell holds a number; give it a date or time format, or set date_format")
		default:
			return false
		}
		b.Faults = append(b.Faults, col.fault(b.Rows[row], cell.In(c.text), why))
		return true
	})
}

func isNumber(value []byte) bool {
	_, ok := scalar.FractionDigits(value, '.')
	return ok
}

func (r reading) isTemporal() bool {
	kind := r.typ.Kind()
	return kind == connector.KindDate || kind == connector.KindDatetime || kind == connector.KindTimestamp || kind == connector.KindTime
}

// respellValues passes the cells that are not text through respell, which may
// change its argument, and returns nil for one that it cannot spell.
func (c *cells) respellValues(respell func([]byte) []byte) {
	var text []byte
	own := make([]Cell, c.n)
	for row := range own {
		cell, start := c.at(row), len(text)
		flags := cell.Size &^ cell.Len()
		if text = append(text, cell.In(c.text)...); flags == 0 && cell.Size != 0 {
			if value := respell(text[start:]); value != nil {
				text = append(text[:start], value...)
			} else {
				flags = Unreadable
			}
		}
		own[row] = Cell{uint32(start), uint32(len(text)-start) | flags}
	}
	c.text, c.grid, c.stride = text, own, 1
}

// valueRespeller returns what keeps the numbers and dates of a sheet from being
// misread under the spelling of a declared column's text, or nil.
func (c tableColumn) valueRespeller() func([]byte) []byte {
	switch kind := c.typ.Kind(); {
	case !c.declared:
	case kind == connector.KindInt64, kind == connector.KindDecimal, kind == connector.KindFloat64 && c.numerals.mark == ',':
		return func(value []byte) []byte {
			if kind != connector.KindFloat64 {
				value = withoutNoise(value, c.typ.Scale())
			}
			if i := bytes.IndexByte(value, '.'); i >= 0 {
				value[i] = c.numerals.point()
			}
			return value
		}
	case c.calendar.layout != nil && kind != connector.KindTime:
		return func(value []byte) []byte {
			if _, isDate := scalar.ParseTimestamp(value); !isDate {
				return value
			}
			return c.calendar.respell(value)
		}
	}
	return nil
}

// withoutNoise returns a number that has too many decimals for scale in the 15
// significant digits that a spreadsheet shows and promises: the rest is left over
// from binary arithmetic, as in 0.30000000000000004. At least one of the 15 must
// lie beyond scale, so that what is cut is never a real fraction.
func withoutNoise(number []byte, scale int) []byte {
	const shown = 15
	if len(number) <= shown {
		return number
	}
	decimals, _ := scalar.FractionDigits(number, '.')
	f, _, ok := scalar.ParseFloat(number, '.')
	if !ok || decimals <= scale || math.Abs(f) >= math.Pow10(shown-1-scale) {
		return number
	}
	return strconv.AppendFloat(nil, f, 'g', shown, 64)
}

// Respeller returns what turns the usual text of a column's value into that which
// reads back under o, or into nil if none does. It is nil if the usual text will do.
func Respeller(o formats.Options, column connector.Column) (func([]byte) []byte, error) {
	zone, zoneErr := lookUpZone(o.Timezone)
	r, err := givenSpelling(o, column.Name, false)
	r.typ, r.calendar.zone = column.Type, zone
	if r.misreadsElements() {
		return func([]byte) []byte { return nil }, cmp.Or(zoneErr, err)
	}
	return r.respeller(), cmp.Or(zoneErr, err)
}

// misreadsElements tells whether r is of arrays of dates, which are always written
// in ISO 8601, under a layout that takes those for other dates, as %Y-%d-%m does.
func (r reading) misreadsElements() bool {
	if r.typ.Kind() != connector.KindArray {
		return false
	}
	for r.typ.Kind() == connector.KindArray {
		r.typ = r.typ.Elem()
	}
	probe := []byte("2001-02-03")
	want, _ := scalar.ParseTimestamp(probe)
	got, _, _ := r.calendar.parse(probe)
	return r.isTemporal() && got != want
}
