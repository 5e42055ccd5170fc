package text

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/berthdata/berth/connector"
)

// This file finds two cells of a column that differ only in trailing zeros, as the versions 1.10
// and 1.1 do. A quick look at the first rows rules that out for most files, and only the others
// have their sample read again.

// paddingRows is how many rows get the quick look. Inference passes over most cells unread, so
// a look at the whole sample would slow down every open.
const paddingRows = 1000

// A padding says how many decimals the first numbers of a column have.
type padding struct {
	rows       int
	fewest     int // decimals of any cell
	mostPadded int // decimals of a cell that ends in a zero
}

// isIrregular is false for a column that one program printed: with a fixed number of decimals,
// or with as few as each value needs.
func (p padding) isIrregular() bool { return p.mostPadded > p.fewest }

// measurePadding takes in a block of the sample, after the profiles have.
func (t *Table) measurePadding(b *Block, profiles []profile, paddings []padding) {
	for i, c := range t.columns {
		p, found := &profiles[i], &paddings[i]
		if found.rows >= paddingRows || t.Sheet != nil || c.typ.Kind() != 0 || p.numbers.marked == "" || p.count[classNumber] < p.total {
			continue
		}
		if found.rows == 0 && !p.numbers.Integers { // Blocks of only whole numbers were passed over.
			found.fewest = math.MaxInt
		}
		rows := t.cells(b, c).rows(0, paddingRows-found.rows)
		found.add(&rows, cmp.Or(p.mark, p.numbers.proven(), '.'))
	}
}

func (p *padding) add(c *cells, mark byte) {
	p.rows += c.n
	for row := range c.n {
		cell := c.at(row).In(c.text)
		if len(cell) == 0 {
			continue
		}
		decimals := 0
		if at := bytes.IndexByte(cell, mark); at >= 0 {
			decimals = len(cell) - at - 1
		}
		if p.fewest = min(p.fewest, decimals); cell[len(cell)-1] == '0' {
			p.mostPadded = max(p.mostPadded, decimals)
		}
	}
}

// noteTwinSpellings adds a note for each column of numbers whose first rows spell one of them in two ways.
func (t *Table) noteTwinSpellings(ctx context.Context, sampled *Source, paddings []padding) error {
	searches := make([]spellings, len(t.columns)) // nil where there is nothing to search for
	open := 0
	for i, c := range t.columns {
		if paddings[i].isIrregular() && c.isNumeric() && c.typ != connector.Int64 {
			searches[i] = spellings{}
			open++
		}
	}
	if open == 0 {
		return nil
	}
	seen := 0
	_, err := sampled.Sample(ctx, func(b *Block) error {
		for i, c := range t.columns {
			if searches[i] == nil {
				continue
			}
			rows := t.cells(b, c).rows(0, paddingRows-seen)
			if earlier, later := searches[i].findTwins(&rows, c.numerals.point()); later != "" {
				t.note("column %q is read as numbers, so %.40q and %.40q are the same value; if they are versions or codes, declare it a string", c.name, earlier, later)
				searches[i] = nil
				open--
			}
		}
		if seen += len(b.Rows); seen >= paddingRows || open == 0 {
			return errSettled
		}
		return nil
	})
	if errors.Is(err, errSettled) {
		return nil
	}
	return err
}

// spellings maps a number without its trailing zeros to the first cell that had it.
type spellings map[string]string

// findTwins takes in c, and returns the first two spellings of one number, or two empty strings.
func (s spellings) findTwins(c *cells, mark byte) (earlier, later string) {
	for row := range c.n {
		cell := c.trimmed(row)
		bare := cell
		if bytes.IndexByte(cell, mark) >= 0 && !bytes.ContainsAny(cell, "eE") {
			bare = bytes.TrimSuffix(bytes.TrimRight(cell, "0"), []byte{mark})
		}
		if first, seen := s[string(bare)]; !seen {
			s[string(bare)] = string(cell)
		} else if first != string(cell) {
			return first, string(cell)
		}
	}
	return "", ""
}
