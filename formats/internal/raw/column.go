package raw

import "bytes"

// An UnescapeFunc appends the value that the text of an [Escaped] cell stands for. The value
// is never longer than the text. The function returns false if the text is invalid.
type UnescapeFunc func(dst, text []byte, quoted bool) ([]byte, bool)

// RejectEscaped is the [UnescapeFunc] of a spreadsheet, where the flag means [Unreadable].
func RejectEscaped(dst, text []byte, _ bool) ([]byte, bool) { return append(dst, text...), false }

// A Column is a view of one column of a grid of cells. The methods that change cells
// work on a copy, so they never change the block that the column came from.
type Column struct {
	Text   []byte
	Cells  []Cell // the cell of a row is Cells[row*Stride]
	Stride int
	Len    int // the number of rows

	// JSON says that each cell is a JSON value, and that a quoted cell is a JSON string.
	JSON bool
	// QuotedIsText says that the cells have types of their own, as in a spreadsheet:
	// a quoted cell is text whatever it looks like, and no other cell is.
	QuotedIsText bool

	Unescape UnescapeFunc

	arrays  arrayIndex
	scratch []byte
}

// Column returns a view of one field of a block whose rows have the given number of fields.
// The caller must set Unescape.
func (b *Block) Column(field, fields int) *Column {
	c := &Column{Text: b.Text, Cells: b.Cells[min(field, len(b.Cells)):], Stride: fields, Len: len(b.Rows)}
	if field < len(b.arrays) {
		c.arrays = b.arrays[field]
	}
	return c
}

// At returns the cell of a row.
func (c *Column) At(row int) Cell { return c.Cells[row*c.Stride] }

// Slice returns a view of at most limit rows, starting at the row first.
func (c *Column) Slice(first, limit int) Column {
	part := *c
	part.Cells = c.Cells[first*c.Stride:]
	part.Len = min(limit, c.Len-first)
	return part
}

// Value returns the unescaped text of a row, and false if the cell cannot be unescaped.
// The next call to Value or Trimmed may overwrite the result.
func (c *Column) Value(row int) (value []byte, ok bool) {
	cell := c.At(row)
	if cell.Size&Escaped == 0 {
		return cell.In(c.Text), true
	}
	c.scratch, ok = c.Unescape(c.scratch[:0], cell.In(c.Text), cell.IsQuoted())
	return c.scratch, ok
}

// Trimmed returns the value of a row without surrounding spaces, which is how every type
// but string reads it. It returns nil for NULL. Outside JSON, a cell of only spaces is NULL.
// A cell that cannot be unescaped is returned as it stands.
func (c *Column) Trimmed(row int) []byte {
	value, ok := c.Value(row)
	if !ok {
		return c.At(row).In(c.Text)
	}
	if trimmed := bytes.TrimSpace(value); len(trimmed) > 0 {
		return trimmed
	}
	if c.JSON && c.At(row).Size != 0 {
		return []byte{}
	}
	return nil
}

// SetNullValues turns the cells that match one of nullValues into NULL.
// If keepQuoted is true, quoted cells are left alone.
func (c *Column) SetNullValues(nullValues []string, keepQuoted bool) {
	cells := make([]Cell, c.Len)
	for row := range cells {
		value, _ := c.Value(row)
		if keepQuoted && c.At(row).IsQuoted() || !IsNullValue(nullValues, value) {
			cells[row] = c.At(row)
		}
	}
	c.Cells, c.Stride = cells, 1
}

// IsNullValue reports whether the text of a cell matches an entry of the null_values option.
// Spaces around the text are ignored, except that the entry "" matches only empty text.
func IsNullValue(nullValues []string, text []byte) bool {
	trimmed := bytes.TrimSpace(text)
	for _, value := range nullValues {
		if value == string(text) || value == string(trimmed) && value != "" {
			return true
		}
	}
	return false
}

// SetNullWhere calls isNull for each cell that is not NULL, in row order, and turns the cell
// into NULL if it returns true.
func (c *Column) SetNullWhere(isNull func(row int, cell Cell) bool) {
	copied := false
	for row := range c.Len {
		if cell := c.At(row); cell.Size == 0 || !isNull(row, cell) {
			continue
		}
		if !copied {
			c.copyCells()
			copied = true
		}
		c.Cells[row] = Cell{}
	}
}

func (c *Column) copyCells() {
	cells := make([]Cell, c.Len)
	for row := range cells {
		cells[row] = c.At(row)
	}
	c.Cells, c.Stride = cells, 1
}

// ReformatUnquoted replaces the text of each cell that has no flags and is not NULL with the
// result of reformat. That function may modify its argument. If it returns nil, the cell
// becomes [Unreadable].
func (c *Column) ReformatUnquoted(reformat func([]byte) []byte) {
	var text []byte
	cells := make([]Cell, c.Len)
	for row := range cells {
		cell, start := c.At(row), len(text)
		flags := cell.Size & (Quoted | Escaped)
		text = append(text, cell.In(c.Text)...)
		if flags == 0 && cell.Size != 0 {
			if value := reformat(text[start:]); value != nil {
				text = append(text[:start], value...)
			} else {
				flags = Unreadable
			}
		}
		cells[row] = Cell{Start: uint32(start), Size: uint32(len(text)-start) | flags}
	}
	c.Text, c.Cells, c.Stride = text, cells, 1
}
