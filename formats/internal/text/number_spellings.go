package text

import (
	"bytes"
	"cmp"
	"math"

	"github.com/berthdata/berth/connector"
)

// twinSearchRows is how many rows are searched for two spellings of one number. Inference
// passes over most cells unread, so a search of the whole sample would slow down every open.
const twinSearchRows = 1000

// twinSpellings are two cells of a column that differ only in trailing zeros, as the
// versions 1.10 and 1.1 do.
type twinSpellings struct {
	column        int // in Table.columns
	padded, other string
}

// findTwinSpellings searches the first block of a file, in the columns that are being inferred as fractions.
func (t *Table) findTwinSpellings(b *Block, profiles []profile) (found []twinSpellings) {
	for i, c := range t.columns {
		p := &profiles[i]
		if t.Sheet != nil || c.typ.Kind() != 0 || p.count[classNumber] < p.total || p.numbers.marked == "" {
			continue
		}
		rows := t.cells(b, c).rows(0, twinSearchRows)
		if padded, other := findTwins(&rows, cmp.Or(p.mark, p.numbers.proven(), '.')); padded != "" {
			found = append(found, twinSpellings{i, padded, other})
		}
	}
	return found
}

func (t *Table) noteTwinSpellings(found []twinSpellings) {
	for _, twins := range found {
		if c := t.columns[twins.column]; c.typ != connector.String {
			t.note("column %q is read as numbers, so %.40q and %.40q are the same value; if they are versions or codes, declare it a string",
				c.name, twins.padded, twins.other)
		}
	}
}

// findTwins returns a number with trailing zeros and another spelling of it, or two empty strings.
func findTwins(c *cells, mark byte) (padded, other string) {
	if !mayHaveTwins(c, mark) {
		return "", ""
	}
	spellings := map[string]string{}
	for row := range c.n {
		cell := c.trimmed(row)
		bare := cell
		if bytes.IndexByte(cell, mark) >= 0 && !bytes.ContainsAny(cell, "eE") {
			bare = bytes.TrimSuffix(bytes.TrimRight(cell, "0"), []byte{mark})
		}
		switch earlier, seen := spellings[string(bare)]; {
		case !seen:
			spellings[string(bare)] = string(cell)
		case len(earlier) > len(cell):
			return earlier, string(cell)
		case len(earlier) < len(cell):
			return string(cell), earlier
		}
	}
	return "", ""
}

// mayHaveTwins rules out, without allocating, the columns that one program printed: those with a
// fixed number of decimals, and those with as few as each value needs.
func mayHaveTwins(c *cells, mark byte) bool {
	fewest, mostPadded := math.MaxInt, 0 // decimals of any cell, and of one that ends in a zero
	for row := range c.n {
		cell := c.at(row).In(c.text)
		if len(cell) == 0 {
			continue
		}
		decimals := 0
		if at := bytes.IndexByte(cell, mark); at >= 0 {
			decimals = len(cell) - at - 1
		}
		if fewest = min(fewest, decimals); cell[len(cell)-1] == '0' {
			mostPadded = max(mostPadded, decimals)
		}
	}
	return mostPadded > fewest
}
