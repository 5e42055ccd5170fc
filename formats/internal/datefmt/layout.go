package datefmt

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A Layout is a strftime format of a date, or a list of such formats. If a format has no
// time of day, it still accepts one after the date. The nil Layout is ISO 8601.
type Layout struct {
	option   string // as the user wrote it
	expanded string // with shorthands such as %F written out
	hasClock bool   // the format has a time of day
	fixed    *Fixed // nil unless the format has a fixed-width form

	// alternatives has a layout for each format of a list, and is nil for a single format.
	// A list writes with its first format, from which it takes expanded and hasClock.
	// It has no fixed-width form.
	alternatives []*Layout
}

// NewLayout compiles the value of a date_format option.
func NewLayout(option string) (*Layout, error) {
	var layouts []*Layout
	for _, format := range formats.SplitDateFormats(option) {
		layout, err := compile(format)
		if err != nil {
			return nil, err
		}
		layouts = append(layouts, layout)
	}
	first := layouts[0]
	if len(layouts) == 1 {
		return first, nil
	}
	return &Layout{option: option, expanded: first.expanded, hasClock: first.hasClock, alternatives: layouts}, nil
}

var shorthands = strings.NewReplacer(
	"%%", "%%", // Listed so that the F of %%F is not expanded.
	"%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y", "%-", "%", "%e", "%d", "%h", "%b",
)

// compile validates a single format.
func compile(format string) (*Layout, error) {
	expanded := shorthands.Replace(format)
	var directives []byte
	for i := 0; i < len(expanded); i++ {
		if expanded[i] != '%' {
			continue
		}
		i++
		if i == len(expanded) || !strings.Contains("YymdbBaAHIMSfpz%", expanded[i:i+1]) {
			return nil, connector.Errorf(connector.ErrInvalid,
				"date_format %q has an unknown directive: the directives are %%Y %%y %%m %%b %%B %%d %%a %%A %%H %%I %%p %%M %%S %%f %%z %%F %%T and %%%%", format)
		}
		directives = append(directives, expanded[i])
	}
	hasAny := func(letters string) bool { return bytes.ContainsAny(directives, letters) }
	if !hasAny("Yy") || !hasAny("mbB") || hasAny("I") != hasAny("p") {
		return nil, connector.Errorf(connector.ErrInvalid,
			"date_format %q needs a year and a month, as in %%d/%%m/%%Y, and must have both or neither of %%I and %%p", format)
	}
	return &Layout{option: format, expanded: expanded, hasClock: hasAny("HI"), fixed: newFixed(expanded)}, nil
}

// CommonLayouts returns the layouts that type inference tries on dates that are not in ISO 8601.
// There are at most 32. Those with a two-digit year are never chosen: they are here so that a
// note can say why such a column is read as text.
var CommonLayouts = sync.OnceValue(func() []*Layout {
	common := []string{"%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y", "%d-%b-%y", "%d %b %y"}
	for _, order := range []string{"%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"} {
		for _, separator := range []string{"/", ".", "-"} {
			common = append(common, strings.ReplaceAll(order, "/", separator))
		}
	}
	layouts := make([]*Layout, len(common))
	for i, format := range common {
		layouts[i] = &Layout{option: format, expanded: format, fixed: newFixed(format)}
	}
	return layouts
})

// Option returns the layout as a value of the date_format option. For ISO 8601 that is "".
func (l *Layout) Option() string {
	if l == nil {
		return ""
	}
	return l.option
}

// IsList reports whether the layout has more than one format.
func (l *Layout) IsList() bool { return l != nil && l.alternatives != nil }

// FixedDate returns the fixed-width form of the layout, or nil if the layout has no such form
// or includes a time of day.
func (l *Layout) FixedDate() *Fixed {
	switch {
	case l == nil:
		return ISODate
	case l.hasClock:
		return nil
	}
	return l.fixed
}

// Parse parses text, and reports whether it has a time of day. If the formats of a list
// read text as different values, Parse returns the first. [Format.Parse] rejects such text.
func (l *Layout) Parse(text []byte) (m scalar.Timestamp, hasClock, ok bool) {
	if l == nil {
		return parseISO(text)
	}
	if l.alternatives != nil {
		m, hasClock, ok, _ = l.parseAlternatives(text)
		return m, hasClock, ok
	}
	if m, hasClock, ok = l.fixed.parse(text); ok {
		return m, hasClock, true
	}
	return l.interpret(text)
}

func parseISO(text []byte) (m scalar.Timestamp, hasClock, ok bool) {
	const longestDate = len("+0000000-01-01")
	m, ok = scalar.ParseTimestamp(text)
	return m, ok && len(text) > longestDate, ok
}

// interpret parses text one directive at a time.
func (l *Layout) interpret(text []byte) (m scalar.Timestamp, hasClock, ok bool) {
	f := fields{day: 1}
	rest, ok := f.read(l.expanded, text)
	if ok && len(rest) > 0 && !l.hasClock {
		rest, ok = f.readClock(rest)
		hasClock = true
	}
	if !ok || len(rest) > 0 || !f.hasValidClock() {
		return m, false, false
	}
	days, ok := scalar.Days(f.year, f.month, f.day)
	seconds := int64(days)*SecondsPerDay + int64(f.secondOfDay()-f.offset)
	return scalar.Timestamp{Seconds: seconds, Nanos: int32(f.nanos), Zoned: f.zoned}, hasClock || l.hasClock, ok
}

// parseAlternatives parses text with every format of a list, and returns the first value.
// If a later format gives a different value, it also returns the two formats as conflict.
func (l *Layout) parseAlternatives(text []byte) (m scalar.Timestamp, hasClock, ok bool, conflict []string) {
	var firstMatch string
	for _, alternative := range l.alternatives {
		value, valueHasClock, matches := alternative.Parse(text)
		switch {
		case !matches:
		case !ok:
			m, hasClock, ok = value, valueHasClock, true
			firstMatch = alternative.option
		case value != m:
			return m, hasClock, true, []string{firstMatch, alternative.option}
		}
	}
	return m, hasClock, ok, nil
}

// Conflict returns two formats of a list that read text as different values, or nil.
func (l *Layout) Conflict(text []byte) []string {
	if l == nil {
		return nil
	}
	_, _, _, conflict := l.parseAlternatives(text)
	return conflict
}

// goLayouts maps each directive to its equivalent in package time.
var goLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'b': "Jan", 'B': "January", 'd': "02", 'a': "Mon", 'A': "Monday",
	'H': "15", 'I': "03", 'p': "PM", 'M': "04", 'S': "05", 'z': "-0700", '%': "%",
}

// format formats m. An instant is shown as the local time in zone, which is nil for UTC.
// If withClock is true and the layout has no time of day, one is added after the date.
func (l *Layout) format(m scalar.Timestamp, withClock bool, zone *time.Location) (text []byte) {
	t := time.Unix(m.Seconds, int64(m.Nanos)).UTC()
	if m.Zoned {
		t = t.In(cmp.Or(zone, time.UTC))
	}
	format := l.expanded
	if withClock && !l.hasClock {
		format += " %H:%M:%S"
		if m.Nanos != 0 {
			format += ".%f"
		}
		if m.Zoned {
			format += "%z"
		}
	}
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			text = append(text, format[i])
			continue
		}
		i++
		if format[i] == 'f' {
			text = fmt.Appendf(text, "%06d", m.Nanos/1000)
		} else {
			text = t.AppendFormat(text, goLayouts[format[i]])
		}
	}
	return text
}
