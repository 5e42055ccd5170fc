package text

import (
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A layout is a strftime format of a date. If it has no time of day, one may
// follow the date. The nil layout is ISO 8601.
type layout struct {
	format   string
	steps    string // the format with its shorthands written out
	hasClock bool
	fixed    *fixedDate // may be nil

	// choices are the layouts of a list of formats, and nil for a single format. A list
	// has the steps of its first format, with which it writes, and is never fixed.
	choices []*layout
}

var shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M",
	"%D", "%m/%d/%y", "%-", "%", "%e", "%d", "%h", "%b")

func newSingleLayout(format string) (*layout, error) {
	l := &layout{format: format, steps: shorthands.Replace(format)}
	var seen []byte
	for i := 0; i < len(l.steps); i++ {
		if l.steps[i] != '%' {
			continue
		}
		if i++; i == len(l.steps) || !strings.Contains("YymdbBaAHIMSfpz%", l.steps[i:i+1]) {
			return nil, connector.Errorf(connector.ErrInvalid,
				"date_format %q: the directives are %%Y %%y %%m %%b %%B %%d %%a %%A %%H %%I %%p %%M %%S %%f %%z %%F %%T and %%%%", format)
		}
		seen = append(seen, l.steps[i])
	}
	has := func(verbs string) bool { return strings.ContainsAny(string(seen), verbs) }
	if !has("Yy") || !has("mbB") || has("I") != has("p") {
		return nil, connector.Errorf(connector.ErrInvalid,
			"date_format %q needs a year and a month, as in %%d/%%m/%%Y, and %%I goes with %%p", format)
	}
	l.hasClock, l.fixed = has("HI"), newFixedDate(l.steps)
	return l, nil
}

// parse reads b, and tells whether it has a time of day.
func (l *layout) parse(b []byte) (m scalar.Moment, hasClock, ok bool) {
	if l == nil {
		m, ok = scalar.ParseTimestamp(b)
		return m, ok && len(b) > len("+0000000-01-01"), ok
	}
	if l.choices != nil { // A conflict is left to the calendar, so that the cell still counts as a date.
		m, hasClock, ok, _ = l.parseAny(b)
		return m, hasClock, ok
	}
	if m, hasClock, ok = l.fixed.parse(b); ok {
		return m, hasClock, true
	}
	return l.follow(b)
}

// follow reads b step by step.
func (l *layout) follow(b []byte) (m scalar.Moment, hasClock, ok bool) {
	p := parts{day: 1}
	if b, ok = p.read(l.steps, b); ok && len(b) > 0 && !l.hasClock {
		b, ok = p.readClock(b)
		hasClock = true
	}
	if !ok || len(b) > 0 || p.hour > 23 || p.minute > 59 || p.second > 59 {
		return m, false, false
	}
	days, ok := scalar.Days(p.year, p.month, p.day)
	seconds := int64(days)*secondsPerDay + int64(p.hour*3600+p.minute*60+p.second-p.offset)
	return scalar.Moment{Seconds: seconds, Nanos: int32(p.nanos), Zoned: p.zoned}, hasClock || l.hasClock, ok
}
