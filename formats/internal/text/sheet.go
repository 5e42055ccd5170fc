package text

import (
	"bytes"
	"math"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/internal/text/scalar"
)

// This file lets the cells of a spreadsheet, which have types of their own, be decoded like text.

// prepareSheetCells rewrites the numbers and dates among cells in the column's format. For each
// cell whose own type rules it out, it adds a fault to b and makes the cell NULL.
func (c tableColumn) prepareSheetCells(sheet split.Sheet, b *raw.Block, cells *raw.Column) {
	if reformat := c.sheetValueReformatter(); reformat != nil {
		cells.ReformatUnquoted(reformat)
	}
	rejectsText := c.Inferred && c.Type != connector.String
	rejectsNumbers := c.IsTemporal() && c.Dates.Layout == nil
	cells.SetNullWhere(func(row int, cell raw.Cell) bool {
		value := cell.In(cells.Text)
		var why explanation
		switch {
		case cell.Size&raw.Unreadable != 0:
			why.reason = sheet.WhyUnreadable(string(value))
		case cell.IsQuoted():
			if !rejectsText || len(bytes.TrimSpace(value)) == 0 {
				return false
			}
			why = c.mismatch("the cell holds text; " + nullAdvice)
		case rejectsNumbers && isPlainNumber(value, '.'):
			why = c.mismatch("the cell holds a number; give it a date or time format, or set date_format")
		default:
			return false
		}
		b.Faults = append(b.Faults, c.fault(b.Rows[row], value, why))
		return true
	})
}

// sheetValueReformatter returns a function that rewrites a number or a date of a sheet in the
// format of the column's text cells, under which it might otherwise be misread.
// It returns nil if that is not needed.
func (c tableColumn) sheetValueReformatter() func([]byte) []byte {
	kind := c.Type.Kind()
	isExact := kind == connector.KindInt64 || kind == connector.KindDecimal
	switch {
	case !c.declared:
	case isExact, kind == connector.KindFloat64 && c.Numbers.DecimalMark == ',':
		return func(value []byte) []byte {
			if isExact {
				value = withoutRoundingError(value, c.Type.Scale())
			}
			if i := bytes.IndexByte(value, '.'); i >= 0 {
				value[i] = c.Numbers.Point()
			}
			return value
		}
	case c.Dates.Layout != nil && kind != connector.KindTime:
		return func(value []byte) []byte {
			if _, isDate := scalar.ParseTimestamp(value); !isDate {
				return value
			}
			return c.Dates.FromISOOrKeep(value)
		}
	}
	return nil
}

// withoutRoundingError rounds a number that has more decimal places than scale to the 15
// significant digits that a spreadsheet guarantees. Any further digits are left over from binary
// arithmetic, as in 0.30000000000000004. It rounds only if at least one of the 15 digits lies
// beyond scale, so that it never hides a real fraction.
func withoutRoundingError(number []byte, scale int) []byte {
	const significantDigits = 15
	if len(number) <= significantDigits {
		return number
	}
	places, _ := scalar.FractionDigits(number, '.')
	value, _, ok := scalar.ParseFloat(number, '.')
	if !ok || places <= scale || math.Abs(value) >= math.Pow10(significantDigits-1-scale) {
		return number
	}
	return strconv.AppendFloat(nil, value, 'g', significantDigits, 64)
}
