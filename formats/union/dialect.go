package union

import (
	"maps"

	"github.com/berthdata/berth/formats"
)

// A dialect groups the text members that have the same separator, and so were probably written by
// the same program. Some of them may prove a column's decimal mark or date format, as 25/03/2024
// proves that the day comes first. If all those agree, every member of the dialect is read that
// way. If they disagree, each member has to prove its own.
type dialect struct {
	separator    string
	decimalMarks formats.ByColumn
	dateFormats  formats.ByColumn
}

// disputed stands for the decimal mark or date format of a column on which members disagree.
const disputed = ""

// everyColumn is the key in a [formats.ByColumn] for the columns that it does not name.
const everyColumn = "*"

func newDialect(separator string) dialect {
	return dialect{separator: separator, decimalMarks: formats.ByColumn{}, dateFormats: formats.ByColumn{}}
}

// vote records what one member proves about a column.
func (d dialect) vote(column string, evidence formats.Evidence) {
	if column == everyColumn {
		return // An option for a column of this name would apply to all the others.
	}
	addVote(d.decimalMarks, column, evidence.DecimalMark)
	addVote(d.dateFormats, column, evidence.DateFormat)
}

func addVote(votes formats.ByColumn, column, value string) {
	if value == "" {
		return
	}
	if earlier, voted := votes[column]; voted && earlier != value {
		value = disputed
	}
	votes[column] = value
}

// dropDisputed ends the voting. Only what the members agree on is left.
func (d dialect) dropDisputed() {
	isDisputed := func(_, value string) bool { return value == disputed }
	maps.DeleteFunc(d.decimalMarks, isDisputed)
	maps.DeleteFunc(d.dateFormats, isDisputed)
}

func (d dialect) hasAgreement() bool { return len(d.decimalMarks) > 0 || len(d.dateFormats) > 0 }

// complete adds the dialect's decimal marks and date formats to options. The user's own settings win.
func (d dialect) complete(options formats.Options) formats.Options {
	options.DecimalMark = withDefaults(options.DecimalMark, d.decimalMarks)
	options.DateFormat = withDefaults(options.DateFormat, d.dateFormats)
	return options
}

func withDefaults(given, defaults formats.ByColumn) formats.ByColumn {
	if len(defaults) == 0 || given[everyColumn] != "" {
		return given
	}
	merged := maps.Clone(defaults)
	maps.Copy(merged, given)
	return merged
}
