// Package scalar parses and formats numbers, dates and times without allocating. A parser returns the exact
// value or false. None of them rounds a value or trims spaces.
//
// The hot paths use SWAR: they treat eight bytes of text as one 64-bit word, and test or convert all eight with
// a few arithmetic operations.
package scalar

import (
	"encoding/binary"
	"math/bits"
)

// The hot paths work on eight bytes at once, as a little-endian word: the first
// character is the lowest byte.
const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
	zeros = '0' * ones
)

var pow10 = [20]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// word returns the first eight bytes of b. Those past its length are arbitrary:
// a cell cut from a larger block is loaded at once, whatever its size.
func word(b []byte) (w uint64) {
	if cap(b) >= 8 {
		return binary.LittleEndian.Uint64(b[:8])
	}
	for i, c := range b {
		w |= uint64(c) << (8 * i)
	}
	return w
}

// nonDigits sets the high bit of the first byte of w that is above 9, and
// perhaps of later ones.
func nonDigits(w uint64) uint64 { return (w | (w + 0x76*ones)) & highs }

// fold turns eight digit values into their number, by pairs, then fours.
func fold(w uint64) uint64 {
	w = (w * (10<<8 + 1)) >> 8 & 0x00ff00ff00ff00ff
	w = (w * (100<<16 + 1)) >> 16 & 0x0000ffff0000ffff
	return (w * (10000<<32 + 1)) >> 32
}

// quads has the four digit values of each number below 10,000.
var quads = func() (quads [10_000]uint32) {
	for i := range quads {
		quads[i] = uint32(i/1000 | i/100%10<<8 | i/10%10<<16 | i%10<<24)
	}
	return quads
}()

// unfold is the reverse of fold, for v below 10^8.
func unfold(v uint64) uint64 {
	return uint64(quads[uint32(v)/10_000]) | uint64(quads[uint32(v)%10_000])<<32
}

// pair returns the two digit values of v, which is below 100.
func pair(v uint32) uint64 { return uint64(quads[v] >> 16) }

// digits adds the run of digits at the start of b to v, and returns its length.
// More than 19 digits in all overflow.
func digits(b []byte, v uint64) (uint64, int) {
	for i := 0; ; i += 8 {
		w := word(b[i:]) ^ zeros
		n := min(bits.TrailingZeros64(nonDigits(w))>>3, len(b)-i)
		v = v*pow10[n] + fold(w<<uint(64-8*n))
		if n < 8 {
			return v, i + n
		}
	}
}

// appendWord appends the first n bytes of w with one store.
func appendWord(dst []byte, w uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, w)[:len(dst)+n]
}
