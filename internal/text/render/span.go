package render

// A span locates one cell in a tile's text. The assembly code depends on its layout.
type span struct {
	start int
	size  int // the length, shifted left by two bits, with the wrap in those bits
}

// A wrap says which characters go around a cell when it is joined into a record.
type wrap int

const (
	bare wrap = iota
	inQuotes
	inBrackets
)

// wraps has the two bytes of each wrap.
var wraps = [4][2]byte{inQuotes: {'"', '"'}, inBrackets: {'[', ']'}}

func spanOf(start, length int, w wrap) span { return span{start, 4*length + int(w)} }

func (s span) wrap() wrap            { return wrap(s.size & 3) }
func (s span) in(text []byte) []byte { return text[s.start : s.start+s.size>>2] }

func (s span) appendTo(dst, text []byte) []byte {
	if s.wrap() == bare {
		return appendShort(dst, s.in(text))
	}
	around := wraps[s.wrap()]
	return append(appendShort(append(dst, around[0]), s.in(text)), around[1])
}

// appendShort is append. Where both slices have room it moves a fixed number of
// bytes, which takes no call and no branch on the length.
func appendShort(dst, text []byte) []byte {
	const short = 16
	if n := len(dst); len(text) <= short && cap(text) >= short && cap(dst)-n >= short {
		*(*[short]byte)(dst[n : n+short]) = [short]byte(text[:short])
		return dst[:n+len(text)]
	}
	return append(dst, text...)
}
