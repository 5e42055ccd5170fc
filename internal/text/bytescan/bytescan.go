// Package bytescan finds the marks of a text: its control codes, line ends among
// them, and two bytes of the caller's choice. It is the first pass over a block
// of CSV or JSON, and uses vector code where there is any. It also resolves escapes.
package bytescan

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// slack is the room that the finders need beyond one element for each byte.
const slack = 64

// AppendMarks appends the index of each byte of text that is a, b, or below a space.
func AppendMarks(marks []uint32, text []byte, a, b byte) []uint32 {
	const step = 16 << 10 // Small steps keep marks from needing room for every byte.
	for base, dense := 0, true; base < len(text); base += step {
		if cap(marks)-len(marks) < step+slack { // Doubling leaves less garbage than append does.
			marks = slices.Grow(marks, max(step+slack, 2*cap(marks)-len(marks)))
		}
		dst, part := marks[len(marks):cap(marks)], text[base:min(base+step, len(text))]
		n, done := findVector(dst, part, uint32(base), a, b, dense)
		n += findPortable(dst[n:], part[done:], uint32(base+done), a, b)
		marks, dense = marks[:len(marks)+n], n > step/14
	}
	return marks
}

const (
	ones = 0x0101010101010101
	lows = 0x7f * ones
)

func findPortable(dst []uint32, text []byte, base uint32, a, b byte) (n int) {
	as, bs := uint64(a)*ones, uint64(b)*ones
	for ; len(text) >= 64; text, base = text[64:], base+64 {
		var found uint64
		for i := 0; i < 64; i += 8 {
			w := binary.LittleEndian.Uint64(text[i:])
			matches := ^(nonZero(w^as)&nonZero(w^bs)&nonZero(w&^(0x1f*ones)) | lows)
			found |= matches * 0x0002040810204081 >> 56 << i // Gathers the eight high bits.
		}
		for ; found != 0; found &= found - 1 {
			dst[n] = base + uint32(bits.TrailingZeros64(found))
			n++
		}
	}
	for i, c := range text {
		if c == a || c == b || c < ' ' {
			dst[n] = base + uint32(i)
			n++
		}
	}
	return n
}

// nonZero sets the high bit of exactly the bytes of w that are not zero.
func nonZero(w uint64) uint64 { return (w&lows + lows) | w }
