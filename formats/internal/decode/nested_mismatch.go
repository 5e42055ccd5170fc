package decode

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
)

// DescribeNestedMismatch says which part of a JSON value does not fit the array or struct type
// of the named column.
func DescribeNestedMismatch(value []byte, f Format, name string) string {
	// A value that is too deep for the table's own limit has been reported already.
	const anyDepth = 1000
	text := append([]byte{' '}, value...) // The space keeps the cell from starting at offset 0.
	cell, end := raw.JSONCell(text, 1, anyDepth)
	if end != len(text) {
		return "it is not a JSON value of that shape"
	}
	return findMismatch(singleValue(text, cell), f, name, anyDepth)
}

func singleValue(text []byte, cell raw.Cell) *raw.Column {
	return raw.NewJSONColumn(text, []raw.Cell{cell}, 1, 1)
}

// findMismatch describes the innermost bad part of the first bad value of c. It returns "" if
// every value fits.
func findMismatch(c *raw.Column, f Format, path string, depth int) string {
	d := decoder{Column: c, mem: memory.DefaultAllocator, depth: depth}
	d.decodeField(f, f.Type.Arrow()).Release()
	if len(d.badRows) == 0 {
		return ""
	}

	cell := c.At(d.badRows[0])
	switch kind := f.Type.Kind(); {
	case kind == connector.KindStruct && c.IsObject(cell):
		return findMismatchInObject(c, cell, f.Struct, path, depth)
	case kind == connector.KindArray && c.IsNested(cell) && !c.IsObject(cell):
		elementFormat := f
		elementFormat.Type = f.Type.Elem()
		elements := singleValue(c.Text, cell).Elements(depth, nil)
		if problem := findMismatch(elements, elementFormat, path+"[]", depth-1); problem != "" {
			return problem
		}
	}

	value := fmt.Sprintf("%.40s", cell.In(c.Text))
	if cell.IsQuoted() {
		value = `"` + value + `"`
	}
	return fmt.Sprintf("%s is %s, where %.60s is expected", path, value, f.Type)
}

// findMismatchInObject describes what is wrong with an object that is known not to fit s.
func findMismatchInObject(c *raw.Column, object raw.Cell, s *StructFormat, path string, depth int) (problem string) {
	c.EachMember(object, depth, func(key []byte, value raw.Cell) bool {
		if field := s.find(key, 0); field < 0 {
			problem = fmt.Sprintf("%s has the new key %q", path, key)
		} else {
			problem = findMismatch(singleValue(c.Text, value), s.formats[field], path+"."+string(key), depth-1)
		}
		return problem == ""
	})
	if problem == "" {
		return path + " has a key twice"
	}
	return problem
}
