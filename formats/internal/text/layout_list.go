package text

import (
	"strings"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/text/scalar"
)

// newLayout returns the layout of a date_format option, which is one format or a list of them.
func newLayout(option string) (*layout, error) {
	var choices []*layout
	for _, format := range formats.SplitDateFormats(option) {
		l, err := newSingleLayout(format)
		if err != nil {
			return nil, err
		}
		choices = append(choices, l)
	}
	first := choices[0]
	if len(choices) == 1 {
		return first, nil
	}
	return &layout{format: option, steps: first.steps, hasClock: first.hasClock, choices: choices}, nil
}

// parseAny reads b with every format of a list. If two of them give different values,
// it returns the first value, and those two formats as conflict.
func (l *layout) parseAny(b []byte) (m scalar.Moment, hasClock, ok bool, conflict []string) {
	var matched string
	for _, choice := range l.choices {
		switch value, valueHasClock, fits := choice.parse(b); {
		case !fits:
		case !ok:
			m, hasClock, ok, matched = value, valueHasClock, true, choice.format
		case value != m:
			return m, hasClock, true, []string{matched, choice.format}
		}
	}
	return m, hasClock, ok, nil
}

// conflictOver names two formats of a list that read b as different values, or returns "".
func (l *layout) conflictOver(b []byte) string {
	if l == nil {
		return ""
	}
	_, _, _, conflict := l.parseAny(b)
	return strings.Join(conflict, " and ")
}
