package text

import (
	"encoding/binary"
	"regexp"
	"strings"

	"github.com/berthdata/berth/internal/text/scalar"
)

// A fixedDate is a layout such as %d.%m.%Y, as it is mostly filled in: with ten
// characters, each in a known place. That spares following it step by step.
type fixedDate struct {
	pattern          [10]byte    // with a zero for each digit
	spare            [10]byte    // what may be added to a byte's difference from the pattern, below 0x80
	order            [2][16]byte // for vector code: the shuffles of its two words that together give YYYYMMDD
	day, month, year int         // where each starts
	clock            bool        // the layout ends in " %H:%M:%S"
}

var fixedSteps = regexp.MustCompile(`^%[dmY][-./]%[dmY][-./]%[dmY]( %H:%M:%S)?$`)

var isoDate = newFixedDate("%Y-%m-%d")

// newFixedDate returns nil for any other kind of layout.
func newFixedDate(steps string) *fixedDate {
	if !fixedSteps.MatchString(steps) {
		return nil
	}
	date, clock := strings.CutSuffix(steps, " %H:%M:%S")
	date = strings.Replace(date, "%Y", "%YYY", 1) // Now each directive is as long as its digits.
	f := &fixedDate{day: strings.Index(date, "%d"), month: strings.Index(date, "%m"), year: strings.Index(date, "%Y"), clock: clock}
	if min(f.day, f.month, f.year) < 0 {
		return nil
	}
	for i, c := range []byte(date) {
		if f.pattern[i], f.spare[i] = '0', 0x7f-9; c == '-' || c == '.' || c == '/' {
			f.pattern[i], f.spare[i] = c, 0x7f
		}
	}
	for i, at := range [8]int{f.year, f.year + 1, f.year + 2, f.year + 3, f.month, f.month + 1, f.day, f.day + 1} {
		for lane := 0; lane < 16; lane += 8 {
			f.order[at/8][lane+i], f.order[1-at/8][lane+i] = byte(lane+at%8), 0x80
		}
	}
	return f
}

// parse agrees with [layout.follow] on whatever it takes.
func (f *fixedDate) parse(b []byte) (m scalar.Moment, hasClock, ok bool) {
	if f == nil || len(b) < len(f.pattern) {
		return m, false, false
	}
	days, ok := f.days(b[:len(f.pattern)])
	rest := b[len(f.pattern):]
	if hasClock = len(rest) > 0; ok && hasClock {
		m, ok = scalar.ParseClock(rest[1:])
		ok = ok && rest[0] == ' '
	}
	m.Seconds += int64(days) * secondsPerDay
	return m, hasClock, ok && (!f.clock || len(rest) == len(" 15:04:05") && !m.Zoned)
}

// days reads a date alone.
func (f *fixedDate) days(b []byte) (int32, bool) {
	if len(b) != len(f.pattern) || f.misfits(b, 0)|f.misfits(b, 2) != 0 {
		return 0, false
	}
	pair := func(at int) int { return int(b[at]&0xf)*10 + int(b[at+1]&0xf) }
	return scalar.Days(100*pair(f.year)+pair(f.year+2), pair(f.month), pair(f.day))
}

// misfits compares the eight bytes from at on with the pattern.
func (f *fixedDate) misfits(b []byte, at int) uint64 {
	w := binary.LittleEndian.Uint64(b[at:]) ^ binary.LittleEndian.Uint64(f.pattern[at:])
	return (w | (w + binary.LittleEndian.Uint64(f.spare[at:]))) & 0x8080808080808080
}
