package excel

import "github.com/berthdata/berth/formats/excel/internal/markup"

// A rawCell is a c element as it is stored. Its slices are valid until the next cell is read.
type rawCell struct {
	column     int // starting at 1; 0 if the cell has no reference, and -1 if the reference is malformed
	styleIndex int // the attribute s
	cellType   cellType
	value      []byte
	hasValue   bool
	formula    []byte // with a leading "=", or empty
}

// A cellType is the attribute t of a cell (ST_CellType).
type cellType uint8

const (
	cellNumber cellType = iota
	cellSharedString
	cellString
	cellBoolean
	cellError
	cellISODate
	cellUnknown
)

func parseCellType(t []byte) cellType {
	switch string(t) {
	case "", "n":
		return cellNumber
	case "s":
		return cellSharedString
	case "str", "inlineStr":
		return cellString
	case "b":
		return cellBoolean
	case "e":
		return cellError
	case "d":
		return cellISODate
	}
	return cellUnknown
}

// parseColumn returns the column of a cell reference such as AB12, in the form of rawCell.column.
func parseColumn(ref []byte) (column int) {
	for _, c := range ref {
		c |= 0x20 // to lower case
		if c-'a' >= 26 {
			break
		}
		column = column*26 + int(c-'a') + 1
		if column > maxColumns {
			return -1
		}
	}
	if column == 0 && len(ref) > 0 {
		return -1
	}
	return column
}

// appendColumnName appends the letters of a column: A for 1, and AA for 27.
func appendColumnName(dst []byte, column int) []byte {
	if column > 26 {
		dst = appendColumnName(dst, (column-1)/26)
	}
	return append(dst, byte('A'+(column-1)%26))
}

// parseIndex parses a number of up to nine digits. It returns 0 for no digits, and -1 if they are malformed.
func parseIndex(digits []byte) (n int) {
	for i, c := range digits {
		if c-'0' > 9 || i == 9 {
			return -1
		}
		n = n*10 + int(c-'0')
	}
	return n
}

// match is the fast path of scan. It reads the cell at the start of b if that has the form which
// nearly all cells have: one-letter attributes, and at most one value that needs no unescaping.
// It returns the length of the cell, or 0 if the cell has any other form.
func (c *rawCell) match(b []byte) int {
	if !hasPrefix(b, "<c") {
		return 0
	}
	*c = rawCell{}
	i := len("<c")
	for i+4 < len(b) && b[i] == ' ' && b[i+2] == '=' && b[i+3] == '"' {
		end := i + 4
		for end < len(b) && b[end] != '"' {
			end++
		}
		switch value := b[i+4 : end]; b[i+1] {
		case 'r':
			c.column = parseColumn(value)
		case 's':
			c.styleIndex = parseIndex(value)
		case 't':
			c.cellType = parseCellType(value)
		}
		i = min(end+1, len(b))
	}
	var n int
	switch rest := b[i:]; {
	case hasPrefix(rest, "><v>"):
		c.value, n = matchPlainText(rest, "><v>", "</v></c>")
	case hasPrefix(rest, "/>"):
		return i + len("/>")
	case c.cellType == cellString:
		c.value, n = matchPlainText(rest, "><is><t>", "</t></is></c>")
	}
	if n == 0 {
		return 0
	}
	c.hasValue = true
	return i + n
}

// scan reads any cell that s has entered. It reuses the memory of c's slices.
func (c *rawCell) scan(s *markup.Scanner) {
	*c = rawCell{
		column:     parseColumn(s.RawAttr("r")),
		styleIndex: parseIndex(s.RawAttr("s")),
		cellType:   parseCellType(s.RawAttr("t")),
		value:      c.value[:0],
		formula:    c.formula[:0],
	}
	for inline := false; s.Child(); {
		switch {
		case s.Is("is"):
			c.value, c.hasValue = appendRichText(s, c.value[:0]), true
			c.cellType, inline = cellString, true
		case s.Is("v") && !inline:
			c.value, c.hasValue = markup.DecodeXstring(s.Text(c.value[:0])), true
		case s.Is("f"):
			c.formula = s.Text(append(c.formula[:0], '='))
		default:
			s.Skip()
		}
	}
}
