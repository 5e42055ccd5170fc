package excel

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/sniff"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A tableRange is the part of a worksheet that holds a table's data rows. It implements [split.Sheet].
type tableRange struct {
	book                    *workbook
	part                    string
	firstLine               int
	firstColumn, lastColumn int
}

func (t *tableRange) width() int { return t.lastColumn - t.firstColumn + 1 }

// WhyUnreadable implements [split.Sheet].
func (*tableRange) WhyUnreadable(cell string) string {
	const orNull = "; if it means NULL, set null_values"
	switch {
	case strings.HasPrefix(cell, "="):
		return "is a formula with no stored result; open the workbook in a spreadsheet and save it"
	case cell == outOfRangeText:
		return "has a date format, but its number is negative or past the year 9999" + orNull
	case cell == dayZeroText, strings.HasPrefix(cell, leapDayText):
		return "is a date that exists only in spreadsheets" + orNull
	case strings.HasPrefix(cell, "#"):
		return "is an error cell" + orNull
	}
	return "is a date that date_format would misread; give date_format only for the columns whose dates are text"
}

const smallBlockSize, normalBlockSize = 16 << 10, 256 << 10

// Blocks implements [split.Sheet].
func (t *tableRange) Blocks(small bool) (func() (*raw.Block, error), error) {
	reader, err := t.book.newRowReader(t.part)
	blocks := &blockReader{table: t, rows: reader, nextLine: t.firstLine, blockSize: normalBlockSize}
	if small {
		blocks.blockSize = smallBlockSize
	}
	return blocks.next, err
}

// A blockReader makes one pass over a tableRange, and groups its rows into blocks.
type blockReader struct {
	table     *tableRange
	rows      *rowReader
	nextLine  int   // the next line to be added to a block
	pending   *row  // a row that has been read, and waits for the empty lines above it to be added
	offset    int64 // the size of the text of all earlier blocks
	blockSize int   // the target size of the next block's text
	err       error
}

// next returns the next block. After an error, it first returns the rows before the error, and
// then the error itself.
func (br *blockReader) next() (*raw.Block, error) {
	if br.err != nil {
		return nil, br.err
	}
	block := raw.NewBlock(pool.Get(br.blockSize + br.blockSize/8)[:0], false)
	// An empty row adds no text, so the steps are limited too.
	for steps := 0; len(block.Text) < br.blockSize && steps < br.blockSize && br.err == nil; steps++ {
		br.step(block)
	}
	block.End, block.Offset = len(block.Text), br.offset
	br.offset += int64(block.End)
	br.blockSize = min(2*br.blockSize, normalBlockSize)
	return block, nil
}

// step handles the next row of the sheet, or one line of the gap above it.
//
// An empty line is normally skipped. It becomes a row of NULLs if keep_empty_rows is set, or if the
// table has a single column and a value follows further down.
func (br *blockReader) step(block *raw.Block) {
	r := br.pending
	br.pending = nil
	if r == nil {
		r = br.rows.next()
	}
	if r == nil {
		br.finish(block)
		return
	}
	keepEmpty, isSingleColumn := br.table.book.pkg.Options.KeepEmptyRows, br.table.width() == 1
	switch {
	case r.line < br.table.firstLine:
		// The row is above the table.
	case !keepEmpty && (len(r.cells) == 0 || !isSingleColumn && r.isBlank()):
		// The row is empty, and so becomes part of the gap above the next one.
	case r.line > br.nextLine && (keepEmpty || isSingleColumn):
		br.addRow(block, &row{line: br.nextLine})
		br.pending = r
	default:
		block.EmptyRows += r.line - br.nextLine
		br.addRow(block, r)
	}
}

// finish ends the pass, and marks block as the last one unless the rows ended with an error.
func (br *blockReader) finish(block *raw.Block) {
	if br.err = br.rows.err(); br.err != nil {
		return
	}
	block.Footer = br.footer()
	block.Final, br.err = true, io.EOF
	if br.rows.hasMergedCells {
		block.Note = "the sheet has merged cells: a value is read in the first cell of its range, and is not repeated in the others"
	}
}

// footer returns the rows that skip_footer has held back, with a blank record for each gap.
func (br *blockReader) footer() []raw.Record {
	rows := slices.DeleteFunc(slices.Clone(br.rows.footerCandidates), func(r row) bool { return r.isBlank() })
	if len(rows) == 0 {
		return nil
	}
	columns := make([]int, br.table.width())
	for i := range columns {
		columns[i] = br.table.firstColumn + i
	}
	footer := toRecords(rows[:min(len(rows), sniff.HeadRecords)], columns)
	if rows[0].line > br.nextLine {
		return slices.Insert(footer, 0, raw.Record{Line: br.nextLine})
	}
	return footer
}

// addRow adds a row to a block. The text of its record is its cells, separated by tabs. A row that
// has a value outside the table's columns is added as a fault.
func (br *blockReader) addRow(block *raw.Block, r *row) {
	firstCell, width := len(block.Cells), br.table.width()
	span := raw.Span{Start: uint32(len(block.Text))}
	block.Cells = slices.Grow(block.Cells, width)[:firstCell+width]
	cells := block.Cells[firstCell:]
	clear(cells)
	var outside *placedCell
	column := br.table.firstColumn
	for i, c := range r.cells {
		for ; column < c.column; column++ {
			block.Text = append(block.Text, '\t')
		}
		if at := c.column - br.table.firstColumn; uint(at) < uint(width) {
			cells[at] = raw.Cell{Start: uint32(len(block.Text)), Size: c.Size}
		} else if outside == nil && !r.isCellBlank(c) {
			outside = &r.cells[i]
		}
		block.Text = append(block.Text, c.In(r.text)...)
	}
	for ; column < br.table.lastColumn; column++ {
		block.Text = append(block.Text, '\t')
	}
	block.Text = append(block.Text, '\n')
	span.End, br.nextLine = uint32(len(block.Text)), r.line+1
	block.RowNumbers = append(block.RowNumbers, raw.RowNumber{Start: span.Start, Line: uint32(r.line)})
	if outside == nil {
		block.Rows = append(block.Rows, span)
		return
	}
	block.Cells = block.Cells[:firstCell]
	block.Faults = append(block.Faults, raw.Fault{Span: span, Cell: string(outside.In(r.text)), Reason: fmt.Sprintf(
		"the row has a value in column %s, which has no name and was empty until here", appendColumnName(nil, outside.column))})
}
