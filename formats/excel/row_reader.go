package excel

import (
	"bytes"
	"slices"

	"github.com/berthdata/berth/formats/excel/internal/markup"
	"github.com/berthdata/berth/formats/internal/raw"
)

const (
	// These are the size of a sheet in Excel.
	maxColumns = 1 << 14
	maxRows    = 1 << 20

	// maxRowsRead is higher, because a sheet from LibreOffice can have more rows.
	maxRowsRead = 1 << 24
)

// A row holds the non-empty cells of one row of a sheet, formatted as text.
type row struct {
	line  int    // the row's number, starting at 1
	text  []byte // the text of all its cells
	cells []placedCell
}

// A placedCell is a range of a row's text, together with its column.
type placedCell struct {
	raw.Cell
	column int // starting at 1
}

func (r *row) isCellBlank(c placedCell) bool { return len(bytes.TrimSpace(c.In(r.text))) == 0 }

// isBlank reports whether r shows nothing, as when all its formulas give "".
func (r *row) isBlank() bool {
	return !slices.ContainsFunc(r.cells, func(c placedCell) bool { return !r.isCellBlank(c) })
}

func (r *row) trimmed(c placedCell) string { return string(bytes.TrimSpace(c.In(r.text))) }

// A rowReader streams the rows of a worksheet. It leaves out the last rows if skip_footer is set.
type rowReader struct {
	book    *workbook
	part    string
	scanner *markup.Scanner
	line    int     // of the latest row that was read
	scanned rawCell // reused for the cells that the fast path does not match

	ended          bool // the end of sheetData has been reached
	hasMergedCells bool // only known once ended is set

	current            row
	footerCandidates   []row // rows that have been read, but may still turn out to be the footer
	nonBlankCandidates int
}

// newRowReader returns a reader at the first row of a worksheet part.
func (b *workbook) newRowReader(part string) (*rowReader, error) {
	s, err := b.pkg.openPart(part)
	if err != nil {
		return nil, err
	}
	r := &rowReader{book: b, part: part, scanner: s, ended: true}
	for ; s.Child(); s.Skip() {
		if s.Is("sheetData") {
			r.ended = false
			break
		}
	}
	return r, r.err()
}

// err returns the error that ended the rows, if there was one.
func (r *rowReader) err() error { return r.book.pkg.wrapError(r.part, r.scanner.Err()) }

// next returns the next row, which is valid until the next call. It returns nil at the end of the
// sheet, and after an error.
func (r *rowReader) next() *row {
	if r.book.pkg.Options.SkipFooter == 0 {
		if !r.readRow(&r.current) {
			return nil
		}
		return &r.current
	}
	for r.nonBlankCandidates <= r.book.pkg.Options.SkipFooter {
		var ahead row
		if !r.readRow(&ahead) {
			return nil
		}
		r.footerCandidates = append(r.footerCandidates, ahead)
		if !ahead.isBlank() {
			r.nonBlankCandidates++
		}
	}
	r.current, r.footerCandidates = r.footerCandidates[0], r.footerCandidates[1:]
	if !r.current.isBlank() {
		r.nonBlankCandidates--
	}
	return &r.current
}

// readRow reads the next row element into the memory of into, and reports whether it succeeded.
// After the last row, it reads the rest of the part.
func (r *rowReader) readRow(into *row) bool {
	s := r.scanner
	for ; !r.ended && s.Child(); s.Skip() {
		if !s.Is("row") {
			continue
		}
		line := r.line + 1
		if number := s.RawAttr("r"); number != nil {
			line = parseIndex(number)
		}
		if line <= r.line || line > maxRowsRead {
			s.Fail(corruptf("the row after row %d has the number %q, which is out of order or invalid", r.line, s.RawAttr("r")))
		}
		r.line = line
		*into = row{line: line, text: into.text[:0], cells: into.cells[:0]}
		r.readCells(into)
		return s.Err() == nil
	}
	if !r.ended {
		r.ended = true
		for ; s.Child(); s.Skip() {
			r.hasMergedCells = r.hasMergedCells || s.Is("mergeCells")
		}
		_ = s.Finish() // The scanner keeps the error.
	}
	return false
}

// readCells reads the cells of the row element that the scanner has entered.
func (r *rowReader) readCells(into *row) {
	s, column := r.scanner, 0
	var matched rawCell
	for {
		cell := &matched
		switch n := matched.match(s.Buffered()); {
		case n > 0:
			s.Advance(n)
		case !s.Child():
			return
		case s.Is("c"):
			cell = &r.scanned
			cell.scan(s)
		default:
			s.Skip()
			continue
		}
		column++ // A cell without a reference follows the previous cell.
		if cell.column != 0 && cell.column < column || column > maxColumns {
			s.Fail(corruptf("a cell of row %d is out of order, or has no such column", r.line))
		}
		column = max(column, cell.column)
		r.addCell(into, cell, column)
	}
}

// addCell formats a cell and adds it to a row, unless it is empty.
func (r *rowReader) addCell(into *row, c *rawCell, column int) {
	start := len(into.text)
	rowText, flags, ok := r.book.formatter.appendCell(into.text, c)
	switch size := uint32(len(rowText)-start) | flags; {
	case !ok:
		r.scanner.Fail(corruptf("the cell %s%d has the value %.40q, which its type or its style does not allow", appendColumnName(nil, column), r.line, c.value))
	case len(rowText) > r.book.pkg.Limits.RecordBytes:
		r.scanner.Fail(markup.ErrTooLong)
	case size != 0:
		into.text = rowText
		into.cells = append(into.cells, placedCell{raw.Cell{Start: uint32(start), Size: size}, column})
	}
}
