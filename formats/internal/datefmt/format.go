package datefmt

import (
	"time"
	_ "time/tzdata" // Time zones must work on a machine that has no zone database.

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/scalar"
)

// SecondsPerDay is the length of a day. Leap seconds are not represented.
const SecondsPerDay = 86400

// A Format says how the dates and times of one column are written.
// The zero Format is ISO 8601 in UTC.
type Format struct {
	Layout *Layout        // tried before ISO 8601; may be nil
	Zone   *time.Location // of a timestamp that has no offset; nil for UTC

	// Inferred says that the column's type is a guess, so that a value must have exactly that
	// type. A date then takes no time of day, and a timestamp must have an offset.
	Inferred bool
}

// LoadZone returns the zone that a timezone option names, or nil for UTC.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return nil, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, connector.Errorf(connector.ErrInvalid, "unknown timezone %q: use an IANA name such as Europe/Paris", name)
	}
	return zone, nil
}

// Parse parses text with the layout, or else as ISO 8601, and reports whether it has a time of
// day. It fails if two formats of a list read text as different values.
func (f Format) Parse(text []byte) (m scalar.Timestamp, hasClock, ok bool) {
	switch {
	case f.Layout.IsList():
		if m, hasClock, ok, conflict := f.Layout.parseAlternatives(text); ok {
			return m, hasClock, conflict == nil
		}
	case f.Layout != nil:
		if m, hasClock, ok = f.Layout.Parse(text); ok {
			return m, hasClock, true
		}
	}
	return parseISO(text)
}

// ParseDate parses a date, as days since 1970-01-01. Unless the type is inferred, it also
// accepts a time of midnight, which spreadsheets add to dates.
func (f Format) ParseDate(text []byte) (int32, bool) {
	m, hasClock, ok := f.Parse(text)
	isMidnight := m.Seconds%SecondsPerDay == 0 && m.Nanos == 0 && !m.Zoned
	return int32(m.Seconds / SecondsPerDay), ok && isMidnight && (!hasClock || !f.Inferred)
}

// FastDateParser returns the fastest function that parses the typical dates of the column.
// The function may reject text that [Format.ParseDate] accepts.
func (f Format) FastDateParser() func([]byte) (int32, bool) {
	if f.Layout == nil {
		return scalar.ParseDate
	}
	if fixed := f.Layout.FixedDate(); fixed != nil {
		return fixed.parseDate
	}
	return f.ParseDate
}

// TimestampParser returns a function that parses a date and time, in units of 10^-digits
// seconds since 1970. If zoned is true, the values are instants (the type timestamp).
// Otherwise they are local times (the type datetime), and must have no offset.
func (f Format) TimestampParser(zoned bool, digits int) func([]byte) (int64, bool) {
	return func(text []byte) (int64, bool) {
		var m scalar.Timestamp
		var ok bool
		// The first two cases are shortcuts for Parse, and save most cells two calls.
		if f.Layout == nil {
			m, ok = scalar.ParseTimestamp(text)
		} else if m, _, ok = f.Layout.fixed.parse(text); !ok {
			m, _, ok = f.Parse(text)
		}
		if ok && m.Zoned != zoned {
			// Only a declared timestamp may take a missing offset from the zone.
			m.Seconds, ok = f.ToUTC(m.Seconds)
			ok = ok && zoned && !f.Inferred
		}
		ticks, fits := m.Ticks(digits)
		return ticks, ok && fits
	}
}

// ToUTC converts a local time in the zone to an instant, both in seconds since 1970. It fails
// for a time that the zone skips or repeats when its clocks change.
func (f Format) ToUTC(local int64) (instant int64, ok bool) {
	if f.Zone == nil {
		return local, true
	}
	oldOffset, newOffset := f.offsetAt(local-SecondsPerDay), f.offsetAt(local+SecondsPerDay)
	if oldOffset == newOffset {
		return local - oldOffset, true
	}
	existsBeforeChange := f.offsetAt(local-oldOffset) == oldOffset
	existsAfterChange := f.offsetAt(local-newOffset) == newOffset
	if existsBeforeChange {
		return local - oldOffset, !existsAfterChange
	}
	return local - newOffset, existsAfterChange
}

func (f Format) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(f.Zone).Zone()
	return int64(offset)
}

// TimeParser returns a function that parses a time of day, in units of 10^-digits seconds.
// Besides ISO 8601, it accepts forms such as 9:45 and 9:45 PM.
func TimeParser[T int32 | int64](digits int) func([]byte) (T, bool) {
	return func(text []byte) (T, bool) {
		m, ok := scalar.ParseTime(text)
		if !ok {
			m, ok = parseInformalTime(text)
		}
		ticks, fits := m.Ticks(digits)
		return T(ticks), ok && fits
	}
}

func parseInformalTime(text []byte) (scalar.Timestamp, bool) {
	var f fields
	rest, ok := f.readClock(append([]byte{' '}, text...))
	m := scalar.Timestamp{Seconds: int64(f.secondOfDay()), Nanos: int32(f.nanos)}
	return m, ok && len(rest) == 0 && !f.zoned && f.hasValidClock()
}

// FromISO converts a value from ISO 8601 to the layout, which must not be nil. It returns nil
// if the result would not parse as the same value.
func (f Format) FromISO(iso []byte) []byte {
	value, hasClock, _ := parseISO(iso)
	if text := f.Layout.format(value, hasClock, f.Zone); f.parsesAs(text, value) {
		return text
	}
	return nil
}

// FromISOOrKeep is like [Format.FromISO], but keeps a value in ISO 8601 if the layout cannot
// represent it. It returns nil if that text would be misread too.
func (f Format) FromISOOrKeep(iso []byte) []byte {
	if text := f.FromISO(iso); text != nil {
		return text
	}
	if value, _, _ := parseISO(iso); f.parsesAs(iso, value) {
		return iso
	}
	return nil
}

func (f Format) parsesAs(text []byte, want scalar.Timestamp) bool {
	got, _, ok := f.Parse(text)
	if ok && want.Zoned && !got.Zoned {
		got.Seconds, ok = f.ToUTC(got.Seconds)
		got.Zoned = true
	}
	return ok && got == want
}
