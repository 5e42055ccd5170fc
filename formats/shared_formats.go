package formats

import (
	"regexp"
	"strings"

	"github.com/berthdata/berth/connector"
)

// SharesDecimalComma reports whether new fractions in a text file are written with a comma. They are if that
// is the file's default, or if some column has decimal commas and none has decimal points.
func (l *Layout) SharesDecimalComma() bool {
	hasMark := map[string]bool{}
	for column, mark := range l.Options.DecimalMark {
		if column != "*" {
			hasMark[mark] = true
		}
	}
	for _, evidence := range l.Evidence {
		hasMark[evidence.DecimalMark] = true
	}
	return l.Options.DecimalMark["*"] == "," || hasMark[","] && !hasMark["."]
}

// SharedDateFormat returns the date format for a new column of a text file. That is the format of the file's
// columns of the same kind, if they all have the same one. If the file has no such column, it is the format of
// its other columns with dates, if they all have the same one and it has no time of day.
// The result is "" for ISO 8601, and for a kind that has no date.
func (l *Layout) SharedDateFormat(kind connector.Kind) string {
	if !hasDate(kind) {
		return ""
	}
	if format, found := l.commonDateFormat(func(other connector.Kind) bool { return other == kind }); found {
		return format
	}
	format, _ := l.commonDateFormat(hasDate)
	if hourDirective.MatchString(strings.ReplaceAll(format, "%%", "")) {
		return ""
	}
	return format
}

// hourDirective matches the strftime directives that give a format a time of day.
var hourDirective = regexp.MustCompile(`%-?[HIRT]`)

func hasDate(kind connector.Kind) bool {
	return kind == connector.KindDate || kind == connector.KindDatetime || kind == connector.KindTimestamp
}

// commonDateFormat returns the date format of the columns of some kinds, or "" if they disagree.
// found is false if there is no such column.
func (l *Layout) commonDateFormat(includes func(connector.Kind) bool) (common string, found bool) {
	for _, field := range l.Schema.Fields() {
		if typ, err := connector.TypeOf(field.Type); err != nil || !includes(typ.Kind()) {
			continue
		}
		format := l.Options.DateFormat.For(field.Name)
		if found && format != common {
			return "", true
		}
		common, found = format, true
	}
	return common, found
}
