package json

import (
	"bytes"

	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// follow fills row for as long as the object at i keeps to the known leads, the
// first of which is from. It returns the lead that it did not find, or closed, and
// where that should have been, which is negative if a value is malformed.
//
// Values are not scanned either: a string ends at the next mark, and any other
// value just before the first mark of the next lead.
func (p *parser) follow(row []text.Cell, from, i int) (missed, at int) {
	src, marks, leads := p.block.Text, p.block.Marks, p.leads
	k := p.markAt(i)
	for l := &leads[from]; ; {
		size := len(l.text)
		if size == 0 || i+size+16 > len(src) || l.differs((*[16]byte)(src[i:])) || size > 16 && !bytes.HasPrefix(src[i:], l.text) {
			break
		}
		if l.field == closed {
			from, i, k = closed, i+size, k+l.marks
			break
		}
		cell, first := &row[l.field], src[i+size]
		if first <= ' ' || cell.Start != 0 || k+l.marks+1 >= len(marks) {
			break
		}
		from, i, k = l.field+1, i+size, k+l.marks
		l = &leads[from]
		if first == '"' {
			if end := int(marks[k+1]); src[end] == '"' {
				*cell, i, k = text.Cell{Start: uint32(i + 1), Size: uint32(end-i-1) | text.Quoted}, end+1, k+2
				continue
			}
			if last := closingQuote(src, marks, k+1+jsontext.EscapeMarks(src[i+1:])); last >= 0 {
				end := int(marks[last])
				*cell, i, k = text.Cell{Start: uint32(i + 1), Size: uint32(end-i-1) | text.Quoted | text.Escaped}, end+1, last+1
				continue
			}
		} else if n := int(marks[k]) - l.toMark - i; n > 0 && first != '[' && jsontext.IsScalar(src, i, n) && isAfterValue(src[i+n]) {
			if *cell, i = (text.Cell{Start: uint32(i), Size: uint32(n)}), i+n; first == 'n' {
				cell.Size = 0
			}
			continue
		}
		if *cell, i = p.value(from-1, i); i < 0 {
			break
		}
		p.mark = k
		k = p.markAt(i)
	}
	p.mark = k
	return from, i
}

// closingQuote steps over the escapes of a string, from its mark k on. It
// returns the index of the mark that closes it, or -1 if anything else comes first.
func closingQuote(src []byte, marks []uint32, k int) int {
	for ; k+1 < len(marks); k++ {
		at := marks[k]
		if src[at] == '"' {
			return k
		}
		if src[at] != '\\' || !jsontext.IsEscapeLetter(src[at+1]) && !jsontext.IsCodeEscape(src[at:]) {
			break
		}
		if marks[k+1] == at+1 { // The letter is a mark itself.
			k++
		}
	}
	return -1
}

func isAfterValue(c byte) bool { return c == ',' || c == '}' }

// markAt returns the index of the first mark from offset i on, which is near the last.
func (p *parser) markAt(i int) int {
	marks, k := p.block.Marks, p.mark
	for k > 0 && int(marks[k-1]) >= i {
		k--
	}
	for k < len(marks) && int(marks[k]) < i {
		k++
	}
	return k
}
