package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A rowCounter numbers the rows of a file as they are parsed, good and bad alike, and tells which come
// before the file's firstRow. Because bad rows count too, the numbers stay right if a changed setting
// makes a row good that an earlier run rejected.
//
// The parser reports the bad rows of a batch before the batch itself, so a bad row's number is not known
// when it is reported. Placing a bad row means finding its number later, by comparing its line with the
// lines of the good rows.
type rowCounter struct {
	file     *file
	reject   func(connector.BadRow) error
	hasLines bool // the last column of each batch has the line numbers

	counted         int64              // how many rows have been numbered; those in unplaced and newBad have not
	newBad          int64              // how many bad rows were reported without being placed, since no earlier run can have seen them
	unplaced        []connector.BadRow // the bad rows that an earlier run may have seen, until they are placed
	alreadyReported int64              // how many more bad rows may count as already reported by an earlier run
	placed          []int64            // the numbers of the bad rows that have been placed, if the file has arrivals

	lastGoodLine, lastBadLine int64
}

// newRowCounter takes the function that reports a bad row, or nil if none is tolerated.
func newRowCounter(f *file, reject func(connector.BadRow) error) *rowCounter {
	c := &rowCounter{file: f, reject: reject}
	if f.continues != nil {
		c.alreadyReported = f.continues.rejected
	}
	return c
}

// configure makes a scan report to the counter. It takes the names of the columns to read.
func (c *rowCounter) configure(scan *connector.Scan, layout formats.Layout, columns []string) {
	if c.reject == nil {
		return
	}
	scan.OnBadRow = c.badRow
	for _, field := range layout.Virtual {
		if field.Name == connector.LineColumn && !layout.Schema.HasField(field.Name) {
			scan.Columns, c.hasLines = append(columns, field.Name), true
		}
	}
}

// badRow is the scan's OnBadRow.
func (c *rowCounter) badRow(bad connector.BadRow) error {
	c.lastBadLine = bad.Line
	if c.counted+int64(len(c.unplaced)) < c.rowsToPlace() {
		c.unplaced = append(c.unplaced, bad)
		return nil
	}
	c.newBad++
	return c.reject(bad)
}

// rowsToPlace returns how many of the first rows need their exact numbers.
func (c *rowCounter) rowsToPlace() int64 {
	if arrivals := c.file.arrivals; len(arrivals) > 0 {
		return max(c.file.reportedRows, arrivals[len(arrivals)-1].FirstRow)
	}
	return c.file.reportedRows
}

// goodRowsBefore returns how many rows before the row numbered firstRow are not known to be bad.
func (c *rowCounter) goodRowsBefore(firstRow int64) int64 {
	bad, _ := slices.BinarySearch(c.placed, firstRow)
	return firstRow - int64(bad)
}

// skip counts the rows of a batch, and returns how many of them come before firstRow.
func (c *rowCounter) skip(batch arrow.RecordBatch) (skipped int64, _ error) {
	var lines []int64
	if c.hasLines {
		lines = batch.Column(int(batch.NumCols()) - 1).(*array.Int64).Int64Values()
		c.lastGoodLine = lines[len(lines)-1]
	}
	row := int64(0)
	for ; len(c.unplaced) > 0 && row < int64(len(lines)); row++ {
		for len(c.unplaced) > 0 && c.nextBadRowPrecedes(lines[row]) {
			if err := c.placeNext(); err != nil {
				return 0, err
			}
		}
		c.counted++
		if c.counted <= c.file.firstRow {
			skipped++
		}
	}
	// No bad row lies among the remaining rows, so they are counted all at once.
	rest := batch.NumRows() - row
	skipped += min(rest, max(0, c.file.firstRow-c.counted))
	c.counted += rest
	return skipped, c.placeAll()
}

// nextBadRowPrecedes reports whether the first unplaced bad row comes before the good row on a line.
// Elements of a JSON array may share a line. The bad row is then taken to come first only if an earlier
// run reported more bad rows than have been placed so far.
func (c *rowCounter) nextBadRowPrecedes(goodLine int64) bool {
	badLine := c.unplaced[0].Line
	if badLine == goodLine {
		return c.alreadyReported > 0
	}
	return badLine < goodLine
}

// placeNext counts the first of the unplaced bad rows, and reports it unless an earlier run has.
func (c *rowCounter) placeNext() error {
	bad, number := c.unplaced[0], c.counted
	c.unplaced = c.unplaced[1:]
	c.counted++
	if len(c.file.arrivals) > 0 {
		c.placed = append(c.placed, number)
	}
	isSkipped := number < c.file.firstRow
	wasReported := number < c.file.reportedRows && c.alreadyReported > 0
	if isSkipped || wasReported {
		c.alreadyReported--
		return nil
	}
	if err := c.reject(bad); err != nil {
		return fmt.Errorf("%s: line %d: %w", bad.File, bad.Line, err)
	}
	return nil
}

func (c *rowCounter) placeAll() error {
	for len(c.unplaced) > 0 {
		if err := c.placeNext(); err != nil {
			return err
		}
	}
	return nil
}

// finish records how many rows the file has, and how it ends.
func (c *rowCounter) finish(options formats.Options) error {
	if err := c.placeAll(); err != nil {
		return err
	}
	f := c.file
	f.totalRows = c.counted + c.newBad
	f.endsRejected = c.hasLines && c.lastBadLine > c.lastGoodLine
	blank := " \t"
	if !options.KeepEmptyRows {
		blank += options.Separator
	}
	hasUnterminatedLine := f.fingerprint != nil && strings.Trim(f.fingerprint.unterminatedLine, blank) != ""
	f.endsMidLine = hasUnterminatedLine && f.Rows > 0 && !f.endsRejected
	return nil
}
