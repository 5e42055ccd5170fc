package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// remarks collect what a read left out, or took for data that may not be. Blocks
// come to them in any order.
type remarks struct {
	mu      sync.Mutex
	skipped int
	stray   *string // a key that is no column
	ended   bool
	others  []string

	tail        excerpt // the last rows so far, of the blocks that could end in totals
	plainUpTo   int64   // the first line of the last block that ends in rows without totals
	secondTable int     // the line of its header, or 0

	doubt     string // why the first doubtful row may have been split wrongly
	doubtLine int64
}

// tailRows is how many of the last rows of a file are searched for totals.
const tailRows = 16

func (r *remarks) observe(s *Source, b *Block) {
	var tail excerpt
	var secondTable int
	endsPlainly := s.JSON || !mayEndInTotals(b)
	if !endsPlainly {
		tail = s.excerptOf(b, b.Rows, max(len(b.Rows)-tailRows, 0), len(b.Rows))
	}
	if b.Skipped > 0 && !s.JSON && !s.notedSecondTable {
		secondTable = s.findSecondTable(b)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skipped, r.ended = r.skipped+b.Skipped, r.ended || b.Final
	if b.Remark != "" {
		r.others = append(r.others, b.Remark)
	}
	if len(b.Strays) > 0 && r.stray == nil {
		r.stray = new(b.Strays[0].Column)
	}
	if b.Doubt.Reason != "" {
		if line := b.lineOf(b.Doubt.Span); r.doubt == "" || line < r.doubtLine {
			r.doubt, r.doubtLine = b.Doubt.Reason, line
		}
	}
	if secondTable > 0 && (r.secondTable == 0 || secondTable < r.secondTable) {
		r.secondTable = secondTable
	}
	if endsPlainly && len(b.Rows) > 0 {
		r.plainUpTo = max(r.plainUpTo, b.lineAt(0))
	}
	if len(tail) > 0 {
		r.tail = append(r.tail, tail...)
		slices.SortFunc(r.tail, func(x, y excerptRecord) int { return cmp.Compare(x.Line, y.Line) })
		r.tail = r.tail[max(len(r.tail)-2*tailRows, 0):] // Half may be blank.
	}
}

// mayEndInTotals reports whether one of the last rows of b starts like a total, or
// b is so short that its rows may be footnotes to a total in the block before it.
func mayEndInTotals(b *Block) bool {
	const longestFootnotes = 4 << 10
	if len(b.Rows) < tailRows && b.Offset > 0 && b.End <= longestFootnotes {
		return true
	}
	return slices.ContainsFunc(b.Rows[max(len(b.Rows)-tailRows, 0):], func(row Span) bool { return isTotalLabel(b.Text[row.Start:row.End]) })
}

// findSecondTable returns the line of the first row of b that follows a blank line
// and is a header by the types below it, or 0. It looks at the first few blank
// lines only, since some files have one after every row.
func (s *Source) findSecondTable(b *Block) int {
	const maxGaps, rowsPerGap = 8, 6
	for row, gaps := 1, 0; row < len(b.Rows) && gaps < maxGaps; row++ {
		above, below := b.Rows[row-1], b.Rows[row]
		if above.End == below.Start && (s.Sheet == nil || b.lineAt(below.Start) == b.lineAt(above.Start)+1) {
			continue
		}
		gaps++
		search := newTableSearch(s.excerptOf(b, b.Rows, row-1, min(row+rowsPerGap, len(b.Rows))).records(), s.Options)
		if len(search.records) == 0 {
			continue
		}
		if header := search.nextTable(0); header < len(search.records) && search.isSetOff(header) && search.isProvenHeader(header) {
			return search.records[header].Line
		}
	}
	return 0
}

func (r *remarks) notes(s *Source) (notes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.skipped > 0 {
		notes = append(notes, fmt.Sprintf("empty rows skipped: %d; keep_empty_rows reads those with separators as NULLs", r.skipped))
	}
	if r.stray != nil {
		notes = append(notes, fmt.Sprintf("keys that first appear after the sample, such as %q, are left out; "+
			"declare them, or set sample to -1", *r.stray))
	}
	if r.doubt != "" {
		notes = append(notes, fmt.Sprintf("line %d: %s", r.doubtLine, r.doubt))
	}
	if r.secondTable > 0 {
		notes = append(notes, secondTableNote(r.secondTable))
	}
	if note := r.noteOnTotals(s); note != "" {
		notes = append(notes, note)
	}
	return append(notes, r.others...)
}

// noteOnTotals names a row of totals at the end of the file, or above its footnotes.
func (r *remarks) noteOnTotals(s *Source) string {
	if !r.ended || len(r.tail) == 0 {
		return ""
	}
	records := slices.DeleteFunc(r.tail.records(), func(record Record) bool { return int64(record.Line) < r.plainUpTo })
	records = records[max(len(records)-tailRows, 0):]
	footer := records[footerStart(records, s.Fields):]
	if total := firstTotal(footer); total > 0 {
		return fmt.Sprintf("line %d looks like a row of totals, and is read as data; to leave out the footer, set skip_footer to %d",
			total, s.Options.SkipFooter+r.tail.footerLinesFrom(footer[0].Line))
	}
	// What follows the total may be data, so no skip_footer is advised.
	for i, record := range records[:max(len(records)-1, 0)] {
		if next := records[i+1]; record.isTotal() && (next.afterGap || next.Filled < record.Filled || !strings.Contains(record.firstValue(), " ")) {
			return fmt.Sprintf("line %d looks like a row of totals, and is read as data, as are the lines below it", record.Line)
		}
	}
	return ""
}
