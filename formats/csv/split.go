package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/text"
)

// A syntax splits a file whose shape is known.
type syntax struct {
	dialect
	fields    int  // of every record
	named     int  // the fields after these must be empty
	keepEmpty bool // a row of bare separators is a row
	allQuoted bool // "" is NULL
	nulls     []string
}

// mostReserved bounds the room that is made for cells before they are found.
const mostReserved = 1 << 20

// Split finds the rows of b.
func (s syntax) Split(b *text.Block) {
	l := s.lexer(b)
	cells, rows := slices.Grow(b.Cells, min(len(l.marks), mostReserved)), b.Rows // Each cell ends at a mark.
	quoteCheck := s.newQuoteChecker(b)
	for {
		start, first, marksBefore := l.next, len(cells), len(l.marks)
		end := complete
		if cells = slices.Grow(cells, s.fields)[:first+s.fields]; !l.plainRecord(cells[first:]) {
			if cells, end = l.record(cells[:first]); end == unfinished {
				b.Cells, b.Rows, b.End = cells[:first], rows, int(start)
				break
			}
		}
		row, span := cells[first:], text.Span{Start: start, End: l.next}
		ordinary := end == complete && len(row) == s.named && s.named == s.fields &&
			row[0].Len() != 0 && b.Text[row[0].Start] > ' '
		if ordinary || s.admit(b, row, span, end) {
			rows = append(rows, span)
			if marksBefore-len(l.marks) >= quoteCheck.mergedMarks {
				quoteCheck.checkMerged(span)
			}
			if l.strayQuote {
				l.strayQuote = false
				quoteCheck.checkSplit(row, span)
			}
		} else {
			cells = cells[:first]
		}
	}
	if s.unquotedEscapes {
		s.markEscapes(b)
	}
}

// admit takes a closer look at a record, and counts or faults it if it is no row.
func (s syntax) admit(b *text.Block, row []text.Cell, span text.Span, end ending) bool {
	fault := text.Fault{Span: span}
	switch {
	case end == openQuote:
		fault.Kind, fault.Reason = connector.ErrParse, "a quote is opened and never closed; see the options quote and escape"
	case end == strayText:
		fault.Reason = "text follows a closing quote, or a quote is left open; see the options quote and escape"
	case s.isEmpty(b.Text, row) && (len(row) != s.fields || !s.keepEmpty && !s.escapesOnly() && s.fields > 1):
		b.Skipped++
		return false
	case s.isEndMarker(b.Text, row):
		return false
	case len(row) != s.fields:
		fault.Reason = fmt.Sprintf("the table has %d fields and this row has %d, with %q as the separator", s.fields, len(row), s.separator)
		fault.Reason += s.explainWidth(b.Text, row, span)
	case !s.isEmpty(b.Text, row[s.named:]):
		fault.Reason = "the row has a value in a last column that has no name and was empty until here"
	default:
		return true
	}
	line := b.Text[span.Start:min(span.End, span.Start+200)]
	fault.Cell = string(bytes.TrimRight(line, "\r\n"))
	b.Faults = append(b.Faults, fault)
	return false
}

// explainWidth returns a likely cause, to be appended to the error, of a row's
// having the wrong number of fields. It returns "" if it finds none.
func (s syntax) explainWidth(src []byte, row []text.Cell, span text.Span) string {
	record := src[span.Start:span.End]
	extra := len(row) - s.fields
	escapedSeparators := bytes.Count(record, []byte{'\\', s.separator})
	continued := bytes.HasSuffix(bytes.TrimRight(record, "\r\n"), []byte{'\\'})
	switch {
	case s.escape == s.quote && (extra > 0 && escapedSeparators == extra || extra < 0 && continued):
		return `; if a backslash escapes separators and line ends, as in a text dump of MySQL, set escape to \`
	case extra > 0 && s.splitQuotation(src, row) != nil:
		return "; a quote in the middle of a field does not protect separators, so the whole field must be quoted (see the option quote)"
	}
	return ""
}

func (s syntax) isEmpty(src []byte, cells []text.Cell) bool {
	return !slices.ContainsFunc(cells, func(c text.Cell) bool {
		return c.Size&text.Quoted != 0 && !s.allQuoted || len(bytes.TrimSpace(c.In(src))) > 0
	})
}
