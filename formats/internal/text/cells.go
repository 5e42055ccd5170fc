package text

import (
	"bytes"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// cells is one column of a grid.
type cells struct {
	text     []byte
	grid     []Cell // from the column's first cell
	stride   int
	n        int
	json     bool
	typed    bool // a quoted cell is text, whatever it looks like, and no other is
	unescape func(dst, text []byte, quoted bool) ([]byte, bool)
	lists    lists // what splitting found of its arrays
	scratch  []byte
}

func (s *Source) column(b *Block, field int) *cells {
	c := &cells{text: b.Text, grid: b.Cells[min(field, len(b.Cells)):], stride: s.Fields, n: len(b.Rows), json: s.JSON, unescape: unreadable}
	if field < len(b.lists) {
		c.lists = b.lists[field]
	}
	if s.Sheet == nil {
		c.unescape = s.Syntax.Unescape
	}
	return c
}

func (c *cells) at(row int) Cell { return c.grid[row*c.stride] }

// rows returns at most n of the cells, from a row on.
func (c *cells) rows(first, n int) cells {
	part := *c
	part.grid, part.n = c.grid[first*c.stride:], min(n, c.n-first)
	return part
}

// value returns the unescaped text of a cell, which the next call may overwrite.
func (c *cells) value(row int) (_ []byte, ok bool) {
	cell := c.at(row)
	if cell.Size&Escaped == 0 {
		return cell.In(c.text), true
	}
	c.scratch, ok = c.unescape(c.scratch[:0], cell.In(c.text), cell.Size&Quoted != 0)
	return c.scratch, ok
}

// trimmed is value for a type other than string, where spaces around a value do
// not count. It returns nil for NULL: in CSV, any cell with nothing else.
func (c *cells) trimmed(row int) []byte {
	value, ok := c.value(row)
	if !ok {
		return c.at(row).In(c.text)
	}
	if trimmed := bytes.TrimSpace(value); len(trimmed) > 0 {
		return trimmed
	}
	if c.json && c.at(row).Size != 0 {
		return []byte{}
	}
	return nil
}

// nested tells whether a cell is a JSON array or object.
func (c *cells) nested(cell Cell) bool {
	return c.json && cell.Size != 0 && cell.Size&Quoted == 0 && c.text[cell.Start]|0x20 == '{'
}

// nullify makes NULL of the cells that equal one of values. With quotes that
// protect, a quoted cell is spared.
func (c *cells) nullify(values []string, quotesProtect bool) {
	own := make([]Cell, c.n) // The block's cells still say where the text is.
	for row := range own {
		if value, _ := c.value(row); quotesProtect && c.at(row).Size&Quoted != 0 || !IsListed(values, value) {
			own[row] = c.at(row)
		}
	}
	c.grid, c.stride = own, 1
}

// IsListed tells whether a cell is one of values, perhaps with spaces around it.
func IsListed(values []string, cell []byte) bool {
	word := bytes.TrimSpace(cell)
	for _, value := range values {
		if value == string(cell) || value == string(word) && value != "" {
			return true
		}
	}
	return false
}

// JSONCell scans the JSON value at i, and returns its cell and its end, which is
// negative if the value is malformed. The Start of the cell is never 0.
func JSONCell(text []byte, i, depth int) (Cell, int) {
	if i >= len(text) {
		return Cell{}, jsontext.Malformed
	}
	var end int
	switch c := text[i]; {
	case c == '"':
		var escaped bool
		end, escaped = jsontext.String(text, i)
		cell := Cell{uint32(i + 1), uint32(end-i-2) | Quoted}
		if escaped {
			cell.Size |= Escaped
		}
		return cell, end
	case c <= '9':
		end = jsontext.Number(text, i)
	case c == 'n':
		return Cell{Start: uint32(i)}, jsontext.Literal(text, i)
	default:
		end = jsontext.Value(text, i, depth)
	}
	if end == jsontext.Malformed {
		end = nonFinite(text, i)
	}
	return Cell{uint32(i), uint32(end - i)}, end
}

// nonFinite scans the words that Python writes for the floats that JSON lacks.
func nonFinite(text []byte, i int) int {
	for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(text[i:], []byte(word)) {
			return i + len(word)
		}
	}
	return jsontext.Malformed
}
