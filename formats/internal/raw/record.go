package raw

// A Record is a line of a file or a row of a spreadsheet, with its values as strings.
// Unlike a row of a [Block], it may have any number of fields.
type Record struct {
	Line   int
	Values []string // unescaped, and trimmed unless they were quoted
	Cells  []Cell   // tells which values are [Quoted]; may be nil
	Broken bool     // its quotes are malformed
	Spaced bool     // a space follows each separator, as in prose
	Filled int      // the number of values that are not empty
	Extent int      // the number of values up to and including the last one that is not empty
}

// NewRecord returns a record with Filled and Extent computed from values.
func NewRecord(line int, values []string) Record {
	r := Record{Line: line, Values: values}
	for i, value := range values {
		if value != "" {
			r.Filled++
			r.Extent = i + 1
		}
	}
	return r
}

// Blank reports whether the record is well formed and has only empty values.
func (r Record) Blank() bool { return r.Filled == 0 && !r.Broken }

// Value returns the value of a field, or "" if the record has no such field.
func (r Record) Value(field int) string {
	if field >= len(r.Values) {
		return ""
	}
	return r.Values[field]
}

// FirstValue returns the first value that is not empty, or "" if there is none.
func (r Record) FirstValue() string {
	for _, value := range r.Values {
		if value != "" {
			return value
		}
	}
	return ""
}

// IsQuoted reports whether the value of a field was enclosed in quotes.
func (r Record) IsQuoted(field int) bool { return field < len(r.Cells) && r.Cells[field].IsQuoted() }
