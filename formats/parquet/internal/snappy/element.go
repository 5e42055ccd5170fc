package snappy

// The low two bits of an element's first byte, its tag, give its kind.
const (
	tagLiteral = iota
	tagCopy1   // with one byte of offset
	tagCopy2
	tagCopy4
)

// A tagInfo is what a tag says. The offset of a copy is the next two bytes, masked,
// plus base. A literal gets its length as offset, so that it passes the checks on
// a copy, and a tag that run leaves alone gets 0, so that it fails them.
type tagInfo struct{ length, base, mask, _ uint16 }

var tagTable = func() (shapes [256]tagInfo) {
	for tag := range uint16(256) {
		s := tagInfo{length: tag>>2 + 1}
		switch kind := tag & 3; {
		case kind == tagLiteral && s.length <= 60:
			s.base = s.length
		case kind == tagCopy1:
			s = tagInfo{length: 4 + tag>>2&7, base: tag >> 5 << 8, mask: 0xff}
		case kind == tagCopy2:
			s.mask = 0xffff
		}
		shapes[tag] = s
	}
	return shapes
}()

// An element is the next length bytes of the block, or a copy of those that lie
// offset bytes back in the output.
type element struct {
	isLiteral      bool
	length, offset int
}

// parseElement reads the header of an element of any kind. It returns no size if that is cut off.
func parseElement(b []byte) (e element, size int) {
	kind, s := b[0]&3, tagTable[b[0]]
	e = element{isLiteral: kind == tagLiteral, length: int(s.length)}
	extra := [...]int{tagLiteral: max(e.length-60, 0), tagCopy1: 1, tagCopy2: 2, tagCopy4: 4}[kind]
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

// copyInto carries out a copy, and reports whether it lies within out.
func (e element) copyInto(out []byte, to int) bool {
	if e.offset == 0 || e.offset > to || e.length > len(out)-to {
		return false
	}
	for i := to; i < to+e.length; i++ {
		out[i] = out[i-e.offset]
	}
	return true
}
