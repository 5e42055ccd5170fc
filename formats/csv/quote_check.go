package csv

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/berthdata/berth/formats/internal/text"
)

// A quoteChecker looks for the first row of a block that is well formed, but may have been
// cut in the wrong places because of its quotes. It records that in the block's Doubt.
type quoteChecker struct {
	syntax
	block *text.Block

	// mergedMarks is the fewest marks that a record needs for checkMerged to be called:
	// those of two rows and a pair of quotes, less a last line end that may be missing.
	mergedMarks int
	checked     int // the records that checkMerged has looked at
}

func (s syntax) newQuoteChecker(b *text.Block) quoteChecker {
	c := quoteChecker{syntax: s, block: b, mergedMarks: 2*s.fields + 1}
	if s.trustQuotes {
		c.mergedMarks = math.MaxInt
	}
	return c
}

// checkMerged reports a record that would be several rows if its quotes were text.
func (c *quoteChecker) checkMerged(span text.Span) {
	if rows := c.countRows(c.block.Text[span.Start:span.End]); rows > 1 {
		c.report(span, fmt.Sprintf("a quote joins %d lines into one row, although each has the fields of a row; "+
			"if quotes are plain text in this file, set quote to none", rows))
	}
	// A file with many fields that need their quotes does not use quotes as text.
	// Stopping here keeps the check off the hot path of such a file.
	const enough = 16
	if c.checked++; c.checked == enough || c.block.Doubt.Reason != "" {
		c.mergedMarks = math.MaxInt
	}
}

// checkSplit reports a row in which a quotation spans several fields.
func (c *quoteChecker) checkSplit(row []text.Cell, span text.Span) {
	if c.trustQuotes || c.block.Doubt.Reason != "" {
		return
	}
	if part := c.splitQuotation(c.block.Text, row); part != nil {
		c.report(span, fmt.Sprintf("%.40q is read as several fields, because its quote does not start a field; "+
			"if it is one value, correct the line, and if quotes are plain text in this file, set quote to none", part))
	}
}

func (c *quoteChecker) report(span text.Span, reason string) {
	if c.block.Doubt.Reason == "" {
		c.block.Doubt = text.Fault{Span: span, Reason: reason}
	}
}

// countRows returns how many rows a record would be if its quotes were text, or 0
// if one of them would have the wrong number of fields.
func (s syntax) countRows(record []byte) (rows int) {
	for len(record) > 0 {
		end := bytes.IndexAny(record, "\r\n")
		if end < 0 {
			end = len(record)
		}
		if bytes.Count(record[:end], []byte{s.separator}) != s.fields-1 {
			return 0
		}
		record, rows = bytes.TrimLeft(record[end:], "\r\n"), rows+1
	}
	return rows
}

// splitQuotation finds a quotation that opens in the middle of one unquoted field
// and closes at the end of a later one, as in $3"Shirt, Plaid". It returns the text
// of those fields, or nil. An inch mark, as in 5" nail, opens no quotation.
func (s syntax) splitQuotation(src []byte, row []text.Cell) []byte {
	quote := []byte{s.quote}
	opens := func(cell text.Cell) bool {
		value := cell.In(src)
		_, after, _ := bytes.Cut(value, quote)
		return cell.Size&text.Quoted == 0 && len(after) > 0 && after[0] != ' ' && bytes.Count(value, quote)%2 == 1
	}
	first := slices.IndexFunc(row, opens)
	if first < 0 {
		return nil
	}
	for _, cell := range row[first+1:] {
		if value := bytes.TrimSpace(cell.In(src)); cell.Size&text.Quoted == 0 && bytes.HasSuffix(value, quote) {
			return src[row[first].Start : cell.Start+cell.Len()]
		}
	}
	return nil
}
