package csv

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/berthdata/berth/formats/internal/raw"
)

// A quoteChecker looks for the first row of a block that is well formed, but that its quotes may
// have caused to be split in the wrong places. It records that row as the block's Warning.
type quoteChecker struct {
	syntax
	block *raw.Block

	// minMarksOfJoinedRows is the fewest marks that a record must have for checkJoinedRows to be
	// worth calling: those of two rows and a pair of quotes, less a last line end that may be
	// missing. It is math.MaxInt once the check is switched off.
	minMarksOfJoinedRows int
	recordsChecked       int
}

func newQuoteChecker(s syntax, b *raw.Block) quoteChecker {
	c := quoteChecker{syntax: s, block: b, minMarksOfJoinedRows: 2*s.fields + 1}
	if s.quoteIsGiven {
		c.minMarksOfJoinedRows = math.MaxInt
	}
	return c
}

func (c *quoteChecker) hasWarned() bool { return c.block.Warning.Reason != "" }

func (c *quoteChecker) warn(span raw.Span, reason string) {
	if !c.hasWarned() {
		c.block.Warning = raw.Fault{Span: span, Reason: reason}
	}
}

// checkJoinedRows warns of a record that would be several rows if its quotes were ordinary text.
func (c *quoteChecker) checkJoinedRows(span raw.Span) {
	if rows := c.countRowsIgnoringQuotes(span.In(c.block.Text)); rows > 1 {
		c.warn(span, fmt.Sprintf("a quote joins %d lines into one row, although each has the fields of a row; "+
			"if quotes are plain text in this file, set quote to none", rows))
	}
	// A file with many fields that need their quotes does not use quotes as text.
	// Stopping here keeps the check off the hot path of such a file.
	const maxRecordsChecked = 16
	c.recordsChecked++
	if c.recordsChecked == maxRecordsChecked || c.hasWarned() {
		c.minMarksOfJoinedRows = math.MaxInt
	}
}

// countRowsIgnoringQuotes returns the number of lines in a record, or 0 if one of them does not
// have the number of separators of a row.
func (c *quoteChecker) countRowsIgnoringQuotes(src []byte) (rows int) {
	for ; len(src) > 0; rows++ {
		lineEnd := bytes.IndexAny(src, "\r\n")
		if lineEnd < 0 {
			lineEnd = len(src)
		}
		if bytes.Count(src[:lineEnd], []byte{c.separator}) != c.fields-1 {
			return 0
		}
		src = bytes.TrimLeft(src[lineEnd:], "\r\n")
	}
	return rows
}

// checkSplitQuotation warns of a row in which a quotation spans several fields.
func (c *quoteChecker) checkSplitQuotation(row []raw.Cell, span raw.Span) {
	if c.quoteIsGiven || c.hasWarned() {
		return
	}
	if quotation := findSplitQuotation(c.block.Text, row, c.quote); quotation != nil {
		c.warn(span, fmt.Sprintf("%.40q is read as several fields, because its quote does not start a field; "+
			"if it is one value, correct the line, and if quotes are plain text in this file, set quote to none", quotation))
	}
}

// findSplitQuotation looks for a quotation that opens in the middle of one unquoted field and closes
// at the end of a later one, as in $3"Shirt, Plaid". It returns the text of those fields, or nil.
// An inch mark, as in 5" nail, does not open a quotation.
func findSplitQuotation(src []byte, row []raw.Cell, quoteChar byte) []byte {
	quote := []byte{quoteChar}
	opensQuotation := func(cell raw.Cell) bool {
		value := cell.In(src)
		_, after, _ := bytes.Cut(value, quote)
		return !cell.IsQuoted() && len(after) > 0 && after[0] != ' ' && bytes.Count(value, quote)%2 == 1
	}
	first := slices.IndexFunc(row, opensQuotation)
	if first < 0 {
		return nil
	}
	for _, cell := range row[first+1:] {
		if !cell.IsQuoted() && bytes.HasSuffix(bytes.TrimSpace(cell.In(src)), quote) {
			return src[row[first].Start : cell.Start+cell.Len()]
		}
	}
	return nil
}
