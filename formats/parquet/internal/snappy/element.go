package snappy

// The low two bits of an element's first byte, its tag, give its kind.
const (
	tagLiteral = iota
	tagCopy1
	tagCopy2
	tagCopy4
)

// maxShortLiteral is the longest literal whose length is in its tag. A tag that states 61 to 64
// is followed by the real length, in 1 to 4 bytes.
const maxShortLiteral = 60

// A tagInfo is the meaning of one tag byte, in a form that the assembly can use without branching.
//
// The offset of a copy is the next two bytes, ANDed with mask, plus base. A literal gets its length
// as its offset, so that it passes the checks on a copy. A tag that decodeFast does not handle gets
// the offset 0, so that it fails them.
// The unnamed field pads an entry to eight bytes.
type tagInfo struct{ length, base, mask, _ uint16 }

var tagTable = func() (table [256]tagInfo) {
	for tag := range uint16(256) {
		s := tagInfo{length: tag>>2 + 1}
		switch kind := tag & 3; {
		case kind == tagLiteral && s.length <= maxShortLiteral:
			s.base = s.length
		case kind == tagCopy1: // The package comment draws the bits of each tag.
			s = tagInfo{length: 4 + tag>>2&7, base: tag >> 5 << 8, mask: 0xff}
		case kind == tagCopy2:
			s.mask = 0xffff
		}
		table[tag] = s
	}
	return table
}()

// An element is a literal, which is the next length bytes of the block, or a copy of the length
// bytes that start offset bytes back in the output.
type element struct {
	isLiteral      bool
	length, offset int
}

// parseElement reads the header of any kind of element, and returns its size. The size is 0 if the
// header is cut off.
func parseElement(b []byte) (e element, size int) {
	kind, s := b[0]&3, tagTable[b[0]]
	e = element{isLiteral: kind == tagLiteral, length: int(s.length)}
	// extra is the number of header bytes after the tag.
	extra := [...]int{tagLiteral: max(e.length-maxShortLiteral, 0), tagCopy1: 1, tagCopy2: 2, tagCopy4: 4}[kind]
	if extra >= len(b) {
		return e, 0
	}
	number := 0
	for i, c := range b[1 : 1+extra] {
		number |= int(c) << (8 * i)
	}
	if !e.isLiteral {
		e.offset = number + int(s.base)
	} else if extra > 0 {
		e.length = number + 1
	}
	return e, 1 + extra
}

// copyInto performs a copy at out[to], and reports whether it stays within out.
func (e element) copyInto(out []byte, to int) bool {
	if e.offset == 0 || e.offset > to || e.length > len(out)-to {
		return false
	}
	for i := to; i < to+e.length; i++ {
		out[i] = out[i-e.offset]
	}
	return true
}
