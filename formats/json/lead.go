package json

import (
	"bytes"
	"encoding/binary"
)

// A lead is the text between one value and the next, such as `, "name": `. Rows
// nearly always repeat the keys of the row before, so comparing leads spares
// parsing them.
type lead struct {
	words, masks [2]uint64 // its first 16 bytes
	text         []byte
	field        int // of the next value, or closed
	marks        int // how many it has
	toMark       int // the offset of the first, or else its length
}

func isMark(c byte) bool { return c == '"' || c == '\\' || c < ' ' }

func newLead(src []byte, field int) lead {
	l := lead{text: src, field: field, toMark: len(src)}
	for i, c := range src {
		if isMark(c) {
			l.marks, l.toMark = l.marks+1, min(l.toMark, i)
		}
		if i < 16 {
			l.words[i/8] |= uint64(c) << (i % 8 * 8)
			l.masks[i/8] |= 0xff << (i % 8 * 8)
		}
	}
	return l
}

// differs compares the first 16 bytes of the lead with those of src.
func (l *lead) differs(src *[16]byte) bool {
	return (binary.LittleEndian.Uint64(src[:8])^l.words[0])&l.masks[0]|(binary.LittleEndian.Uint64(src[8:])^l.words[1])&l.masks[1] != 0
}

// mostRivals bounds the leads that are kept for one place, beside the last.
const mostRivals = 6

// recall looks among the leads that were once seen at a place for the one at i,
// and makes it the one to expect. Keys that come and go take turns that way.
func (p *parser) recall(place, i int) bool {
	if p.rivals == nil {
		return false
	}
	src := p.block.Text[i:]
	for n := range p.rivals[place] {
		l := &p.rivals[place][n]
		if size := len(l.text); size+16 <= len(src) && !l.differs((*[16]byte)(src)) &&
			(size <= 16 || bytes.HasPrefix(src, l.text)) && (l.field == closed || src[size] > ' ') {
			*l, p.leads[place] = p.leads[place], *l
			return true
		}
	}
	return false
}

// learn makes l the lead to expect at a place.
func (p *parser) learn(place int, l lead) {
	if last := p.leads[place]; last.text != nil {
		if p.rivals == nil {
			p.rivals = make([][]lead, len(p.leads))
		}
		if len(p.rivals[place]) < mostRivals {
			p.rivals[place] = append(p.rivals[place], last)
		}
	}
	p.leads[place] = l
}
