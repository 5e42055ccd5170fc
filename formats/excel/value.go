package excel

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A date is a serial number of days. In the 1900 system, day 1 is 1 January 1900
// and day 60 is a 29 February that never was; in the other, day 0 is 1 January 1904.
const (
	leapDay      = 60
	epoch1900    = 25569 // the serial of 1970-01-01
	epoch1904    = 24107
	lastDay      = 2932896 // 9999-12-31, in days since 1970
	millisPerDay = 86_400_000
)

// The text of a date cell that has no date.
const (
	dayZero    = "1900-01-00"
	dayLeap    = "1900-02-29"
	outOfRange = "####"
)

// WhyUnreadable implements [text.Sheet].
func (*workbook) WhyUnreadable(cell string) string {
	const orNull = "; if it means NULL, set null_values"
	switch {
	case strings.HasPrefix(cell, "="):
		return "is a formula with no stored result; open the workbook in a spreadsheet and save it"
	case cell == outOfRange:
		return "has a date format, but its number is negative or past the year 9999" + orNull
	case cell == dayZero, strings.HasPrefix(cell, dayLeap):
		return "is a date that exists only in spreadsheets" + orNull
	case strings.HasPrefix(cell, "#"):
		return "is an error cell" + orNull
	}
	return "is a date that date_format would misread; give date_format only for the columns whose dates are text"
}

// appendNumber appends what a stored number means in a style, and returns the
// flags of its cell.
func (b *workbook) appendNumber(dst, stored []byte, as style) (_ []byte, flags uint32, ok bool) {
	if as == asNumber && isShortest(stored) {
		return append(dst, stored...), 0, true
	}
	f, _, ok := scalar.ParseFloat(bytes.TrimSpace(stored), '.')
	switch size := math.Abs(f); {
	case !ok:
		return dst, 0, false
	case as != asNumber:
		dst, flags = b.appendSerial(dst, f, as)
		return dst, flags, true
	case size == 0 || 1e-7 <= size && size < 1<<53:
		return strconv.AppendFloat(dst, f, 'f', -1, 64), 0, true
	}
	return strconv.AppendFloat(dst, f, 'e', -1, 64), 0, true
}

// isShortest tells whether a number needs no respelling: it is whole, with all
// the digits that were stored, or has at most 15 digits and no idle zero. Excel
// stores 5.1 as 5.0999999999999996, and others store 72 as 72.0.
func isShortest(b []byte) bool {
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
	return point > 0 && len(b) <= 16 && b[len(b)-1] > '0' && (point == 1 || b[0] != '0')
}

// appendSerial appends a date or a time, to the millisecond. It has what its
// style shows, and also any part that is stored but not shown.
func (b *workbook) appendSerial(dst []byte, serial float64, as style) (_ []byte, flags uint32) {
	if !(math.Abs(serial) <= lastDay+epoch1900+1) {
		return append(dst, outOfRange...), text.Unreadable
	}
	millis := int64(math.Round(serial * millisPerDay))
	if as == asElapsed {
		return appendElapsed(dst, millis), 0
	}
	day, clock := millis/millisPerDay, millis%millisPerDay
	switch {
	case millis < 0: // Producers disagree on what that means.
		return append(dst, outOfRange...), text.Unreadable
	case day == 0 && (as == asTime || !b.from1904 && clock > 0):
		return scalar.AppendTime(dst, scalar.MomentOf(clock, 3)), 0
	case b.from1904:
		day -= epoch1904
	case day == 0:
		return append(dst, dayZero...), text.Unreadable
	case day == leapDay:
		return append(dst, dayLeap...), text.Unreadable
	case day < leapDay:
		day -= epoch1900 - 1
	default:
		day -= epoch1900
	}
	if day > lastDay {
		return append(dst, outOfRange...), text.Unreadable
	}
	if as == asDate && clock == 0 {
		return scalar.AppendDate(dst, day), 0
	}
	m := scalar.MomentOf(day*millisPerDay+clock, 3)
	m.Zoned = as == asInstant
	return scalar.AppendTimestamp(dst, m), 0
}

// appendElapsed appends a duration as a time of day with any number of hours.
func appendElapsed(dst []byte, millis int64) []byte {
	const millisPerHour = millisPerDay / 24
	if millis < 0 {
		dst, millis = append(dst, '-'), -millis
	}
	rest := scalar.AppendTime(nil, scalar.MomentOf(millis%millisPerHour, 3))
	return fmt.Appendf(dst, "%02d%s", millis/millisPerHour, rest[len("00"):])
}
