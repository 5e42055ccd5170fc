package sniff

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
)

// A Monitor watches the blocks of one read for lines that parse as rows but are probably not:
// totals, footnotes, a repeated header or a second table. It also notices when skip_footer
// leaves out what looks like a row.
//
// It is safe for concurrent use, and blocks may arrive in any order. It ignores JSON.
type Monitor struct {
	table   Table
	columns []Column

	mu             sync.Mutex
	secondTable    int  // the line of its header, or 0
	repeatedHeader int  // the first line that repeats the header, or 0
	footerHasRow   bool // skip_footer leaves out what looks like a row
	end            fileEnd
}

// NewMonitor returns a monitor for one read of the table.
func NewMonitor(t Table, columns []Column) *Monitor { return &Monitor{table: t, columns: columns} }

// Observe examines a block. It takes little time unless the block looks suspicious.
func (m *Monitor) Observe(ctx context.Context, b *raw.Block) {
	t := m.table
	if t.JSON {
		return
	}
	var sumLine, repeatedHeader, secondTable int
	if t.EndsFile(b) {
		sumLine = findSumRow(ctx, t.Body, m.columns, b)
	}
	if b.Offset < split.SampleBytes {
		repeatedHeader = findRepeatedHeader(t, m.columns, b)
	}
	if b.EmptyRows > 0 && !t.SecondTableIsNoted {
		secondTable = findSecondTable(t.Body, b)
	}
	footerHasRow := len(b.Footer) > 0 && footerStartsWithRow(t.Body, m.columns, b)
	mayHaveFooter := sumLine > 0 || mayEndInFooter(t.Body, b)
	var tail excerpt
	if mayHaveFooter {
		tail = tailExcerpt(t.Body, b)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.repeatedHeader = earliestLine(m.repeatedHeader, repeatedHeader)
	m.secondTable = earliestLine(m.secondTable, secondTable)
	m.footerHasRow = m.footerHasRow || footerHasRow
	m.end.reached = m.end.reached || b.Final
	m.end.sumLine = max(m.end.sumLine, sumLine)
	if mayHaveFooter {
		m.end.addTail(tail)
	} else if len(b.Rows) > 0 {
		m.end.lastOrdinaryBlock = max(m.end.lastOrdinaryBlock, b.LineAt(0))
	}
}

// earliestLine returns the smaller of two lines, where 0 means none.
func earliestLine(a, b int) int {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// Notes returns the findings so far.
func (m *Monitor) Notes() (notes []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.secondTable > 0 {
		notes = append(notes, secondTableNote(m.secondTable))
	}
	if m.repeatedHeader > 0 {
		notes = append(notes, fmt.Sprintf("line %d repeats the header, and is read as data; remove it, or split the file there", m.repeatedHeader))
	}
	if m.footerHasRow {
		notes = append(notes, "skip_footer leaves out a line that looks like a row of data, and not like a footer")
	}
	if note := m.end.footerNote(m.table.Body); note != "" {
		notes = append(notes, m.table.withScopeWarning(note))
	}
	return notes
}

// AppendNote says what happens to the footer when rows are appended to the file, or returns ""
// if there is no footer. Every block must have been observed.
func (m *Monitor) AppendNote() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.table.Options.SkipFooter > 0 {
		return "the new rows go above the footer, which stays as it is"
	}
	records, footer := m.end.lastRecords(m.table.Fields)
	if line := records[footer:].firstTotalLine(); line > 0 {
		return fmt.Sprintf("line %d looks like a row of totals; the new rows go below it, and it stays as it is", line)
	}
	return ""
}

// findRepeatedHeader returns the line of the first row of b that repeats the header, or 0.
// It searches only a table of strings, because in any other table that row fails to parse.
func findRepeatedHeader(t Table, columns []Column, b *raw.Block) int {
	isTyped := func(c Column) bool { return c.Type != connector.String }
	if t.Headerless || len(t.Names) < 2 || slices.ContainsFunc(columns, isTyped) {
		return 0
	}
	isName := func(cell raw.Cell, name string) bool { return string(cell.In(b.Text)) == name }
	firstLength := uint32(len(t.Names[0]))
	for row, span := range b.Rows {
		first := row * t.Fields
		if b.Cells[first].Len() == firstLength && slices.EqualFunc(b.Cells[first:][:len(t.Names)], t.Names, isName) {
			return int(b.LineOf(span))
		}
	}
	return 0
}

// findSecondTable returns the line of the first row of b that follows a blank line and is
// proven a header by the types below it, or 0. It examines only the first few blank lines,
// because some files have one after every row.
func findSecondTable(body *split.Body, b *raw.Block) int {
	const maxGaps, rowsPerGap = 8, 6
	for row, gaps := 1, 0; row < len(b.Rows) && gaps < maxGaps; row++ {
		above, below := b.Rows[row-1], b.Rows[row]
		// In a sheet, blank rows have no text, and show only in the row numbers.
		isAdjacent := above.End == below.Start && (body.Sheet == nil || b.LineAt(below.Start) == b.LineAt(above.Start)+1)
		if isAdjacent {
			continue
		}
		gaps++
		records := newExcerpt(body, b, b.Rows, row-1, min(row+rowsPerGap, len(b.Rows))).records()
		if len(records) == 0 {
			continue
		}
		types := newCellTypes(records, body.Options.NullValues)
		if header := types.nextTable(0); header < len(records) && records.isSetOff(header) && types.provesHeader(header) {
			return records[header].Line
		}
	}
	return 0
}
