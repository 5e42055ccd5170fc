package infer

import (
	"bytes"
	"cmp"
	"math"

	"github.com/berthdata/berth/formats/internal/raw"
)

// This file finds two cells of a numeric column that differ only in trailing zeros, as the
// versions 1.10 and 1.1 do. Reading them as numbers would make them equal, so the user gets a
// note. The cheap check in DecimalPlaces rules this out for most columns, and only the others
// need the search.

// TrailingZeroRows is the number of rows that are checked and searched. A profile skips most
// cells without reading them, so checking the whole sample would slow down every open.
const TrailingZeroRows = 1000

// DecimalPlaces describes how many decimal places the first numbers of a column have.
// The zero value is ready to use.
type DecimalPlaces struct {
	rows       int
	fewest     int // of any cell
	mostPadded int // of any cell that ends in a zero
}

// Wants reports whether [DecimalPlaces.Add] needs the block that p has just seen. It does only
// for the first rows of an inferred column that has nothing but numbers, some with a decimal mark.
func (d *DecimalPlaces) Wants(p *Profile) bool {
	hasOnlyNumbers := p.count[classNumber] == p.total
	return d.rows < TrailingZeroRows && !p.TypeIsGiven() && p.numbers.markedExample != "" && hasOnlyNumbers
}

// Add adds the cells of the block that p has just seen.
func (d *DecimalPlaces) Add(p *Profile, block *raw.Column) {
	// Earlier blocks were not added if they had only integers, in which case fewest stays 0.
	if d.rows == 0 && !p.numbers.Integers {
		d.fewest = math.MaxInt
	}
	mark := cmp.Or(p.options.DecimalMark, p.numbers.provenMark(), '.')
	c := block.Slice(0, TrailingZeroRows-d.rows)
	d.rows += c.Len
	for row := range c.Len {
		text := c.At(row).In(c.Text)
		if len(text) == 0 {
			continue
		}
		places := 0
		if at := bytes.IndexByte(text, mark); at >= 0 {
			places = len(text) - at - 1
		}
		d.fewest = min(d.fewest, places)
		if text[len(text)-1] == '0' {
			d.mostPadded = max(d.mostPadded, places)
		}
	}
}

// Irregular reports whether the column needs a [TrailingZeroSearch]. A column that one program
// printed does not: it has either a fixed number of places, or as few as each value needs.
func (d *DecimalPlaces) Irregular() bool { return d.mostPadded > d.fewest }

// A TrailingZeroSearch maps each number, without its trailing zeros, to the first cell that had it.
type TrailingZeroSearch map[string]string

// Add adds cells until two of them differ only in trailing zeros, and returns those two.
func (s TrailingZeroSearch) Add(c *raw.Column, mark byte) (earlier, later string, found bool) {
	for row := range c.Len {
		text := c.Trimmed(row)
		shortest := text
		if bytes.IndexByte(text, mark) >= 0 && !bytes.ContainsAny(text, "eE") {
			shortest = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte{mark})
		}
		if first, seen := s[string(shortest)]; !seen {
			s[string(shortest)] = string(text)
		} else if first != string(text) {
			return first, string(text), true
		}
	}
	return "", "", false
}
