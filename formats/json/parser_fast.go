package json

import (
	"bytes"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/jsontext"
)

// parseExpectedMembers is the fast path of parseObject. Starting at the given slot and offset i, it
// fills row for as long as the text has the expected key prefixes. It returns the slot and the
// offset at which it stopped. The slot is endOfObject if it finished the object.
//
// It does not search for the end of a value. A string ends at the next mark, and any other scalar
// ends a known distance before the first mark of the next prefix.
func (p *parser) parseExpectedMembers(row []raw.Cell, slot, i int) (nextSlot, next int) {
	src, marks, expected := p.block.Text, p.block.Marks, p.prefixes.expected
	mark := p.firstMarkFrom(i) // always the index of the first mark at or after i

	for prefix := &expected[slot]; ; {
		// Stop unless the text starts with the prefix. The first test is for a slot that has none yet.
		size := len(prefix.text)
		if size == 0 || i+size+headSize > len(src) || prefix.headDiffers((*[headSize]byte)(src[i:])) ||
			size > headSize && !bytes.HasPrefix(src[i:], prefix.text) {
			break
		}
		if prefix.field == endOfObject {
			slot, i, mark = endOfObject, i+size, mark+prefix.marks
			break
		}

		// Extra white space, a repeated key and the end of the block are left to the slow path.
		cell, first := &row[prefix.field], src[i+size]
		if first <= ' ' || cell.Start != 0 || mark+prefix.marks+1 >= len(marks) {
			break
		}
		slot, i, mark = prefix.field+1, i+size, mark+prefix.marks
		prefix = &expected[slot]

		if first == '"' {
			if end := int(marks[mark+1]); src[end] == '"' { // The string has no escapes.
				*cell = raw.Cell{Start: uint32(i + 1), Size: uint32(end-i-1) | raw.Quoted}
				i, mark = end+1, mark+2
				continue
			}
			if closing := findClosingQuote(src, marks, mark+1+jsontext.EscapeMarks(src[i+1:])); closing >= 0 {
				end := int(marks[closing])
				*cell = raw.Cell{Start: uint32(i + 1), Size: uint32(end-i-1) | raw.Quoted | raw.Escaped}
				i, mark = end+1, closing+1
				continue
			}
		} else {
			// Guess the length from where the next prefix would start, and check that guess.
			length := int(marks[mark]) - prefix.firstMark - i
			if length > 0 && first != '[' && jsontext.IsScalar(src, i, length) && canFollowValue(src[i+length]) {
				*cell = raw.Cell{Start: uint32(i), Size: uint32(length)}
				if first == 'n' { // null
					cell.Size = 0
				}
				i += length
				continue
			}
		}

		// The value is nested or unusual, and has to be scanned.
		*cell, i = p.parseValue(slot-1, i)
		if i < 0 {
			break
		}
		p.lastMark = mark
		mark = p.firstMarkFrom(i)
	}
	p.lastMark = mark
	return slot, i
}

// findClosingQuote steps over the escape sequences of a string, starting at the given mark. It returns
// the index of the closing quote, or -1 if an invalid escape or a control character comes first.
func findClosingQuote(src []byte, marks []uint32, mark int) int {
	for ; mark+1 < len(marks); mark++ {
		at := marks[mark]
		if src[at] == '"' {
			return mark
		}
		if src[at] != '\\' || !jsontext.IsEscapeLetter(src[at+1]) && !jsontext.IsCodeEscape(src[at:]) {
			break
		}
		if marks[mark+1] == at+1 { // The escaped character is itself a mark.
			mark++
		}
	}
	return -1
}

func canFollowValue(c byte) bool { return c == ',' || c == '}' }

// firstMarkFrom returns the index of the first mark at or after offset i. It searches from lastMark.
func (p *parser) firstMarkFrom(i int) int {
	marks, mark := p.block.Marks, p.lastMark
	for mark > 0 && int(marks[mark-1]) >= i {
		mark--
	}
	for mark < len(marks) && int(marks[mark]) < i {
		mark++
	}
	return mark
}
