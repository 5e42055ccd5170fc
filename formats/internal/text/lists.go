package text

import (
	"slices"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// lists remembers the elements of the JSON arrays that splitting has scanned in
// one field, which spares decoding a second pass. It need not know every array.
type lists struct {
	places   []listPlace // in the order of the text
	elements []Cell
}

// A listPlace has where an array starts in the text, and ends among the elements.
type listPlace struct{ start, end uint32 }

// ScanList is [JSONCell] for the array at i, which is the value of a field.
func (b *Block) ScanList(field, i, depth int) (Cell, int) {
	if depth > 0 && len(b.Text) <= 2*packedBlock { // The elements take more memory than their text.
		l := b.listsOf(field)
		if elements, end := appendElements(l.elements, b.Text, i, depth, false); end >= 0 {
			l.places, l.elements = append(l.places, listPlace{uint32(i), uint32(len(elements))}), elements
			return Cell{uint32(i), uint32(end - i)}, end
		}
	}
	return JSONCell(b.Text, i, depth)
}

// listsOf uses the memory of the block's earlier lists again.
func (b *Block) listsOf(field int) *lists {
	for n := len(b.lists); n <= field; n++ {
		b.lists = slices.Grow(b.lists, 1)[:n+1]
		b.lists[n] = lists{b.lists[n].places[:0], b.lists[n].elements[:0]}
	}
	return &b.lists[field]
}

// appendElements appends the cells of the array at i, and returns its end, which
// is negative if it is malformed. Unless lenient, so is one with NaN or Infinity.
func appendElements(dst []Cell, text []byte, i, depth int, lenient bool) ([]Cell, int) {
	if text[i] != '[' {
		return dst, jsontext.Malformed
	}
	if i = jsontext.Space(text, i+1); i < len(text) && text[i] == ']' {
		return dst, i + 1
	}
	for {
		cell, end := JSONCell(text, i, depth-1)
		if end < 0 || !lenient && endsNonFinite(text[end-1]) {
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

// endsNonFinite tells NaN and Infinity from other values by their last byte.
func endsNonFinite(c byte) bool { return c == 'N' || c == 'y' }

// elements splits cells that hold JSON arrays. It returns the cells of all
// their elements, and calls each for every row, with the number of elements so
// far and the state of the row.
func (c *cells) elements(depth int, each func(row, end int, null, ok bool)) *cells {
	out := &cells{text: c.text, stride: 1, json: true, unescape: unescapeJSON}
	if !c.json {
		out.text = nil
	}
	known := c.lists.places
	for row := range c.n {
		cell := c.at(row)
		if len(known) > 0 && known[0].start == cell.Start && c.nested(cell) {
			out.grid, known = slices.Clip(c.lists.elements[:known[0].end]), known[1:]
			each(row, len(out.grid), false, true)
			continue
		}
		start, end, null := int(cell.Start), int(cell.Start+cell.Len()), cell.Size == 0
		if !c.json { // The array has to be out of its quotes first.
			value := c.trimmed(row)
			start, null = len(out.text), value == nil
			out.text = append(out.text, value...)
			end = len(out.text)
		}
		ok := null
		if !null && (!c.json || c.nested(cell)) {
			ok, known = out.addElements(start, end, depth), nil // From here on the grid is not the known one.
		}
		each(row, len(out.grid), null, ok)
	}
	out.n = len(out.grid)
	return out
}

func (c *cells) addElements(start, end, depth int) bool {
	grid, after := appendElements(c.grid, c.text[:end], start, depth, true)
	if after == end {
		c.grid = grid
	}
	return after == end
}

func unescapeJSON(dst, text []byte, _ bool) ([]byte, bool) { return jsontext.Unescape(dst, text) }
