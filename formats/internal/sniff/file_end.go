package sniff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
)

// A fileEnd collects the last rows of a file from blocks that arrive in any order, so that a
// [Monitor] can look for a footer among them.
type fileEnd struct {
	reached bool    // the final block has been observed
	tail    excerpt // the last rows so far of the blocks that may end in a footer
	sumLine int     // the line of a row whose numbers are the sums of their columns, or 0

	// lastOrdinaryBlock is the first line of the last block that ends in ordinary rows.
	// No footer can start above it.
	lastOrdinaryBlock int64
}

func (e *fileEnd) addTail(tail excerpt) {
	const kept = 2 * tailRows // Half of them may be blank.
	e.tail = append(e.tail, tail...)
	slices.SortFunc(e.tail, func(x, y excerptRecord) int { return cmp.Compare(x.Line, y.Line) })
	e.tail = e.tail[max(len(e.tail)-kept, 0):]
}

// lastRecords returns the last rows of the file and the index at which their footer starts.
// It returns none if the file ends in ordinary rows, or has not been read to its end.
func (e *fileEnd) lastRecords(fields int) (records recordList, footer int) {
	if !e.reached || len(e.tail) == 0 {
		return nil, 0
	}
	records = slices.DeleteFunc(e.tail.records(), func(r record) bool { return int64(r.Line) < e.lastOrdinaryBlock })
	records = records[max(len(records)-tailRows, 0):]
	for i := range records {
		if records[i].Line == e.sumLine {
			records[i].isSummary = true
		}
	}
	return records, records.footerStart(fields)
}

// footerNote reports a row of totals or a footnote that was read as data, or returns "".
func (e *fileEnd) footerNote(body *split.Body) string {
	records, start := e.lastRecords(body.Fields)
	if footer := records[start:]; len(footer) > 0 {
		skipFooter := body.Options.SkipFooter + e.tail.footerLinesFrom(footer[0].Line)
		advice := fmt.Sprintf("and is read as data; to leave out the footer, set skip_footer to %d", skipFooter)
		if line := footer.firstTotalLine(); line > 0 {
			return fmt.Sprintf("line %d looks like a row of totals, %s", line, advice)
		}
		isDoubleSpaced := start > 0 && records[start-1].afterGap
		if footer[0].afterGap && footer[0].isSentence() && !isDoubleSpaced {
			return fmt.Sprintf("line %d looks like a footnote, %s", footer[0].Line, advice)
		}
	}

	// The lines below this total may be data, so the note does not suggest skip_footer.
	for i := 0; i+1 < len(records); i++ {
		r, next := records[i], records[i+1]
		// A label of several words, in a row like the next, may be a name such as Total Energies.
		standsOut := next.afterGap || next.Filled < r.Filled || !strings.Contains(r.FirstValue(), " ")
		if r.isTotal() && standsOut {
			return fmt.Sprintf("line %d looks like a row of totals, and is read as data, as are the lines below it", r.Line)
		}
	}
	return ""
}

// mayEndInFooter is a cheap test of whether the last rows of b need a closer look.
func mayEndInFooter(body *split.Body, b *raw.Block) bool {
	// A very short block may be just the footnotes to a total in the block before it.
	const maxFootnoteBytes = 4 << 10
	isOnlyBlock := b.Offset == 0 && b.Final
	if len(b.Rows) < tailRows && b.End <= maxFootnoteBytes && !isOnlyBlock {
		return true
	}
	if body.EndsFile(b) && endsInOddRow(b, body.Fields) {
		return true
	}
	return slices.ContainsFunc(b.Rows[tailStart(b):], func(row raw.Span) bool { return isTotalLabel(row.In(b.Text)) })
}

// endsInOddRow reports whether the last row of b has no value after its first, or does not start
// with a digit although the row above does.
func endsInOddRow(b *raw.Block, fields int) bool {
	if len(b.Rows) < 2 || fields < 2 {
		return false
	}
	hasText := func(c raw.Cell) bool { return c.Len() > 0 }
	startsWithDigit := func(c raw.Cell) bool { return hasText(c) && characterClass(b.Text[c.Start]) == '0' }
	above, last := b.Cells[(len(b.Rows)-2)*fields:], b.Cells[(len(b.Rows)-1)*fields:][:fields]
	return startsWithDigit(above[0]) && !startsWithDigit(last[0]) || !slices.ContainsFunc(last[1:], hasText)
}

// footerStartsWithRow reports whether the first line that skip_footer leaves out, below the final
// block b, looks like a row of data. It must fit the table, and must not be a total, a footnote
// or part of another table.
func footerStartsWithRow(body *split.Body, columns []Column, b *raw.Block) bool {
	records := tailExcerpt(body, b).records()
	first := len(records)
	for i, r := range b.Footer {
		if !r.Blank() {
			records = append(records, record{Record: r, afterGap: i > 0 && b.Footer[i-1].Blank()})
		}
	}
	if first == len(records) {
		return false
	}
	records.markSummaryByType()

	r, nullValues := records[first], body.Options.NullValues
	if r.Broken || len(r.Values) != body.Fields || r.isTotal() {
		return false
	}
	if records.footerStart(body.Fields) <= first || newCellTypes(records, nullValues).nextTable(0) <= first {
		return false
	}
	lacksLabel := r.Value(0) == "" && (first == 0 || records[first-1].Value(0) != "")
	hasWordInTypedColumn := slices.ContainsFunc(columns, func(c Column) bool {
		return (c.IsNumeric() || c.IsTemporal()) && kindOf(r.Value(c.Field), nullValues) == kindWord
	})
	return !lacksLabel && !hasWordInTypedColumn && !suggestsTotal(r.Value(0)) && !isSumOfBlock(r, columns, b, body.Fields)
}
