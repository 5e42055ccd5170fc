package text

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// A structReading is how to read each field of a struct.
type structReading struct {
	names    []string
	readings []reading
	index    map[string]int // into both, by name
}

// find returns the index of a key, or -1. Keys mostly come in the same order, so it tries a guess first.
func (s *structReading) find(key []byte, guess int) int {
	if guess < len(s.names) && s.names[guess] == string(key) {
		return guess
	}
	if i, ok := s.index[string(key)]; ok {
		return i
	}
	return -1
}

// structs decodes JSON objects. The values of each key are a column of their own. A row is
// bad if it is not an object, has a key that is unknown or repeated, or has a bad value.
func (d *decoder) structs(r reading, dt *arrow.StructType) arrow.ArrayData {
	objects, malformed := d.asJSON(d.depth)
	d.bad = append(d.bad, malformed...)
	width := len(r.fields.names)
	grid := make([]Cell, max(d.n, 1)*width)
	for row := range d.n {
		cell, values, field := objects.at(row), grid[row*width:][:width], -1
		if cell.Size == 0 {
			d.setNull(row)
			continue
		}
		fits := objects.isObject(cell) && objects.eachMember(cell, d.depth, func(key []byte, value Cell) bool {
			if field = r.fields.find(key, field+1); field < 0 || values[field].Start != 0 {
				return false
			}
			values[field] = value
			return true
		})
		if !fits {
			d.reject(row)
		}
	}
	children := make([]arrow.ArrayData, width)
	for i, field := range r.fields.readings {
		inner := decoder{cells: jsonCells(objects.text, grid[i:], width, d.n), mem: d.mem, depth: d.depth - 1}
		children[i] = inner.decodeField(field, dt.Field(i).Type)
		d.bad = append(d.bad, inner.bad...)
	}
	slices.Sort(d.bad)
	d.bad = slices.Compact(d.bad)
	return d.finishNested(dt, children)
}

// decodeField is decode for a field of a struct. An inferred one takes only values that it would not respell.
func (d *decoder) decodeField(r reading, dt arrow.DataType) arrow.ArrayData {
	kind := r.typ.Kind()
	if kind == connector.KindArray {
		return d.listOf(r, dt.(*arrow.ListType), (*decoder).decodeField)
	}
	for row := 0; r.inferred && row < d.n; row++ {
		if cell := d.at(row); cell.Size != 0 && !d.fitsVerbatim(cell, kind) {
			d.bad = append(d.bad, row)
		}
	}
	return d.decode(r, dt)
}

func jsonCells(text []byte, grid []Cell, stride, n int) *cells {
	return &cells{text: text, grid: grid, stride: stride, n: n, json: true, unescape: unescapeJSON}
}

// asJSON returns the cells as JSON values. Those of a CSV file or a sheet have to be taken
// out of their quotes; it also returns the rows that are then malformed, and makes them NULL.
func (c *cells) asJSON(depth int) (_ *cells, malformed []int) {
	if c.json {
		return c, nil
	}
	text, grid := []byte{' '}, make([]Cell, c.n) // No cell may start at 0.
	for row := range grid {
		if value := c.trimmed(row); value != nil {
			text = append(text, value...)
			if cell, end := JSONCell(text, len(text)-len(value), depth); end == len(text) {
				grid[row] = cell
			} else {
				malformed = append(malformed, row)
			}
		}
	}
	return jsonCells(text, grid, 1, c.n), malformed
}

func (c *cells) isObject(cell Cell) bool { return c.nested(cell) && c.text[cell.Start] == '{' }

// eachMember calls visit with the unescaped key and the value of each member of a
// well-formed object. It returns false as soon as visit does, or a key cannot be unescaped.
func (c *cells) eachMember(object Cell, depth int, visit func(key []byte, value Cell) bool) bool {
	text := c.text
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
		if i = jsontext.Space(text, end); text[i] == ',' {
			i = jsontext.Space(text, i+1)
		}
	}
	return true
}

// shapeHint says which part of a value does not fit a nested column, and how to read it anyway.
func (c tableColumn) shapeHint(value []byte) string {
	const advice = "; declare the column as a struct that fits it; declared as json, the column takes values of any shape"
	const anyDepth = 1000 // The value has passed the table's own limit, or is reported as malformed.
	text := append([]byte{' '}, value...)
	cell, end := JSONCell(text, 1, anyDepth)
	if end != len(text) {
		return "it is not a JSON value of that shape" + advice
	}
	return findMisfit(jsonCells(text, []Cell{cell}, 1, 1), c.reading, c.name, anyDepth) + advice
}

// findMisfit describes the innermost part of the first bad value among c, or returns "" if none is bad.
func findMisfit(c *cells, r reading, path string, depth int) (problem string) {
	d := decoder{cells: c, mem: memory.DefaultAllocator, depth: depth}
	if d.decodeField(r, r.typ.Arrow()).Release(); len(d.bad) == 0 {
		return ""
	}
	cell := c.at(d.bad[0])
	alone := func(value Cell) *cells { return jsonCells(c.text, []Cell{value}, 1, 1) }
	switch {
	case r.typ.Kind() == connector.KindStruct && c.isObject(cell):
		c.eachMember(cell, depth, func(key []byte, value Cell) bool {
			if field := r.fields.find(key, 0); field < 0 {
				problem = fmt.Sprintf("%s has the new key %q", path, key)
			} else {
				problem = findMisfit(alone(value), r.fields.readings[field], path+"."+string(key), depth-1)
			}
			return problem == ""
		})
		if problem == "" {
			problem = path + " has a key twice"
		}
	case r.typ.Kind() == connector.KindArray && c.nested(cell) && !c.isObject(cell):
		element := r
		element.typ = r.typ.Elem()
		problem = findMisfit(alone(cell).elements(depth, func(int, int, bool, bool) {}), element, path+"[]", depth-1)
	}
	if problem != "" {
		return problem
	}
	value := fmt.Sprintf("%.40s", cell.In(c.text))
	if cell.Size&Quoted != 0 {
		value = `"` + value + `"`
	}
	return fmt.Sprintf("%s is %s, where %.60s is expected", path, value, r.typ)
}
