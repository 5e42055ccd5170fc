package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
)

// A Record is a line of a file or a row of a sheet, as the search for a table sees it.
type Record struct {
	Line   int
	Values []string // unescaped, and trimmed unless they were quoted
	Cells  []Cell   // tells which values are [Quoted]; it may be nil
	Broken bool     // its quotes are wrong
	Spaced bool     // a space follows each separator, as in prose
	Filled int      // how many values are not empty
	Extent int      // the values from this index on are all empty

	afterGap  bool // a blank line separates it from the record above
	isSummary bool // the rows above show that it is a row of totals, whatever its label
}

// NewRecord returns a record with its values counted.
func NewRecord(line int, values []string) Record {
	r := Record{Line: line, Values: values}
	for i, value := range values {
		if value != "" {
			r.Filled, r.Extent = r.Filled+1, i+1
		}
	}
	return r
}

// Blank reports whether r has nothing in it.
func (r Record) Blank() bool { return r.Filled == 0 && !r.Broken }

// HasCommentMark reports whether r starts as a comment does. It may still be a
// header or a row, such as "#id,name" or "#1,Ann".
func (r Record) HasCommentMark() bool {
	first := r.value(0)
	return strings.HasPrefix(first, "#") && !isNullMarker(first) && !isColor(first) || strings.HasPrefix(first, "//") || strings.HasPrefix(first, "-- ")
}

// isProseComment reports whether r is a comment by its own text, whatever surrounds it.
func (r Record) isProseComment() bool {
	if !r.HasCommentMark() {
		return false
	}
	if r.Filled > 1 {
		return r.Spaced || strings.Contains(r.Values[0], ": ")
	}
	afterMark, _ := utf8.DecodeRuneInString(strings.TrimPrefix(r.Values[0][1:], "/"))
	return strings.Contains(r.Values[0], " ") || !unicode.IsLetter(afterMark) && !unicode.IsDigit(afterMark)
}

// isLabelled reports whether r is a detail such as "Exported:,2024-04-01".
func (r Record) isLabelled() bool {
	label := r.firstValue()
	return strings.HasSuffix(label, ":") || r.Filled > 1 && strings.Contains(label, ": ")
}

// hasOnlyNames reports whether r has no number and no date.
func (r Record) hasOnlyNames() bool { return !r.Broken && !slices.ContainsFunc(r.Values, IsValue) }

// value returns the value of a field, or "" if r has no such field.
func (r Record) value(field int) string {
	if field >= len(r.Values) {
		return ""
	}
	return r.Values[field]
}

// firstValue returns the first value that is not empty.
func (r Record) firstValue() string {
	for _, value := range r.Values {
		if value != "" {
			return value
		}
	}
	return ""
}

func (r Record) isQuoted(field int) bool {
	return field < len(r.Cells) && r.Cells[field].Size&Quoted != 0
}

// HasNames reports whether r has every declared name.
func (r Record) HasNames(declared connector.Columns) bool {
	if r.Filled < len(declared) {
		return false
	}
	if slices.EqualFunc(r.Values[:len(declared)], declared, func(name string, c connector.Column) bool { return name == c.Name }) {
		return true
	}
	found := make(map[string]bool, len(r.Values))
	for _, value := range r.Values {
		found[Loose(value)] = true
	}
	return !slices.ContainsFunc(declared, func(c connector.Column) bool { return !found[Loose(c.Name)] })
}

// withoutBlanks returns the records that are not blank, each marked with whether
// a blank one came between it and the record above.
func withoutBlanks(records []Record) []Record {
	filled := make([]Record, 0, len(records))
	for i, r := range records {
		if !r.Blank() {
			r.afterGap = len(filled) > 0 && records[i-1].Blank()
			filled = append(filled, r)
		}
	}
	return filled
}

// A HeadCounter tells when enough of a file has been read to find its table.
type HeadCounter struct{ rows, comments int }

// HeadRecords is how many records are looked at to find the table, not counting
// blank lines and up to maxHeadComments comments.
const HeadRecords = 100

const maxHeadComments = 10_000

// Add counts a record that is not blank.
func (h *HeadCounter) Add(r Record) {
	if r.HasCommentMark() && h.comments < maxHeadComments {
		h.comments++
	} else {
		h.rows++
	}
}

// Rows returns how many records count towards [HeadRecords].
func (h *HeadCounter) Rows() int { return h.rows }
