package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A syntax is the [split.Syntax] of a file whose dialect and header are known.
type syntax struct {
	dialect
	fields      int // in every record
	namedFields int // any fields after these must be empty

	keepEmptyRows bool // a line of only separators is a row of NULLs
	quotedNulls   bool // "" is NULL
	nullValues    []string
}

// Cut implements [split.Syntax]. It prefers a line end with an even number of quotes before it.
func (s syntax) Cut(chunk []byte) int {
	last := raw.LastLineEnd(chunk)
	quote := []byte{s.quote}
	quotes := bytes.Count(chunk[:last], quote)
	for cut := last; cut > 0; {
		if quotes%2 == 0 && !s.startsEscapedCRLF(chunk[cut-1:]) {
			return cut
		}
		previous := raw.LastLineEnd(chunk[:cut-1])
		quotes -= bytes.Count(chunk[previous:cut], quote)
		cut = previous
	}
	if last > 0 && s.startsEscapedCRLF(chunk[last-1:]) {
		return 0
	}
	return last
}

// Split implements [split.Syntax].
func (s syntax) Split(b *raw.Block) {
	l := newLexer(s.dialect, b)
	checker := newQuoteChecker(s, b)

	// Each cell ends at a mark, so the number of marks is a good estimate of the room needed.
	const maxReservedCells = 1 << 20
	cells, rows := slices.Grow(b.Cells, min(len(l.marks), maxReservedCells)), b.Rows
	for {
		start, firstCell, marksBefore := l.next, len(cells), len(l.marks)
		end := complete
		cells = slices.Grow(cells, s.fields)[:firstCell+s.fields]
		if !l.tryRegularRecord(cells[firstCell:]) {
			cells, end = l.appendRecord(cells[:firstCell])
			if end == unfinished {
				b.Cells, b.Rows, b.End = cells[:firstCell], rows, int(start)
				break
			}
		}

		row, span := cells[firstCell:], raw.Span{Start: start, End: l.next}
		isClearlyGood := end == complete && len(row) == s.namedFields && s.namedFields == s.fields &&
			row[0].Len() != 0 && b.Text[row[0].Start] > ' '
		if !isClearlyGood && !s.checkRecord(b, row, span, end) {
			cells = cells[:firstCell]
			continue
		}

		rows = append(rows, span)
		if marksBefore-len(l.marks) >= checker.minMarksOfJoinedRows {
			checker.checkJoinedRows(span)
		}
		if l.sawStrayQuote {
			l.sawStrayQuote = false
			checker.checkSplitQuotation(row, span)
		}
	}
	if s.unquotedEscapes {
		s.flagEscapes(b)
	}
}

// checkRecord reports whether a record is a row. If it is not, it is counted as empty, ignored as
// an end marker, or added to the faults of b.
func (s syntax) checkRecord(b *raw.Block, row []raw.Cell, span raw.Span, end ending) bool {
	fault := raw.Fault{Span: span}
	switch {
	case end == openQuote:
		fault.Fatal, fault.Reason = connector.ErrParse, "a quote is opened and never closed; see the options quote and escape"
	case end == strayText:
		fault.Reason = "text follows a closing quote, or a quote is left open; see the options quote and escape"
	case (len(row) != s.fields || s.skipsEmptyRows()) && s.areEmpty(b.Text, row):
		b.EmptyRows++
		return false
	case s.isEndMarker(b.Text, row):
		return false
	case len(row) != s.fields:
		fault.Reason = fmt.Sprintf("the table has %d fields and this row has %d, with %q as the separator", s.fields, len(row), s.separator)
		fault = fault.WithAdvice(s.explainWidth(b.Text, row, span))
	case !s.areEmpty(b.Text, row[s.namedFields:]):
		fault.Reason = "the row has a value in a trailing column that has no name and was empty until here"
	default:
		return true
	}

	const maxBytesShown = 200
	shown := b.Text[span.Start:min(span.End, span.Start+maxBytesShown)]
	fault.Cell = string(bytes.TrimRight(shown, "\r\n"))
	b.Faults = append(b.Faults, fault)
	return false
}

// skipsEmptyRows reports whether a record of only empty fields is skipped. It is an ordinary row in
// a table of one column, and in a dialect that writes NULL as \N.
func (s syntax) skipsEmptyRows() bool { return !s.keepEmptyRows && !s.escapesOnly() && s.fields > 1 }

// explainWidth returns a likely reason why a row has the wrong number of fields, or "".
func (s syntax) explainWidth(src []byte, row []raw.Cell, span raw.Span) string {
	line := span.In(src)
	extraFields := len(row) - s.fields
	hasEscapedSeparators := extraFields > 0 && bytes.Count(line, []byte{'\\', s.separator}) == extraFields
	hasEscapedLineEnd := extraFields < 0 && bytes.HasSuffix(bytes.TrimRight(line, "\r\n"), []byte{'\\'})
	switch {
	case s.escape == s.quote && (hasEscapedSeparators || hasEscapedLineEnd):
		return `if a backslash escapes separators and line ends, as in a text dump of MySQL, set escape to \`
	case extraFields > 0 && findSplitQuotation(src, row, s.quote) != nil:
		return "a quote in the middle of a field does not protect separators, so the whole field must be quoted (see the option quote)"
	}
	return ""
}

// areEmpty reports whether all the cells are NULL or white space.
func (s syntax) areEmpty(src []byte, cells []raw.Cell) bool {
	return !slices.ContainsFunc(cells, func(c raw.Cell) bool {
		return c.IsQuoted() && !s.quotedNulls || len(bytes.TrimSpace(c.In(src))) > 0
	})
}
