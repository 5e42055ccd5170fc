package sniff

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
	"github.com/berthdata/berth/internal/text/scalar"
)

// This file recognizes a row of totals by adding up the rows above it.

// A columnSum adds up one numeric column, to compare the sum with the value in a suspected total.
type columnSum struct {
	field, fields int  // the position of the column, and the width of a row
	point         byte // its decimal mark

	want    float64 // the value in the suspected total
	sum     float64
	addends int // the number of values other than zero in sum
}

func newColumnSum(c Column, fields int) columnSum {
	return columnSum{field: c.Field, fields: fields, point: c.Numbers.Point()}
}

// parse returns the value of a cell, ignoring any thousands separators and currency.
func (c *columnSum) parse(text []byte) (float64, bool) {
	if len(text) == 0 {
		return 0, false
	}
	value, _, ok := scalar.ParseFloat(text, c.point)
	if !ok {
		isIgnored := func(r rune) bool { return (r < '0' || r > '9') && r != '-' && r != rune(c.point) }
		value, _, ok = scalar.ParseFloat(bytes.Join(bytes.FieldsFunc(text, isIgnored), nil), c.point)
	}
	return value, ok
}

// nonZeroAt returns the value in a row of b, and whether that is a number other than zero.
func (c *columnSum) nonZeroAt(b *raw.Block, row int) (float64, bool) {
	value, ok := c.parse(b.Cells[row*c.fields+c.field].In(b.Text))
	return value, ok && value != 0
}

func (c *columnSum) add(b *raw.Block, row int) {
	if value, ok := c.nonZeroAt(b, row); ok {
		c.sum += value
		c.addends++
	}
}

func (c *columnSum) matches() bool { return math.Abs(c.sum-c.want) <= 1e-11*math.Abs(c.want) }

func (c *columnSum) exceeds() bool { return math.Abs(c.sum) > math.Abs(c.want) && !c.matches() }

// isDistinctive reports whether the suspected total has so many significant digits that it is
// unlikely to equal the sum by chance.
func (c *columnSum) isDistinctive() bool {
	digits := strings.ReplaceAll(strconv.FormatFloat(c.want, 'f', -1, 64), ".", "")
	return len(strings.Trim(digits, "-0")) >= 3
}

// findSumRow examines the last row with numbers in the last block of a file. It returns the line
// of that row if its numbers are the sums of their columns, and otherwise 0.
func findSumRow(ctx context.Context, body *split.Body, columns []Column, b *raw.Block) (line int) {
	row, sums := lastRowWithNumbers(columns, b, body.Fields)
	if len(sums) == 0 {
		return 0
	}
	isSuspect := hasTotalLikeLabel(b, row, body.Fields)

	// An ordinary row is ruled out cheaply, because the rows just above it soon add up to more.
	// Amounts of both signs can exceed their total on the way, though, so a short table with a
	// suspect label is always added up in full.
	const shortTableRows = 1000
	if !isSuspect || b.Offset > 0 || row > shortTableRows {
		sums = slices.DeleteFunc(sums, func(trial columnSum) bool {
			for above := row - 1; above >= 0 && !trial.exceeds(); above-- {
				trial.add(b, above)
			}
			return trial.exceeds() || trial.addends == 0 && row >= tailRows
		})
	}
	if len(sums) == 0 || !isSuspect && b.Offset > maxRereadBytes {
		return 0
	}
	if err := addRowsAbove(ctx, body, b, row, sums); err != nil {
		return 0 // The read itself reports any error.
	}

	// In the column 1, 2, 3 the last number is a sum by chance, so a row with an ordinary label
	// needs more addends, and either a distinctive sum or a second column that matches.
	matches := 0
	for _, c := range sums {
		if !c.matches() || c.addends < 2 || !isSuspect && c.addends < 3 {
			continue
		}
		matches++
		if isSuspect || c.isDistinctive() || matches > 1 {
			return int(b.LineOf(b.Rows[row]))
		}
	}
	return 0
}

// lastRowWithNumbers returns the last row in the tail of b that has a number other than zero,
// and an empty sum for each such number.
func lastRowWithNumbers(columns []Column, b *raw.Block, fields int) (row int, sums []columnSum) {
	const maxSums = 32
	for row = len(b.Rows) - 1; row >= tailStart(b); row-- {
		for _, c := range columns {
			if !c.IsNumeric() || len(sums) == maxSums {
				continue
			}
			sum := newColumnSum(c, fields)
			if value, ok := sum.nonZeroAt(b, row); ok {
				sum.want = value
				sums = append(sums, sum)
			}
		}
		if len(sums) > 0 {
			break
		}
	}
	return row, sums
}

// hasTotalLikeLabel reports whether the first cell of a row suggests a total, or is empty
// although that of the row above is not.
func hasTotalLikeLabel(b *raw.Block, row, fields int) bool {
	label := bytes.TrimSpace(b.Cells[row*fields].In(b.Text))
	if len(label) == 0 {
		return row == 0 || b.Cells[(row-1)*fields].Len() > 0
	}
	return suggestsTotal(string(label))
}

// weakTotalWords suggest a total, but are too common in data to mark one by themselves.
var weakTotalWords = []string{"all", "alle", "overall", "net", "balance", "saldo"}

// suggestsTotal reports whether any word of a label is one of totalWords or weakTotalWords.
func suggestsTotal(label string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(label)) {
		if isTotalLabel(word) || slices.Contains(weakTotalWords, word) {
			return true
		}
	}
	return false
}

// addRowsAbove adds to sums every row of the file above a row of last. It reads the file again,
// unless last is also its first block.
func addRowsAbove(ctx context.Context, body *split.Body, last *raw.Block, row int, sums []columnSum) error {
	end := last.Offset + int64(last.Rows[row].Start)
	addBlock := func(b *raw.Block) error {
		for i := range sums {
			for above := 0; above < len(b.Rows) && b.Offset+int64(b.Rows[above].Start) < end; above++ {
				sums[i].add(b, above)
			}
		}
		return nil
	}
	if last.Offset == 0 {
		return addBlock(last)
	}
	return body.ReadAll(ctx, addBlock)
}

// isSumOfBlock reports whether, in some column, r has the distinctive sum of at least three rows of b.
func isSumOfBlock(r record, columns []Column, b *raw.Block, fields int) bool {
	return slices.ContainsFunc(columns, func(c Column) bool {
		sum := newColumnSum(c, fields)
		var ok bool
		if sum.want, ok = sum.parse([]byte(r.Value(c.Field))); !ok || !c.IsNumeric() {
			return false
		}
		for row := range b.Rows {
			sum.add(b, row)
		}
		return sum.addends >= 3 && sum.matches() && sum.isDistinctive()
	})
}
