package text

import (
	"time"
	_ "time/tzdata" // A zone must be known on a machine without the database.

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/scalar"
)

const secondsPerDay = 86400

// A calendar is how a column spells its dates and times.
type calendar struct {
	layout   *layout        // tried before ISO 8601
	zone     *time.Location // of an instant without an offset; nil for UTC
	inferred bool           // the type is a guess, so nothing may be assumed to fit it
}

func lookUpZone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return nil, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, connector.Errorf(connector.ErrInvalid, "unknown timezone %q: use an IANA name such as Europe/Paris", name)
	}
	return zone, nil
}

// parse reads b by the layout, or else as ISO 8601, which has only one meaning.
// It refuses a cell that two formats of a list read as different values.
func (c calendar) parse(b []byte) (m scalar.Moment, hasClock, ok bool) {
	if c.layout != nil && c.layout.choices != nil {
		if m, hasClock, ok, conflict := c.layout.parseAny(b); ok {
			return m, hasClock, conflict == nil
		}
	} else if m, hasClock, ok = c.layout.parse(b); ok || c.layout == nil {
		return m, hasClock, ok
	}
	return (*layout)(nil).parse(b)
}

// date takes a time of midnight too, which spreadsheets add to dates.
func (c calendar) date(b []byte) (int32, bool) {
	m, hasClock, ok := c.parse(b)
	midnight := m.Seconds%secondsPerDay == 0 && m.Nanos == 0 && !m.Zoned
	return int32(m.Seconds / secondsPerDay), ok && midnight && (!hasClock || !c.inferred)
}

// usualDate returns the quickest parser of the usual dates. It may refuse what date takes.
func (c calendar) usualDate() func([]byte) (int32, bool) {
	switch l := c.layout; {
	case l == nil:
		return scalar.ParseDate
	case l.fixed != nil && !l.hasClock:
		return l.fixed.days
	}
	return c.date
}

// ticks returns the parser of timestamps, or of datetimes, with digits of a second.
func (c calendar) ticks(instant bool, digits int) func([]byte) (int64, bool) {
	return func(b []byte) (int64, bool) {
		var m scalar.Moment
		var ok bool
		if c.layout == nil {
			m, ok = scalar.ParseTimestamp(b)
		} else if m, _, ok = c.layout.fixed.parse(b); !ok { // This spares most cells two calls.
			m, _, ok = c.parse(b)
		}
		if ok && m.Zoned != instant {
			m.Seconds, ok = c.place(m.Seconds)
			ok = ok && instant && !c.inferred
		}
		ticks, fits := m.Ticks(digits)
		return ticks, ok && fits
	}
}

// place returns the instant at which clocks in the zone show local, unless they
// skip that time or show it twice.
func (c calendar) place(local int64) (int64, bool) {
	if c.zone == nil {
		return local, true
	}
	before, after := c.offsetAt(local-secondsPerDay), c.offsetAt(local+secondsPerDay)
	if before == after {
		return local - before, true
	}
	early, late := c.offsetAt(local-before) == before, c.offsetAt(local-after) == after
	if early {
		return local - before, !late
	}
	return local - after, late
}

func (c calendar) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(c.zone).Zone()
	return int64(offset)
}

func timeOfDay[T int32 | int64](digits int) func([]byte) (T, bool) {
	return func(b []byte) (T, bool) {
		m, ok := scalar.ParseTime(b)
		if !ok {
			var p parts // Perhaps 9:45, or 9:45 PM.
			rest, found := p.readClock(append([]byte{' '}, b...))
			m = scalar.Moment{Seconds: int64(p.hour*3600 + p.minute*60 + p.second), Nanos: int32(p.nanos)}
			ok = found && len(rest) == 0 && !p.zoned && p.hour < 24 && p.minute < 60 && p.second < 60
		}
		ticks, fits := m.Ticks(digits)
		return T(ticks), ok && fits
	}
}
