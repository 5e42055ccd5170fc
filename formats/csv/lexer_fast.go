package csv

import "github.com/berthdata/berth/formats/internal/raw"

// tryRegularRecord is the fast path of appendRecord. A regular record has exactly len(row) fields,
// has quotes only around whole fields, and ends in LF or CRLF. If the next record is regular, it
// fills row and moves past the record. Otherwise it returns false, and leaves row undefined.
func (l *lexer) tryRegularRecord(row []raw.Cell) bool {
	if len(l.marks) <= len(row) || l.spaced {
		return false
	}
	src, marks, start, separator := l.text, l.marks[:len(row)], l.next, l.separator
	for i, at := range marks {
		row[i] = raw.Cell{Start: start, Size: at - start}
		switch c := src[at]; {
		case c == separator:
			start = at + 1
		case c == l.quote && c != 0:
			return l.tryQuotedFields(row[i:], l.marks[i:], start)
		default:
			return i+1 == len(row) && l.tryLineEnd(l.marks[i:])
		}
	}
	return false
}

// tryQuotedFields continues tryRegularRecord from the first field that has a quote.
func (l *lexer) tryQuotedFields(row []raw.Cell, marks []uint32, start uint32) bool {
	src, quote := l.text, l.quote
	for i, k := 0, 0; i < len(row) && k+3 < len(marks); i, k = i+1, k+1 {
		// Each branch reads one field. It leaves at equal to marks[k], the mark after the field.
		at := marks[k]
		if at != start || src[at] != quote {
			// The field is not quoted.
			row[i] = raw.Cell{Start: start, Size: at - start}
		} else if closing := marks[k+1]; src[closing] == quote && src[closing+1] == l.separator && l.escape == quote {
			// It has no mark between its quotes.
			row[i] = raw.Cell{Start: at + 1, Size: (closing - at - 1) | raw.Quoted}
			k, at = k+2, closing+1
		} else {
			row[i], k = l.quotedField(marks, k)
			if k+2 >= len(marks) || marks[k+1] != marks[k]+1 { // A mark must directly follow the closing quote.
				return false
			}
			k++
			at = marks[k]
		}

		if src[at] != l.separator {
			return i+1 == len(row) && l.tryLineEnd(marks[k:])
		}
		start = at + 1
	}
	return false
}

// tryLineEnd moves past the LF or CRLF at the first of marks, of which there must be at least two.
// It returns false if there is no such line end.
func (l *lexer) tryLineEnd(marks []uint32) bool {
	if l.text[marks[0]] == '\r' && marks[1] == marks[0]+1 {
		marks = marks[1:]
	}
	if l.text[marks[0]] != '\n' {
		return false
	}
	l.marks, l.next = marks[1:], marks[0]+1
	return true
}
