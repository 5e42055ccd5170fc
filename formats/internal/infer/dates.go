package infer

import (
	"math/bits"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/internal/text/scalar"
)

// dateStats describes the dates and times of a column.
type dateStats struct {
	given         *datefmt.Layout // from the option date_format, or nil
	ruledOut      uint32          // a bit for each of datefmt.CommonLayouts that some date does not fit
	nonISOExample string          // the first date that is not in ISO 8601

	hasClock     bool // some date has a time of day
	hasZoned     bool // some value has an offset
	hasUnzoned   bool // some value has none
	hasNanos     bool // some value has more than six digits of a second
	exceedsNanos bool // some value is outside the years that an int64 of nanoseconds covers
}

// addDate reports whether value is a date in ISO 8601 or in a layout that fits all earlier
// dates, and if so records it.
func (s *dateStats) addDate(value []byte) bool {
	const shortest = len("1/1/24")
	if len(value) < shortest && s.given == nil {
		return false
	}
	m, hasClock, ok := datefmt.Format{Layout: s.given}.Parse(value)
	switch {
	case ok:
	case s.given == nil:
		m, hasClock, ok = s.matchCommonLayouts(value)
	case s.given.IsList():
		// A cell on which the formats of a list disagree still counts as a date. The read then
		// fails at that cell, and the column does not silently become text.
		m, hasClock, ok = s.given.Parse(value)
	}
	if !ok {
		return false
	}

	_, fitsNanos := m.Ticks(9)
	s.hasClock = s.hasClock || hasClock
	s.hasZoned = s.hasZoned || m.Zoned
	s.hasUnzoned = s.hasUnzoned || !m.Zoned
	s.hasNanos = s.hasNanos || needsNanos(m)
	s.exceedsNanos = s.exceedsNanos || !fitsNanos
	return true
}

func needsNanos(m scalar.Timestamp) bool { return m.Nanos%1000 != 0 }

// matchCommonLayouts parses value with each layout that is still possible. If any of them fits,
// it rules out the others.
func (s *dateStats) matchCommonLayouts(value []byte) (m scalar.Timestamp, hasClock, ok bool) {
	// Two quick checks keep text and times of day from being tried against every layout.
	// A date ends in a digit, or in AM, PM, Z, UTC or GMT.
	if last := value[len(value)-1]; last-'0' > 9 && !strings.ContainsRune("MmZCT", rune(last)) {
		return m, false, false
	}
	if value[len("12")] == ':' {
		return m, false, false
	}

	ruledOut := s.ruledOut
	for i, layout := range datefmt.CommonLayouts() {
		if ruledOut&(1<<i) != 0 {
			continue
		}
		if parsed, parsedClock, fits := layout.Parse(value); fits {
			m, hasClock, ok = parsed, parsedClock, true
		} else {
			ruledOut |= 1 << i
		}
	}
	if ok {
		s.ruledOut = ruledOut
		if s.nonISOExample == "" {
			s.nonISOExample = string(value)
		}
	}
	return m, hasClock, ok
}

// addTime reports whether value is a time of day, and records its precision. Unless the column
// is declared as a time, the value needs seconds, because 12:30 may be a duration or a score.
func (s *dateStats) addTime(value []byte, declared bool) bool {
	m, ok := scalar.ParseTime(value)
	s.hasNanos = s.hasNanos || ok && needsNanos(m)
	return ok && (declared || len(value) >= len("12:30:00"))
}

// layout returns the one layout that fits the dates, which is nil for ISO 8601. If the dates
// are ambiguous, it says why.
func (s *dateStats) layout() (layout *datefmt.Layout, ambiguity string) {
	if s.nonISOExample == "" {
		return s.given, ""
	}
	common := datefmt.CommonLayouts()
	layout = common[bits.TrailingZeros32(^s.ruledOut)]
	if strings.Contains(layout.Option(), "%y") {
		return nil, "has a year of two digits"
	}
	if possible := len(common) - bits.OnesCount32(s.ruledOut); possible > 1 {
		return nil, "could have the day or the month first"
	}
	return layout, ""
}

// secondDigits returns the number of digits of a second that the column's type needs.
func (s *dateStats) secondDigits() int {
	if s.hasNanos {
		return 9
	}
	return 6
}

// inferType returns the type that holds all the dates, or says why none does.
func (s *dateStats) inferType() (typ connector.Type, issue string) {
	switch {
	case s.hasZoned && s.hasUnzoned:
		return typ, "is among times with and without an offset; declare it a timestamp and set timezone"
	case s.hasNanos && s.exceedsNanos:
		return typ, "is among times that need nanoseconds, although some are outside the years 1678 to 2261 that nanoseconds cover"
	case s.hasZoned:
		return connector.Timestamp, ""
	case s.hasClock:
		return connector.Datetime, ""
	}
	return connector.Date, ""
}
