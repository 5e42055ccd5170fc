package raw

import (
	"slices"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// An arrayIndex remembers the elements of the JSON arrays that were scanned in one field while
// a block was split, so that decoding does not scan them again. It may lack some arrays.
type arrayIndex struct {
	arrays   []indexedArray // in the order of the text
	elements []Cell
}

type indexedArray struct {
	start       uint32 // its offset in the block's text
	elementsEnd uint32 // the index in arrayIndex.elements after its last element
}

// maxIndexedText is the size of the largest block whose arrays are indexed. The limit
// exists because the cells of short elements take more memory than their text.
const maxIndexedText = 4 << 20

// ScanArray is like [JSONCell] for the array at b.Text[i], which is the value of a field.
// It also remembers the elements for [Column.Elements].
func (b *Block) ScanArray(field, i, depth int) (cell Cell, end int) {
	if depth > 0 && len(b.Text) <= maxIndexedText {
		index := b.arrayIndexOf(field)
		if elements, end := appendElements(index.elements, b.Text, i, depth, false); end >= 0 {
			index.elements = elements
			index.arrays = append(index.arrays, indexedArray{start: uint32(i), elementsEnd: uint32(len(elements))})
			return Cell{Start: uint32(i), Size: uint32(end - i)}, end
		}
	}
	return JSONCell(b.Text, i, depth)
}

// arrayIndexOf returns the index of a field. A new index reuses memory from the block's last use.
func (b *Block) arrayIndexOf(field int) *arrayIndex {
	for n := len(b.arrays); n <= field; n++ {
		b.arrays = slices.Grow(b.arrays, 1)[:n+1]
		recycled := b.arrays[n]
		b.arrays[n] = arrayIndex{arrays: recycled.arrays[:0], elements: recycled.elements[:0]}
	}
	return &b.arrays[field]
}

// appendElements appends the cells of the array at text[i], and returns the offset after the
// array. That offset is negative if the array is malformed.
func appendElements(dst []Cell, text []byte, i, depth int, allowNonFinite bool) ([]Cell, int) {
	if text[i] != '[' {
		return dst, jsontext.Malformed
	}
	i = jsontext.Space(text, i+1)
	if i < len(text) && text[i] == ']' {
		return dst, i + 1
	}
	for {
		cell, end := JSONCell(text, i, depth-1)
		if end < 0 || !allowNonFinite && endsNonFinite(text[end-1]) {
			return dst, jsontext.Malformed
		}
		dst = append(dst, cell)
		switch i = jsontext.Space(text, end); {
		case i < len(text) && text[i] == ',':
			i = jsontext.Space(text, i+1)
		case i < len(text) && text[i] == ']':
			return dst, i + 1
		default:
			return dst, jsontext.Malformed
		}
	}
}

// endsNonFinite reports whether a value that ends in last is NaN or Infinity.
// No valid JSON value ends in either letter.
func endsNonFinite(last byte) bool { return last == 'N' || last == 'y' }

// An ArrayState says what [Column.Elements] found in one row.
type ArrayState uint8

// A row that is NULL or malformed contributes no elements.
const (
	ValidArray ArrayState = iota
	NullArray
	MalformedArray
)

// Elements splits a column of JSON arrays, and returns the elements of all rows as one column.
// Unless visit is nil, it is called for each row with the number of elements up to the end of that row.
func (c *Column) Elements(depth int, visit func(row, end int, state ArrayState)) *Column {
	elements := NewJSONColumn(nil, nil, 1, 0)
	if c.JSON {
		elements.Text = c.Text
	}
	indexed := c.arrays.arrays
	for row := range c.Len {
		cell, state := c.At(row), NullArray
		switch {
		case len(indexed) > 0 && indexed[0].start == cell.Start && c.IsNested(cell):
			elements.Cells = slices.Clip(c.arrays.elements[:indexed[0].elementsEnd])
			indexed, state = indexed[1:], ValidArray
		case !c.JSON:
			// The array is within a CSV field or a spreadsheet cell, and must be unescaped first.
			if value := c.Trimmed(row); value != nil {
				start := len(elements.Text)
				elements.Text = append(elements.Text, value...)
				state = elements.appendArray(start, len(elements.Text), depth)
			}
		case c.IsNested(cell):
			state = elements.appendArray(int(cell.Start), int(cell.Start+cell.Len()), depth)
			indexed = nil // The cells so far are no longer a prefix of the indexed ones.
		case cell.Size != 0:
			state = MalformedArray
		}
		if visit != nil {
			visit(row, len(elements.Cells), state)
		}
	}
	elements.Len = len(elements.Cells)
	return elements
}

// appendArray adds a cell for each element of the array in c.Text[start:end], if it is valid.
func (c *Column) appendArray(start, end, depth int) ArrayState {
	cells, arrayEnd := appendElements(c.Cells, c.Text[:end], start, depth, true)
	if arrayEnd != end {
		return MalformedArray
	}
	c.Cells = cells
	return ValidArray
}
