package raw

import (
	"bytes"

	"github.com/berthdata/berth/internal/text/jsontext"
)

// JSONCell scans the JSON value that starts at text[i], allowing depth levels of nesting.
// It returns the cell of the value and the offset after it. If the value is invalid, that
// offset is one of the negative error codes of package jsontext.
//
// A null has a Size of 0, but keeps its Start. No value within an object starts at offset 0,
// so callers use a Start of 0 to mean that a key is absent.
func JSONCell(text []byte, i, depth int) (cell Cell, end int) {
	if i >= len(text) {
		return Cell{}, jsontext.Malformed
	}
	switch first := text[i]; {
	case first == '"':
		var escaped bool
		end, escaped = jsontext.String(text, i)
		cell = Cell{Start: uint32(i + 1), Size: uint32(end-i-2) | Quoted}
		if escaped {
			cell.Size |= Escaped
		}
		return cell, end
	case first <= '9':
		end = jsontext.Number(text, i)
	case first == 'n':
		return Cell{Start: uint32(i)}, jsontext.Literal(text, i)
	default:
		end = jsontext.Value(text, i, depth)
	}
	if end == jsontext.Malformed {
		end = ScanNonFinite(text, i)
	}
	return Cell{Start: uint32(i), Size: uint32(end - i)}, end
}

// ScanNonFinite returns the offset after the NaN, Infinity or -Infinity at text[i], or
// [jsontext.Malformed] if there is none. JSON does not allow these words, but Python writes them.
func ScanNonFinite(text []byte, i int) int {
	for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(text[i:], []byte(word)) {
			return i + len(word)
		}
	}
	return jsontext.Malformed
}

// IsNonFinite reports whether value is exactly NaN, Infinity or -Infinity.
func IsNonFinite(value []byte) bool { return ScanNonFinite(value, 0) == len(value) }

// NewJSONColumn returns a column of JSON values.
func NewJSONColumn(text []byte, cells []Cell, stride, rows int) *Column {
	return &Column{Text: text, Cells: cells, Stride: stride, Len: rows, JSON: true, Unescape: unescapeJSON}
}

// unescapeJSON is the [UnescapeFunc] of JSON strings.
func unescapeJSON(dst, text []byte, _ bool) ([]byte, bool) { return jsontext.Unescape(dst, text) }

// AsJSON returns the column as JSON values. The cells of a CSV file or a spreadsheet are
// unescaped and scanned first. Those that are not valid JSON become NULL, and their rows
// are returned as malformed.
func (c *Column) AsJSON(depth int) (values *Column, malformed []int) {
	if c.JSON {
		return c, nil
	}
	text := []byte{' '} // The space keeps the first cell from starting at offset 0.
	cells := make([]Cell, c.Len)
	for row := range cells {
		value := c.Trimmed(row)
		if value == nil {
			continue
		}
		start := len(text)
		text = append(text, value...)
		if cell, end := JSONCell(text, start, depth); end == len(text) {
			cells[row] = cell
		} else {
			malformed = append(malformed, row)
		}
	}
	return NewJSONColumn(text, cells, 1, c.Len), malformed
}

// IsNested reports whether a cell of the column is a JSON array or object.
func (c *Column) IsNested(cell Cell) bool {
	// The characters [ and { differ only in the bit 0x20.
	return c.JSON && cell.Size != 0 && cell.Size&Quoted == 0 && c.Text[cell.Start]|0x20 == '{'
}

// IsObject reports whether a cell of the column is a JSON object.
func (c *Column) IsObject(cell Cell) bool { return c.IsNested(cell) && c.Text[cell.Start] == '{' }

// EachMember calls visit with the unescaped key and the value of each member of a well-formed
// object. It stops and returns false if visit returns false or a key cannot be unescaped.
func (c *Column) EachMember(object Cell, depth int, visit func(key []byte, value Cell) bool) bool {
	text := c.Text
	for i := jsontext.Space(text, int(object.Start)+1); text[i] != '}'; {
		key, start := jsontext.Key(text, i)
		if start < 0 {
			return false
		}
		value, end := JSONCell(text, start, depth-1)
		ok := end >= 0
		if ok && bytes.IndexByte(key, '\\') >= 0 {
			key, ok = jsontext.Unescape(nil, key)
		}
		if !ok || !visit(key, value) {
			return false
		}
		i = jsontext.Space(text, end)
		if text[i] == ',' {
			i = jsontext.Space(text, i+1)
		}
	}
	return true
}
