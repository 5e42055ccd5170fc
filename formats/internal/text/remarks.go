package text

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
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
	sumRow      int     // the line of a row whose numbers are the sums of their columns, or 0
	secondTable int     // the line of its header, or 0
	headerAgain int     // the first line that repeats the header, or 0
	cutRow      bool    // skip_footer leaves out what looks like a row

	doubt     string // why the first doubtful row may have been split wrongly
	doubtLine int64
}

// tailRows is how many of the last rows of a file are searched for totals.
const tailRows = 16

func (r *remarks) observe(ctx context.Context, t *Table, b *Block) {
	s := t.Source
	var tail excerpt
	var secondTable, sumRow, headerAgain int
	if s.endsFile(b) && !s.JSON {
		sumRow = t.findSumRow(ctx, b)
	}
	if b.Offset < sampleBytes && !s.JSON {
		headerAgain = t.findRepeatedHeader(b)
	}
	cutRow := len(b.Footer) > 0 && t.footerHasRow(b)
	endsPlainly := s.JSON || sumRow == 0 && !s.mayEndInFooter(b)
	if !endsPlainly {
		tail = s.excerptOf(b, b.Rows, max(len(b.Rows)-tailRows, 0), len(b.Rows))
	}
	if b.Skipped > 0 && !s.JSON && !s.notedSecondTable {
		secondTable = s.findSecondTable(b)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skipped, r.ended = r.skipped+b.Skipped, r.ended || b.Final
	r.sumRow, r.cutRow = max(r.sumRow, sumRow), r.cutRow || cutRow
	if headerAgain > 0 && (r.headerAgain == 0 || headerAgain < r.headerAgain) {
		r.headerAgain = headerAgain
	}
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

// findRepeatedHeader returns the line of the first row of b that repeats the header,
// or 0. Such a row fails a column of any type but string, so other tables are not searched.
func (t *Table) findRepeatedHeader(b *Block) int {
	if t.headerless || len(t.Names) < 2 || slices.ContainsFunc(t.columns, func(c tableColumn) bool { return c.typ != connector.String }) {
		return 0
	}
	firstLength := uint32(len(t.Names[0]))
	for row, span := range b.Rows {
		if b.Cells[row*t.Fields].Len() != firstLength {
			continue
		}
		cells, field := b.Cells[row*t.Fields:], 0
		for field < len(t.Names) && string(cells[field].In(b.Text)) == t.Names[field] {
			field++
		}
		if field == len(t.Names) {
			return int(b.lineOf(span))
		}
	}
	return 0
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
	if r.headerAgain > 0 {
		notes = append(notes, fmt.Sprintf("line %d repeats the header, and is read as data; remove it, or split the file there", r.headerAgain))
	}
	if r.cutRow {
		notes = append(notes, "skip_footer leaves out a line that looks like a row of data, and not like a footer")
	}
	if note := r.noteOnFooter(s); note != "" {
		notes = append(notes, s.withScope(note))
	}
	return append(notes, r.others...)
}
