package excel

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A cellFormatter formats cells as the text that a [split.Sheet] supplies. Numbers and dates are
// written out in full, whatever their number format would show.
type cellFormatter struct {
	date1904       bool // serial dates count from 1904
	fullCalcOnLoad bool // the workbook asks for every formula to be computed when it is opened
	sharedStrings  sharedStrings
	styleFormats   []formatKind // by style index
}

// appendCell appends the text of a cell, and returns the flags of its [raw.Cell]. For an empty
// cell it appends nothing and returns no flags. It reports false if the cell is malformed.
func (f *cellFormatter) appendCell(dst []byte, c *rawCell) (_ []byte, flags uint32, ok bool) {
	empty := !c.hasValue || len(c.value) == 0 && c.cellType != cellString
	// A library that cannot compute formulas stores 0 as each result, and sets fullCalcOnLoad.
	isPlaceholder := f.fullCalcOnLoad && string(c.value) == "0" && c.cellType == cellNumber
	if len(c.formula) > 0 && (empty || isPlaceholder) {
		return append(dst, c.formula...), raw.Unreadable, true
	}
	if empty {
		return dst, 0, true
	}
	format := formatNumber
	if uint(c.styleIndex) < uint(len(f.styleFormats)) {
		format = f.styleFormats[c.styleIndex]
	} else if c.styleIndex != 0 && c.cellType == cellNumber {
		return dst, 0, false // The style is missing, so there is no telling whether this is a date.
	}
	switch c.cellType {
	case cellNumber:
		return f.appendNumber(dst, c.value, format)
	case cellSharedString:
		value, ok := f.sharedStrings.at(parseIndex(bytes.TrimSpace(c.value)))
		return append(dst, value...), raw.Quoted, ok
	case cellString:
		return append(dst, c.value...), raw.Quoted, true
	case cellISODate:
		return appendISO(dst, bytes.TrimSpace(c.value), format)
	case cellError:
		return append(append(dst, '#'), bytes.TrimPrefix(c.value, []byte("#"))...), raw.Unreadable, true
	case cellBoolean:
		switch string(bytes.TrimSpace(c.value)) {
		case "1", "true":
			return append(dst, "true"...), 0, true
		case "0", "false":
			return append(dst, "false"...), 0, true
		}
	}
	return dst, 0, false
}

// appendNumber is appendCell for a stored number.
func (f *cellFormatter) appendNumber(dst, stored []byte, format formatKind) (_ []byte, flags uint32, ok bool) {
	if format == formatNumber && isCanonicalNumber(stored) {
		return append(dst, stored...), 0, true
	}
	number, _, ok := scalar.ParseFloat(bytes.TrimSpace(stored), '.')
	switch magnitude := math.Abs(number); {
	case !ok:
		return dst, 0, false
	case format != formatNumber:
		dst, flags = f.appendSerial(dst, number, format)
		return dst, flags, true
	case magnitude == 0 || 1e-7 <= magnitude && magnitude < 1<<53: // From 2^53 on, a float skips integers.
		return strconv.AppendFloat(dst, number, 'f', -1, 64), 0, true
	}
	return strconv.AppendFloat(dst, number, 'e', -1, 64), 0, true
}

// isCanonicalNumber reports whether a stored number can be used as it is. That is so for an integer
// without leading zeros, and for a fraction of at most 15 digits without redundant zeros. Other
// numbers are reformatted: Excel stores 5.1 as 5.0999999999999996, and some producers store 72 as 72.0.
func isCanonicalNumber(b []byte) bool {
	if len(b) > 0 && b[0] == '-' {
		b = b[1:]
	}
	point := -1
	for i, c := range b {
		if c == '.' && point < 0 {
			point = i
		} else if c-'0' > 9 {
			return false
		}
	}
	if point < 0 {
		return len(b) == 1 || len(b) > 1 && b[0] != '0'
	}
	// 16 bytes are 15 digits and the point. The number may not end in 0, or start with a redundant 0.
	return point > 0 && len(b) <= 16 && b[len(b)-1] > '0' && (point == 1 || b[0] != '0')
}

// A date is stored as a serial number of days. In the 1900 date system, day 1 is 1 January 1900, and
// day 60 is 29 February 1900, which never existed. In the 1904 date system, day 0 is 1 January 1904.
const (
	leapDay      = 60
	epoch1900    = 25569 // the serial number of 1970-01-01 in each system
	epoch1904    = 24107
	lastDay      = 2932896 // 9999-12-31, in days since 1970
	millisPerDay = 86_400_000
	milliDigits  = 3 // the fractional digits of a second in a time that counts milliseconds
)

// These are the texts of date cells that hold no real date.
const (
	dayZeroText    = "1900-01-00"
	leapDayText    = "1900-02-29"
	outOfRangeText = "####"
)

// appendSerial appends a serial number as a date or a time, rounded to the millisecond. The text has
// the parts that the format shows, and also any part that is stored but not shown.
func (f *cellFormatter) appendSerial(dst []byte, serial float64, format formatKind) (_ []byte, flags uint32) {
	if !(math.Abs(serial) <= lastDay+epoch1900+1) { // This is also true for NaN.
		return append(dst, outOfRangeText...), raw.Unreadable
	}
	millis := int64(math.Round(serial * millisPerDay))
	if format == formatElapsed {
		return appendElapsed(dst, millis), 0
	}
	day, timeOfDay := millis/millisPerDay, millis%millisPerDay
	switch {
	case millis < 0: // Producers disagree on what a negative date means.
		return append(dst, outOfRangeText...), raw.Unreadable
	case day == 0 && (format == formatTime || !f.date1904 && timeOfDay > 0):
		// This is a time without a date. In the 1900 system day 0 is no date, whatever the format.
		return scalar.AppendTime(dst, scalar.FromTicks(timeOfDay, milliDigits)), 0
	case f.date1904:
		day -= epoch1904
	case day == 0:
		return append(dst, dayZeroText...), raw.Unreadable
	case day == leapDay:
		return append(dst, leapDayText...), raw.Unreadable
	case day < leapDay:
		day -= epoch1900 - 1
	default:
		day -= epoch1900
	}
	if day > lastDay {
		return append(dst, outOfRangeText...), raw.Unreadable
	}
	if format == formatDate && timeOfDay == 0 {
		return scalar.AppendDate(dst, day), 0
	}
	timestamp := scalar.FromTicks(day*millisPerDay+timeOfDay, milliDigits)
	timestamp.Zoned = format == formatTimestamp
	return scalar.AppendTimestamp(dst, timestamp), 0
}

// appendElapsed appends a duration in the form of a time of day, with any number of hours.
func appendElapsed(dst []byte, millis int64) []byte {
	const millisPerHour = millisPerDay / 24
	if millis < 0 {
		dst, millis = append(dst, '-'), -millis
	}
	rest := scalar.AppendTime(nil, scalar.FromTicks(millis%millisPerHour, milliDigits))
	return fmt.Appendf(dst, "%02d%s", millis/millisPerHour, rest[len("00"):])
}
