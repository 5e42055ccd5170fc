package excel

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/excel/internal/markup"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A columnWriter writes the cells of one column. Each value gets the cell type that a spreadsheet has
// for it, or becomes text if that type would not hold it exactly.
type columnWriter struct {
	connector.Column
	tagStart   string              // the start of a cell's tag, up to the row number in its reference
	reformat   func([]byte) []byte // applies the table's options to values that become text; may be nil
	nullValues []string
}

const (
	maxCellLength = 32767 // in UTF-16 code units
	maxDigits     = 15    // that a spreadsheet shows, and keeps when a cell is edited
)

var errWouldNotReadBack = errors.New("the value would be read back as NULL or as another value, because of null_values or date_format")

// appendCell appends a c element. line is the row number in decimal, and value is the text that
// package render gives for the value.
func (c *columnWriter) appendCell(dst, line, value []byte) ([]byte, error) {
	if c.readsAsNull(value) {
		return dst, errWouldNotReadBack
	}
	switch kind := c.Type.Kind(); kind {
	case connector.KindBool:
		dst = c.appendTagStart(dst, line, styleNone)
		if value[0] == 't' {
			return append(dst, ` t="b"><v>1</v></c>`...), nil
		}
		return append(dst, ` t="b"><v>0</v></c>`...), nil
	case connector.KindInt64, connector.KindDecimal, connector.KindFloat64:
		isFloat := kind == connector.KindFloat64
		if isFloat && isSpreadsheetFloat(value) || !isFloat && significantDigits(value) <= maxDigits {
			dst = append(c.appendTagStart(dst, line, styleNone), "><v>"...)
			dst = append(dst, value...)
			return append(dst, "</v></c>"...), nil
		}
	case connector.KindDate, connector.KindDatetime, connector.KindTimestamp, connector.KindTime:
		if millis, style, ok := serialOf(value, kind); ok {
			dst = append(c.appendTagStart(dst, line, style), "><v>"...)
			dst = strconv.AppendFloat(dst, float64(millis)/millisPerDay, 'f', -1, 64)
			return append(dst, "</v></c>"...), nil
		}
	}
	if c.reformat != nil {
		if value = c.reformat(value); value == nil || c.readsAsNull(value) {
			return dst, errWouldNotReadBack
		}
	}
	return c.appendText(dst, line, value)
}

// readsAsNull reports whether null_values lists a value. A number is also compared in the form in
// which it is read back, without redundant zeros.
func (c *columnWriter) readsAsNull(value []byte) bool {
	if len(c.nullValues) == 0 {
		return false
	}
	if kind := c.Type.Kind(); kind == connector.KindFloat64 || kind == connector.KindDecimal {
		if read, _, _ := new(cellFormatter).appendNumber(nil, value, formatNumber); raw.IsNullValue(c.nullValues, read) {
			return true
		}
	}
	return raw.IsNullValue(c.nullValues, value)
}

// appendTagStart appends the start tag of a cell, without its type and its closing bracket.
func (c *columnWriter) appendTagStart(dst, line []byte, style byte) []byte {
	dst = append(append(append(dst, c.tagStart...), line...), '"')
	if style != styleNone {
		dst = append(dst, ' ', 's', '=', '"', '0'+style, '"')
	}
	return dst
}

// appendText appends a cell with an inline string.
func (c *columnWriter) appendText(dst, line, value []byte) ([]byte, error) {
	if len(value) > maxCellLength && utf16Len(value) > maxCellLength {
		return dst, fmt.Errorf("a cell holds at most %d characters", maxCellLength)
	}
	style := byte(styleNone)
	if len(value) > 0 && strings.IndexByte("=+-@", value[0]) >= 0 {
		style = styleQuotePrefix
	}
	dst = append(c.appendTagStart(dst, line, style), ` t="inlineStr"><is><t`...)
	if len(bytes.TrimSpace(value)) < len(value) || bytes.IndexByte(value, '\n') >= 0 {
		dst = append(dst, ` xml:space="preserve"`...)
	}
	return append(markup.Escape(append(dst, '>'), value), "</t></is></c>"...), nil
}

func utf16Len(b []byte) (n int) {
	for _, r := range string(b) {
		n++
		if r > 0xffff {
			n++
		}
	}
	return n
}

// significantDigits counts the digits of a decimal number, without leading zeros and without the
// zeros that end a fraction.
func significantDigits(number []byte) int {
	if bytes.IndexByte(number, '.') >= 0 {
		number = bytes.TrimRight(number, "0")
	}
	number = bytes.TrimLeft(number, "-0.")
	return len(number) - bytes.Count(number, []byte("."))
}

// isSpreadsheetFloat reports whether a spreadsheet can hold a float: it must be finite, not
// subnormal, and not negative zero.
func isSpreadsheetFloat(float []byte) bool {
	if bytes.IndexByte(float, 'e') < 0 {
		endsInDigit := float[len(float)-1] <= '9' // NaN and infinity do not.
		return endsInDigit && string(float) != "-0.0"
	}
	const smallestNormal = 0x1p-1022
	f, _, _ := scalar.ParseFloat(float, '.')
	return math.Abs(f) >= smallestNormal
}

// serialOf converts a date or a time to its serial number in the 1900 date system, in milliseconds,
// and chooses its style. It reports false if the value has finer digits, or lies outside the range
// on which all spreadsheets agree: March 1900 to the year 9999.
func serialOf(value []byte, kind connector.Kind) (millis int64, style byte, ok bool) {
	parse, epoch := scalar.ParseTimestamp, int64(epoch1900*millisPerDay)
	switch kind {
	case connector.KindDate:
		style = styleDate
	case connector.KindDatetime:
		style = styleDatetime
	case connector.KindTimestamp:
		style = styleTimestamp
	default:
		style, parse, epoch = styleTime, scalar.ParseTime, 0
	}
	m, parsed := parse(value)
	if m.Nanos != 0 {
		style++ // The next style also shows milliseconds.
	}
	millis, exact := m.Ticks(milliDigits)
	inRange := millis >= (leapDay+1-epoch1900)*millisPerDay && millis < (lastDay+1)*millisPerDay
	return millis + epoch, style, parsed && exact && inRange
}

// width returns a column width, in characters, that shows the column's name and any date.
func (c *columnWriter) width() int {
	const minWidth, datetimeWidth, maxWidth = 14, 28, 60
	if kind := c.Type.Kind(); kind == connector.KindDatetime || kind == connector.KindTimestamp {
		return datetimeWidth
	}
	return min(max(minWidth, utf8.RuneCountInString(c.Name)+2), maxWidth)
}
