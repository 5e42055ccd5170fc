package csv

import "github.com/berthdata/berth/formats/internal/text"

// plainRecord fills row from the next record if that is the usual kind: with as
// many fields, quotes only around whole ones, and an ordinary line end. Otherwise
// it leaves the record to the method record.
func (l *lexer) plainRecord(row []text.Cell) bool {
	if len(l.marks) <= len(row) || l.spaced {
		return false
	}
	src, marks, start, separator := l.text, l.marks[:len(row)], l.next, l.separator
	for i, at := range marks {
		row[i] = text.Cell{Start: start, Size: at - start}
		if c := src[at]; c == separator {
			start = at + 1
		} else if c == l.quote && c != 0 {
			return l.quotedRecord(row[i:], l.marks[i:], start)
		} else {
			return i+1 == len(row) && l.endLine(l.marks[i:])
		}
	}
	return false
}

// quotedRecord goes on with plainRecord, from the first field that has a quote.
// A field is bare, or has no mark within its quotes, or needs quotedField. Each
// way leaves at on the mark that follows it, marks[k].
func (l *lexer) quotedRecord(row []text.Cell, marks []uint32, start uint32) bool {
	src, quote, k := l.text, l.quote, 0
	for i := 0; i < len(row) && k+3 < len(marks); i, k = i+1, k+1 {
		at := marks[k]
		if at != start || src[at] != quote {
			row[i] = text.Cell{Start: start, Size: at - start}
		} else if end := marks[k+1]; src[end] == quote && src[end+1] == l.separator && l.escape == quote {
			row[i], k, at = text.Cell{Start: at + 1, Size: end - at - 1 | text.Quoted}, k+2, end+1
		} else if row[i], k = l.quotedField(marks, k); k+2 < len(marks) && marks[k+1] == marks[k]+1 {
			k, at = k+1, marks[k+1]
		} else {
			return false
		}
		if start = at + 1; src[at] != l.separator {
			return i+1 == len(row) && l.endLine(marks[k:])
		}
	}
	return false
}

// endLine moves past the first of at least two marks, if it starts a line end.
func (l *lexer) endLine(marks []uint32) bool {
	if l.text[marks[0]] == '\r' && marks[1] == marks[0]+1 {
		marks = marks[1:]
	}
	if l.text[marks[0]] != '\n' {
		return false
	}
	l.marks, l.next = marks[1:], marks[0]+1
	return true
}
