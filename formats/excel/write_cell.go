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
	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A columnWriter writes each value as the kind of cell that a spreadsheet has for
// it, or as text if that kind would not hold it exactly.
type columnWriter struct {
	connector.Column
	start   string              // of a cell, up to the line in its reference
	respell func([]byte) []byte // for values that are written as text; may be nil
	nulls   []string
}

const (
	maxText   = 32767 // UTF-16 units in a cell
	maxDigits = 15    // that a spreadsheet shows, and keeps when a cell is edited
)

var errMisread = errors.New("the value would not read back, given null_values and date_format")

// appendCell takes a value as package render spells it.
func (c *columnWriter) appendCell(dst, line, value []byte) ([]byte, error) {
	if c.isListed(value) {
		return dst, errMisread
	}
	switch kind := c.Type.Kind(); kind {
	case connector.KindBool:
		dst = append(c.open(dst, line, styleNone), ` t="b"><v>0</v></c>`...)
		if value[0] == 't' {
			dst[len(dst)-len("0</v></c>")] = '1'
		}
		return dst, nil
	case connector.KindInt64, connector.KindDecimal, connector.KindFloat64:
		if kind == connector.KindFloat64 && isOrdinary(value) || kind != connector.KindFloat64 && digits(value) <= maxDigits {
			return append(append(append(c.open(dst, line, styleNone), "><v>"...), value...), "</v></c>"...), nil
		}
	case connector.KindDate, connector.KindDatetime, connector.KindTimestamp, connector.KindTime:
		if millis, style, ok := serialOf(value, kind); ok {
			dst = append(c.open(dst, line, style), "><v>"...)
			return append(strconv.AppendFloat(dst, float64(millis)/millisPerDay, 'f', -1, 64), "</v></c>"...), nil
		}
	}
	if c.respell != nil {
		if value = c.respell(value); value == nil || c.isListed(value) {
			return dst, errMisread
		}
	}
	return c.appendText(dst, line, value)
}

// isListed tells whether a value would be read as NULL. A number is read without
// its idle zeros.
func (c *columnWriter) isListed(value []byte) bool {
	if len(c.nulls) == 0 {
		return false
	}
	if kind := c.Type.Kind(); kind == connector.KindFloat64 || kind == connector.KindDecimal {
		if read, _, _ := new(workbook).appendNumber(nil, value, asNumber); text.IsListed(c.nulls, read) {
			return true
		}
	}
	return text.IsListed(c.nulls, value)
}

// open appends a cell's tag, but for its type and its end.
func (c *columnWriter) open(dst, line []byte, style byte) []byte {
	dst = append(append(append(dst, c.start...), line...), '"')
	if style != styleNone {
		dst = append(dst, ' ', 's', '=', '"', '0'+style, '"')
	}
	return dst
}

func (c *columnWriter) appendText(dst, line, value []byte) ([]byte, error) {
	if len(value) > maxText && utf16Len(value) > maxText {
		return dst, fmt.Errorf("a cell holds at most %d characters", maxText)
	}
	style := byte(styleNone)
	if len(value) > 0 && strings.IndexByte("=+-@", value[0]) >= 0 {
		style = styleLiteral
	}
	dst = append(c.open(dst, line, style), ` t="inlineStr"><is><t`...)
	if len(bytes.TrimSpace(value)) < len(value) || bytes.IndexByte(value, '\n') >= 0 {
		dst = append(dst, ` xml:space="preserve"`...)
	}
	return append(markup.Escape(append(dst, '>'), value), "</t></is></c>"...), nil
}

func utf16Len(b []byte) (n int) {
	for _, r := range string(b) {
		if n++; r > 0xffff {
			n++
		}
	}
	return n
}

// digits counts those of a decimal number from the first that is not 0, without
// the zeros that end a fraction.
func digits(number []byte) int {
	if bytes.IndexByte(number, '.') >= 0 {
		number = bytes.TrimRight(number, "0")
	}
	number = bytes.TrimLeft(number, "-0.")
	return len(number) - bytes.Count(number, []byte("."))
}

// isOrdinary tells whether a float is one that spreadsheets have: finite, not
// subnormal, and not minus zero.
func isOrdinary(float []byte) bool {
	if bytes.IndexByte(float, 'e') < 0 {
		return float[len(float)-1] <= '9' && string(float) != "-0.0"
	}
	const smallestNormal = 0x1p-1022
	f, _, _ := scalar.ParseFloat(float, '.')
	return math.Abs(f) >= smallestNormal
}

// serialOf returns a date or a time in milliseconds of the 1900 system, if that
// holds it exactly and all spreadsheets agree on it: from March 1900 on.
func serialOf(value []byte, kind connector.Kind) (millis int64, style byte, ok bool) {
	parse, epoch := scalar.ParseTimestamp, int64(epoch1900*millisPerDay)
	switch kind {
	case connector.KindDate:
		style = styleDate
	case connector.KindDatetime:
		style = styleDatetime
	case connector.KindTimestamp:
		style = styleInstant
	default:
		style, parse, epoch = styleTime, scalar.ParseTime, 0
	}
	m, parsed := parse(value)
	if m.Nanos != 0 {
		style++
	}
	millis, exact := m.Ticks(3)
	inRange := millis >= (leapDay+1-epoch1900)*millisPerDay && millis < (lastDay+1)*millisPerDay
	return millis + epoch, style, parsed && exact && inRange
}

// width is in characters, and shows the name and any date.
func (c *columnWriter) width() int {
	const usual, datetime, most = 14, 28, 60
	if kind := c.Type.Kind(); kind == connector.KindDatetime || kind == connector.KindTimestamp {
		return datetime
	}
	return min(max(usual, utf8.RuneCountInString(c.Name)+2), most)
}
