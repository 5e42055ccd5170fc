// Package bytescan finds the structural bytes in a block of CSV or JSON, as the first pass of a parser.
//
// It calls those bytes marks. They are the control characters, which include line breaks, and two bytes
// of the caller's choice, such as the separator and the quote. The parser can then jump from mark to
// mark. [Escapes] speeds up the handling of two-byte escapes in quoted text.
//
// The package uses AVX-512 or AVX2 where the processor has them, and otherwise tests eight bytes at a
// time in a 64-bit word.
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
	const step = 16 << 10 // marks needs room for the worst case, so a small step keeps it small.
	for base, dense := 0, true; base < len(text); base += step {
		if cap(marks)-len(marks) < step+slack { // Doubling leaves less garbage than append does.
			marks = slices.Grow(marks, max(step+slack, 2*cap(marks)-len(marks)))
		}
		dst, part := marks[len(marks):cap(marks)], text[base:min(base+step, len(text))]
		n, done := findVector(dst, part, uint32(base), a, b, dense)
		n += findPortable(dst[n:], part[done:], uint32(base+done), a, b)
		marks = marks[:len(marks)+n]
		dense = n > step/14 // This predicts the next step.
	}
	return marks
}

const (
	ones = 0x0101010101010101
	lows = 0x7f * ones
)

// findPortable stores in dst the index of each mark in text, plus base, and returns their number.
func findPortable(dst []uint32, text []byte, base uint32, a, b byte) (n int) {
	as, bs := uint64(a)*ones, uint64(b)*ones
	for ; len(text) >= 64; text, base = text[64:], base+64 {
		var found uint64
		for i := 0; i < 64; i += 8 {
			w := binary.LittleEndian.Uint64(text[i:])
			// Set the high bit of each byte that equals a, equals b, or has no bit above 0x1f.
			matches := ^(nonZero(w^as)&nonZero(w^bs)&nonZero(w&^(0x1f*ones)) | lows)
			found |= matches * 0x0002040810204081 >> 56 << i // The multiplication gathers the eight high bits in the top byte.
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
