package text

import (
	"math/bits"
	"strings"
	"sync"

	"github.com/berthdata/berth/internal/text/scalar"
)

// usualLayouts are the formats that a column's dates are tried against. Those
// with a year of two digits are there to be named in a note, never to be chosen.
var usualLayouts = sync.OnceValue(func() []*layout {
	formats := []string{"%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y", "%d-%b-%y", "%d %b %y"}
	for _, order := range []string{"%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"} {
		for _, between := range []string{"/", ".", "-"} {
			formats = append(formats, strings.ReplaceAll(order, "/", between))
		}
	}
	layouts := make([]*layout, len(formats))
	for i, format := range formats {
		layouts[i] = &layout{format: format, steps: format, fixed: newFixedDate(format)}
	}
	return layouts
})

// A momentProfile follows the dates and times of a column.
type momentProfile struct {
	given    *layout // from date_format
	ruledOut uint32  // a bit for each of usualLayouts
	local    string  // the first date that is not in ISO 8601

	clock, zoned, unzoned bool
	nanos                 bool // one has more than six digits of a second
	beyondNanos           bool // one is outside the years that nanoseconds reach
}

// add takes in value, if it is a date in a layout that all before it had.
func (p *momentProfile) add(value []byte) bool {
	const shortest = len("1/1/24")
	if len(value) < shortest && p.given == nil {
		return false
	}
	m, hasClock, ok := calendar{layout: p.given}.parse(value)
	if !ok && p.given == nil {
		m, hasClock, ok = p.addLocal(value)
	} else if !ok && p.given.choices != nil { // A cell that the formats disagree on must fail, not make the column text.
		m, hasClock, ok = p.given.parse(value)
	}
	if ok {
		_, inRange := m.Ticks(9)
		p.clock, p.beyondNanos, p.nanos = p.clock || hasClock, p.beyondNanos || !inRange, p.nanos || m.Nanos%1000 != 0
		p.zoned, p.unzoned = p.zoned || m.Zoned, p.unzoned || !m.Zoned
	}
	return ok
}

func (p *momentProfile) addLocal(value []byte) (m scalar.Moment, hasClock, ok bool) {
	if last := value[len(value)-1]; last-'0' > 9 && !strings.ContainsRune("MmZCT", rune(last)) {
		return m, false, false
	}
	if value[len("12")] == ':' { // A time of day would fail every layout, again and again.
		return m, false, false
	}
	ruledOut := p.ruledOut
	for i, l := range usualLayouts() {
		if ruledOut>>i&1 != 0 {
			continue
		}
		if found, foundClock, fits := l.parse(value); fits {
			m, hasClock, ok = found, foundClock, true
		} else {
			ruledOut |= 1 << i
		}
	}
	if ok {
		if p.ruledOut = ruledOut; p.local == "" {
			p.local = string(value)
		}
	}
	return m, hasClock, ok
}

// addTime takes in value, if it is a time of day. Undeclared, 12:30 may as well
// be a duration or a score, so it needs its seconds.
func (p *momentProfile) addTime(value []byte, declared bool) bool {
	m, ok := scalar.ParseTime(value)
	p.nanos = p.nanos || ok && m.Nanos%1000 != 0
	return ok && (declared || len(value) >= len("12:30:00"))
}

// layout returns the one layout of the dates, or says why there is none.
func (p *momentProfile) layout() (l *layout, doubt string) {
	if p.local == "" {
		return p.given, ""
	}
	first := bits.TrailingZeros32(^p.ruledOut)
	l = usualLayouts()[first]
	if strings.Contains(l.format, "%y") {
		return nil, "has a year of two digits"
	}
	if bits.OnesCount32(p.ruledOut) < len(usualLayouts())-1 {
		return nil, "could have the day or the month first"
	}
	return l, ""
}

// digits returns how many digits of a second the column needs.
func (p *momentProfile) digits() int {
	if p.nanos {
		return 9
	}
	return 6
}
