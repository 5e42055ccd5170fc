package scalar

import (
	"encoding/binary"
	"math/bits"
)

// Each of these has the same value in all eight bytes of a word.
const (
	lowBits    = 0x0101010101010101
	highBits   = 0x80 * lowBits
	asciiZeros = '0' * lowBits
)

var pow10 = [20]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// loadWord returns the first eight bytes of b. Bytes past len(b) are arbitrary. That lets a short
// cell be loaded with one instruction if it is a slice of a larger block.
func loadWord(b []byte) (w uint64) {
	if cap(b) >= 8 {
		return binary.LittleEndian.Uint64(b[:8])
	}
	for i, c := range b {
		w |= uint64(c) << (8 * i)
	}
	return w
}

// nonDigits returns a word with the high bit set in the first byte of w that is not a digit value.
// Later bytes are unreliable. It returns 0 if all are digit values. Adding 0x76 carries 10 into the high bit.
func nonDigits(w uint64) uint64 { return (w | (w + 0x76*lowBits)) & highBits }

// digitsToUint returns the number that eight digit values stand for. Each multiplication merges
// neighbors: first into four numbers of two digits, then two of four, and then one.
func digitsToUint(w uint64) uint64 {
	w = (w * (10<<8 + 1)) >> 8 & 0x00ff00ff00ff00ff
	w = (w * (100<<16 + 1)) >> 16 & 0x0000ffff0000ffff
	return (w * (10000<<32 + 1)) >> 32
}

// fourDigits has the four digit values of each number below 10,000.
var fourDigits = func() (fourDigits [10_000]uint32) {
	for i := range fourDigits {
		fourDigits[i] = uint32(i/1000 | i/100%10<<8 | i/10%10<<16 | i%10<<24)
	}
	return fourDigits
}()

// uintToDigits is the reverse of digitsToUint, for v below 10^8.
func uintToDigits(v uint64) uint64 {
	return uint64(fourDigits[uint32(v)/10_000]) | uint64(fourDigits[uint32(v)%10_000])<<32
}

// digitPair returns the two digit values of v, which is below 100.
func digitPair(v uint32) uint64 { return uint64(fourDigits[v] >> 16) }

// scanDigits appends the run of digits at the start of b to the number v. It returns the new number
// and the length of the run. The number overflows if it has more than 19 digits in all.
func scanDigits(b []byte, v uint64) (uint64, int) {
	for i := 0; ; i += 8 {
		w := loadWord(b[i:]) ^ asciiZeros
		n := min(bits.TrailingZeros64(nonDigits(w))>>3, len(b)-i)
		v = v*pow10[n] + digitsToUint(w<<uint(64-8*n))
		if n < 8 {
			return v, i + n
		}
	}
}

// appendWord appends the first n bytes of w. It stores all eight, and then cuts off the surplus.
func appendWord(dst []byte, w uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, w)[:len(dst)+n]
}
