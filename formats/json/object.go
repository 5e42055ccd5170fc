package json

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/bytescan"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// A parser reads the objects of one block.
type parser struct {
	*syntax
	block   *text.Block
	leads   []lead   // from the opening brace, then from each field
	rivals  [][]lead // others that were seen in those places; nil until there is one
	mark    int      // the index of a mark near where parsing is
	scratch []byte
	problem string // what is wrong with the last object, although it is JSON
}

const (
	closed  = -1 // the object has ended
	unknown = -2 // the key is no field
)

func newParser(s *syntax, b *text.Block) *parser {
	b.Marks = bytescan.AppendMarks(b.Marks[:0], b.Text, '"', '\\')
	return &parser{syntax: s, block: b, leads: make([]lead, len(s.names)+1)}
}

// object adds a row of cells for the object at i, and returns its end.
func (p *parser) object(i int) int {
	b := p.block
	first := len(b.Cells)
	b.Cells = slices.Grow(b.Cells, len(p.names))[:first+len(p.names)]
	row := b.Cells[first:]
	clear(row)
	p.problem = ""
	for previous := 0; ; {
		if previous, i = p.follow(row, previous, i); previous == closed || i < 0 {
			return i
		}
		var field int
		if field, i = p.nextField(previous, i); field == closed || i < 0 {
			return i
		}
		if row[field].Start != 0 {
			p.problem = fmt.Sprintf("the key %q is there twice", p.names[field])
		}
		if row[field], i = p.value(field, i); i < 0 {
			return i
		}
		previous = field + 1
	}
}

// value scans the value of a field at i, and returns its cell and its end.
func (p *parser) value(field, i int) (text.Cell, int) {
	if src := p.block.Text; i < len(src) && src[i] == '[' {
		return p.block.ScanList(field, i, p.depth)
	}
	return text.JSONCell(p.block.Text, i, p.depth)
}

// nextField parses from the opening brace or the end of a value to the next
// value of a field, past those of unknown keys, and remembers the way.
func (p *parser) nextField(place, start int) (field, i int) {
	if p.recall(place, start) {
		return p.leads[place].field, start + len(p.leads[place].text)
	}
	src := p.block.Text
	for from, opening := start, place == 0; ; opening = false {
		if field, i = p.nextKey(from, opening); i < 0 {
			return 0, i
		}
		if field != unknown {
			if from == start && p.problem == "" { // Following a lead reports nothing.
				p.learn(place, newLead(src[start:i], field))
			}
			return field, i
		}
		if _, from = text.JSONCell(src, i, p.depth); from < 0 {
			return 0, from
		}
	}
}

func (p *parser) nextKey(i int, opening bool) (field, value int) {
	src, before := p.block.Text, byte(',')
	if opening {
		if before = '{'; src[i] == '{' {
			if end := jsontext.Space(src, i+1); end < len(src) && src[end] == '}' {
				return closed, end + 1
			}
		}
	} else if i = jsontext.Space(src, i); i < len(src) && src[i] == '}' {
		return closed, i + 1
	}
	if i == len(src) || src[i] != before {
		return 0, jsontext.Malformed
	}
	key, value := jsontext.Key(src, jsontext.Space(src, i+1))
	if bytes.IndexByte(key, '\\') >= 0 {
		var ok bool
		if p.scratch, ok = jsontext.Unescape(p.scratch[:0], key); !ok {
			p.problem = `a key has half of a \u surrogate pair`
		}
		key = p.scratch
	}
	if field, ok := p.fields[string(key)]; ok || value < 0 {
		return field, value
	}
	p.addStray(key)
	return unknown, value
}

// addStray reports a key that is no field.
func (p *parser) addStray(key []byte) {
	p.block.Strays = append(p.block.Strays, text.Fault{Column: string(key),
		Reason: "this key is not in the first rows; set sample to -1 to look at all, or declare it in columns"})
}

// forget takes back what the last object added to the block.
func (p *parser) forget(cells, strays int) {
	p.block.Cells, p.block.Strays = p.block.Cells[:cells], p.block.Strays[:strays]
}
