package datefmt

import (
	"encoding/binary"
	"regexp"
	"strings"

	"github.com/berthdata/berth/internal/text/scalar"
)

// A Fixed is the fast form of a numeric layout such as %d.%m.%Y. It accepts only dates that
// are padded to ten characters, so that every digit is at a known offset.
//
// The exported fields are read by the assembly in package simd.
type Fixed struct {
	// Pattern is the date with a 0 for each digit, such as "00.00.0000".
	Pattern [10]byte
	// tolerance is added to each byte after an XOR with Pattern. The sum is below 0x80 only
	// if the byte is a digit where a digit belongs, or exactly the right separator.
	tolerance [10]byte
	// Shuffles has a VPSHUFB control for each of the two 8-byte words that hold the date.
	// The OR of the two shuffled words has the digits in the order YYYYMMDD.
	Shuffles [2][16]byte

	day, month, year int  // the offset of each
	hasClock         bool // the layout ends in " %H:%M:%S"
}

var fixedFormat = regexp.MustCompile(`^%[dmY][-./]%[dmY][-./]%[dmY]( %H:%M:%S)?$`)

// ISODate is the fixed-width form of an ISO 8601 date.
var ISODate = newFixed("%Y-%m-%d")

// newFixed returns the fixed-width form of a format, or nil if it has none.
func newFixed(format string) *Fixed {
	if !fixedFormat.MatchString(format) {
		return nil
	}
	date, hasClock := strings.CutSuffix(format, " %H:%M:%S")
	date = strings.Replace(date, "%Y", "%YYY", 1) // Now each directive is as long as its digits.
	f := &Fixed{day: strings.Index(date, "%d"), month: strings.Index(date, "%m"), year: strings.Index(date, "%Y"), hasClock: hasClock}
	if min(f.day, f.month, f.year) < 0 {
		return nil
	}

	for i, c := range []byte(date) {
		if c == '-' || c == '.' || c == '/' {
			f.Pattern[i], f.tolerance[i] = c, 0x7f
		} else {
			f.Pattern[i], f.tolerance[i] = '0', 0x7f-9
		}
	}

	const selectZero = 0x80
	digitOffsets := [8]int{f.year, f.year + 1, f.year + 2, f.year + 3, f.month, f.month + 1, f.day, f.day + 1}
	for i, offset := range digitOffsets {
		word := offset / 8
		for lane := 0; lane < 16; lane += 8 { // One control covers two dates.
			f.Shuffles[word][lane+i] = byte(lane + offset%8)
			f.Shuffles[1-word][lane+i] = selectZero
		}
	}
	return f
}

// parse parses a date that may be followed by a time of day. If it succeeds, the result is the
// same as that of [Layout.interpret]. On a nil receiver it always fails.
func (f *Fixed) parse(text []byte) (m scalar.Timestamp, hasClock, ok bool) {
	if f == nil || len(text) < len(f.Pattern) {
		return m, false, false
	}
	days, ok := f.parseDate(text[:len(f.Pattern)])
	clock := text[len(f.Pattern):]
	hasClock = len(clock) > 0
	if ok && hasClock {
		m, ok = scalar.ParseClock(clock[1:])
		ok = ok && clock[0] == ' '
	}
	m.Seconds += int64(days) * SecondsPerDay
	if f.hasClock {
		ok = ok && len(clock) == len(" 15:04:05") && !m.Zoned
	}
	return m, hasClock, ok
}

// parseDate parses a date alone, as days since 1970-01-01.
func (f *Fixed) parseDate(text []byte) (int32, bool) {
	// Two overlapping words cover the ten bytes.
	if len(text) != len(f.Pattern) || f.mismatches(text, 0)|f.mismatches(text, 2) != 0 {
		return 0, false
	}
	twoDigits := func(at int) int { return int(text[at]&0xf)*10 + int(text[at+1]&0xf) }
	return scalar.Days(100*twoDigits(f.year)+twoDigits(f.year+2), twoDigits(f.month), twoDigits(f.day))
}

// mismatches compares eight bytes of text with the pattern, and returns 0 if they all match.
func (f *Fixed) mismatches(text []byte, at int) uint64 {
	diff := binary.LittleEndian.Uint64(text[at:]) ^ binary.LittleEndian.Uint64(f.Pattern[at:])
	return (diff | (diff + binary.LittleEndian.Uint64(f.tolerance[at:]))) & 0x8080808080808080
}
