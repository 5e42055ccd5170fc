package text

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berthdata/berth/internal/text/scalar"
)

// This file recognizes a row of totals whose label is not among totalWords, by how
// it compares with the rows above it.

// markSummaryByType marks the last record with a value, if it starts with a word
// where the rows above have dates. Above numbers such a word may be a bad key, so
// the record must then also have fewer values than those rows.
func markSummaryByType(records []Record) {
	const comparedRows = 2
	last := len(records) - 1
	for last >= 0 && records[last].hasOnlyNames() {
		last--
	}
	if last < comparedRows || kindOf(records[last].value(0), nil) != kindWord {
		return
	}
	r := &records[last]
	r.isSummary = !slices.ContainsFunc(records[last-comparedRows:last], func(above Record) bool {
		kind := kindOf(above.value(0), nil)
		return kind != kindDate && (kind != kindNumber || above.Filled <= r.Filled)
	})
}

// A columnSum adds up a column of numbers, to compare it with the value in one row.
type columnSum struct {
	tableColumn
	want    float64
	sum     float64
	addends int // that are not zero
}

func (c *columnSum) add(b *Block, fields, row int) {
	if value, ok := c.numberIn(b, fields, row); ok && value != 0 {
		c.sum, c.addends = c.sum+value, c.addends+1
	}
}

func (c *columnSum) matches() bool { return math.Abs(c.sum-c.want) <= 1e-11*math.Abs(c.want) }

func (c *columnSum) exceeds() bool { return math.Abs(c.sum) > math.Abs(c.want) && !c.matches() }

// isDistinctive reports whether the sum has so many significant digits that a row is
// unlikely to have it by chance.
func (c *columnSum) isDistinctive() bool {
	digits := strings.ReplaceAll(strconv.FormatFloat(c.want, 'f', -1, 64), ".", "")
	return len(strings.Trim(digits, "-0")) >= 3
}

func (c tableColumn) numberIn(b *Block, fields, row int) (float64, bool) {
	return c.parseLoosely(b.Cells[row*fields+c.field].In(b.Text))
}

// parseLoosely returns the value of a cell, ignoring its group marks and currency.
func (c tableColumn) parseLoosely(cell []byte) (float64, bool) {
	point := c.numerals.point()
	if len(cell) == 0 {
		return 0, false
	}
	value, _, ok := scalar.ParseFloat(cell, point)
	if !ok {
		isOther := func(r rune) bool { return (r < '0' || r > '9') && r != '-' && r != rune(point) }
		value, _, ok = scalar.ParseFloat(bytes.Join(bytes.FieldsFunc(cell, isOther), nil), point)
	}
	return value, ok
}

// findSumRow returns the line of the last row with numbers in the last block, if those
// are the sums of their columns, and otherwise 0. An ordinary row costs little, because
// the rows just above it soon add up to more.
func (t *Table) findSumRow(ctx context.Context, b *Block) (line int) {
	row, sums := t.lastNumbers(b)
	if len(sums) == 0 {
		return 0
	}
	suggestive := t.hasSuggestiveLabel(b, row)
	// Amounts of both signs may pass their total on the way, so a short table is added up in full.
	const shortTableRows = 1000
	if !suggestive || b.Offset > 0 || row > shortTableRows {
		sums = slices.DeleteFunc(sums, func(c columnSum) bool {
			for above := row - 1; above >= 0 && !c.exceeds(); above-- {
				c.add(b, t.Fields, above)
			}
			return c.exceeds() || c.addends == 0 && row >= tailRows
		})
	}
	if len(sums) == 0 || !suggestive && b.Offset > maxRereadBytes || !t.addRowsAbove(ctx, b, row, sums) {
		return 0
	}
	// In 1, 2, 3 the last is a sum by chance, so an ordinary label needs more evidence.
	matches := 0
	for _, c := range sums {
		if !c.matches() || c.addends < 2 || !suggestive && c.addends < 3 {
			continue
		}
		if matches++; suggestive || c.isDistinctive() || matches > 1 {
			return int(b.lineOf(b.Rows[row]))
		}
	}
	return 0
}

// lastNumbers returns the last row among the tail of b that has numbers other than
// zero, with an empty sum for each.
func (t *Table) lastNumbers(b *Block) (row int, sums []columnSum) {
	const maxColumns = 32
	for row = len(b.Rows) - 1; row >= max(len(b.Rows)-tailRows, 0); row-- {
		for _, c := range t.columns {
			if !c.isNumeric() || len(sums) == maxColumns {
				continue
			}
			if value, ok := c.numberIn(b, t.Fields, row); ok && value != 0 {
				sums = append(sums, columnSum{tableColumn: c, want: value})
			}
		}
		if len(sums) > 0 {
			break
		}
	}
	return row, sums
}

// hasSuggestiveLabel reports whether the first cell of a row is empty where that of
// the row above is not, or has a word that could stand for all rows.
func (t *Table) hasSuggestiveLabel(b *Block, row int) bool {
	label := bytes.TrimSpace(b.Cells[row*t.Fields].In(b.Text))
	if len(label) == 0 {
		return row == 0 || b.Cells[(row-1)*t.Fields].Len() > 0
	}
	return suggestsAllRows(string(label))
}

// sumsUp reports whether a record below b has the sum of at least three of its rows in some column.
func (t *Table) sumsUp(b *Block, r Record) bool {
	return slices.ContainsFunc(t.columns, func(column tableColumn) bool {
		want, ok := column.parseLoosely([]byte(r.value(column.field)))
		c := columnSum{tableColumn: column, want: want}
		for row := 0; ok && column.isNumeric() && row < len(b.Rows); row++ {
			c.add(b, t.Fields, row)
		}
		return c.addends >= 3 && c.matches() && c.isDistinctive()
	})
}

func suggestsAllRows(label string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(label)) {
		if isTotalLabel(word) || slices.Contains([]string{"all", "alle", "overall", "net", "balance", "saldo"}, word) {
			return true
		}
	}
	return false
}

// addRowsAbove adds every row of the file above a row of b to sums. It reads the
// file again if b is not its first block, and reports whether that succeeded.
func (t *Table) addRowsAbove(ctx context.Context, b *Block, row int, sums []columnSum) bool {
	end := b.Offset + int64(b.Rows[row].Start)
	addBlock := func(b *Block) error {
		for i := range sums {
			for above := 0; above < len(b.Rows) && b.Offset+int64(b.Rows[above].Start) < end; above++ {
				sums[i].add(b, t.Fields, above)
			}
		}
		return nil
	}
	if b.Offset == 0 {
		return addBlock(b) == nil
	}
	whole := *t.Source
	whole.Options.Sample = -1
	_, err := whole.Sample(ctx, addBlock)
	return err == nil
}
