package text

import (
	"fmt"
	"slices"
	"strings"
)

// This file has the remarks on the end of a file: a footer that is read as data, and
// a row that is left out as a footer.

// endsFile reports whether b is the final block, or only an empty one can follow it.
func (s *Source) endsFile(b *Block) bool {
	return b.Final || s.Sheet == nil && s.Start+b.Offset+int64(b.End) == s.File.Size()
}

// mayEndInFooter reports whether one of the last rows of b starts like a total, or the
// file ends in an odd row, or b is so short that its rows may be footnotes to a total
// in the block before it.
func (s *Source) mayEndInFooter(b *Block) bool {
	const longestFootnotes = 4 << 10
	if len(b.Rows) < tailRows && (b.Offset > 0 || !b.Final) && b.End <= longestFootnotes || s.endsFile(b) && s.endsInOddRow(b) {
		return true
	}
	return slices.ContainsFunc(b.Rows[max(len(b.Rows)-tailRows, 0):], func(row Span) bool { return isTotalLabel(b.Text[row.Start:row.End]) })
}

// endsInOddRow reports whether the last row of b has only its first value, or starts
// with text where the row above starts with a digit.
func (s *Source) endsInOddRow(b *Block) bool {
	if len(b.Rows) < 2 || s.Fields < 2 {
		return false
	}
	startsWithDigit := func(c Cell) bool { return c.Len() > 0 && characterClass(b.Text[c.Start]) == '0' }
	above, last := b.Cells[(len(b.Rows)-2)*s.Fields], b.Cells[(len(b.Rows)-1)*s.Fields:][:s.Fields]
	return startsWithDigit(above) && !startsWithDigit(last[0]) || !slices.ContainsFunc(last[1:], func(c Cell) bool { return c.Len() > 0 })
}

// footerHasRow reports whether skip_footer leaves out, below the final block, a line
// that fits as a row and is no total, no footnote and no part of another table.
func (t *Table) footerHasRow(b *Block) bool {
	s := t.Source
	records := s.excerptOf(b, b.Rows, max(len(b.Rows)-tailRows, 0), len(b.Rows)).records()
	first := len(records)
	for i, r := range b.Footer {
		if r.afterGap = i > 0 && b.Footer[i-1].Blank(); !r.Blank() {
			records = append(records, r)
		}
	}
	if first == len(records) {
		return false
	}
	markSummaryByType(records)
	r, search := records[first], newTableSearch(records, s.Options)
	if r.Broken || len(r.Values) != s.Fields || r.isTotal() || footerStart(records, s.Fields) <= first || search.nextTable(0) <= first {
		return false
	}
	lacksLabel := r.value(0) == "" && (first == 0 || records[first-1].value(0) != "")
	hasWordForValue := slices.ContainsFunc(t.columns, func(c tableColumn) bool {
		return (c.isNumeric() || c.isTemporal()) && kindOf(r.value(c.field), s.Options.NullValues) == kindWord
	})
	return !lacksLabel && !hasWordForValue && !suggestsAllRows(r.value(0)) && !t.sumsUp(b, r)
}

// lastRecords returns the last rows of a file that may end in a footer, and the index
// at which that starts.
func (r *remarks) lastRecords(s *Source) (records []Record, footer int) {
	if !r.ended || len(r.tail) == 0 {
		return nil, 0
	}
	records = slices.DeleteFunc(r.tail.records(), func(record Record) bool { return int64(record.Line) < r.plainUpTo })
	records = records[max(len(records)-tailRows, 0):]
	for i := range records {
		records[i].isSummary = records[i].isSummary || records[i].Line == r.sumRow
	}
	return records, footerStart(records, s.Fields)
}

// noteOnAppend says what becomes of a footer when rows are appended to its file.
func (r *remarks) noteOnAppend(s *Source) string {
	if s.Options.SkipFooter > 0 {
		return "the new rows go above the footer, which stays as it is"
	}
	records, footer := r.lastRecords(s)
	if total := firstTotal(records[footer:]); total > 0 {
		return fmt.Sprintf("line %d looks like a row of totals; the new rows go below it, and it stays as it is", total)
	}
	return ""
}

// noteOnFooter names a row of totals or a footnote at the end of the file.
func (r *remarks) noteOnFooter(s *Source) string {
	records, start := r.lastRecords(s)
	if footer := records[start:]; len(footer) > 0 {
		advice := fmt.Sprintf("and is read as data; to leave out the footer, set skip_footer to %d", s.Options.SkipFooter+r.tail.footerLinesFrom(footer[0].Line))
		if total := firstTotal(footer); total > 0 {
			return fmt.Sprintf("line %d looks like a row of totals, %s", total, advice)
		}
		isDoubleSpaced := start > 0 && records[start-1].afterGap
		if footer[0].afterGap && footer[0].isSentence() && !isDoubleSpaced {
			return fmt.Sprintf("line %d looks like a footnote, %s", footer[0].Line, advice)
		}
	}
	// What follows the total may be data, so no skip_footer is advised.
	for i, record := range records[:max(len(records)-1, 0)] {
		if next := records[i+1]; record.isTotal() && (next.afterGap || next.Filled < record.Filled || !strings.Contains(record.firstValue(), " ")) {
			return fmt.Sprintf("line %d looks like a row of totals, and is read as data, as are the lines below it", record.Line)
		}
	}
	return ""
}
