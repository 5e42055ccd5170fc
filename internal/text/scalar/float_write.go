package scalar

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// AppendFloat appends the shortest text that reads back as f. The text always shows that it is a
// float: 1.0, 1e+21, NaN, Infinity.
func AppendFloat(dst []byte, f float64) []byte {
	abs := math.Abs(f)
	withSign := append(dst, '-')[:len(dst)+int(math.Float64bits(f)>>63)] // This keeps the minus only for a negative f.

	// Most values are a whole number of millionths. Below 10^9 that is at most 15 digits, and
	// no other text of that length reads as the same float.
	if millionths := int64(abs*1e6 + 0.5); abs < 1e9 && float64(millionths)/1e6 == abs {
		fraction := uintToDigits(uint64(millionths)%1e6) >> 8 // a byte for the point, and then six digits
		length := (bits.Len64(fraction|0x100) + 7) >> 3       // without trailing zeros, but with at least one digit
		return appendWord(AppendUint(withSign, uint64(millionths)/1e6), (fraction|asciiZeros)&^0xff|'.', length)
	}
	if text, ok := appendShortest(withSign, abs); ok {
		return text
	}
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case abs < 1e-6 || abs >= 1e16:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if abs == math.Trunc(abs) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// shortestDigits returns the decimal d × 10^-places with the fewest digits that reads back as f.
// d may end in zeros. f must be from 10^-6 to 2^52, where 128 bits hold the products exactly.
// It returns false for two cases that are left to package strconv: a tie, and a power of two,
// whose neighboring floats are not equally far away.
//
// It scales f to 16 or 17 whole digits. The interval of numbers that read as f is then from one to
// ten units wide, so it contains at most one multiple of ten. If it has one, that is the answer.
// Otherwise the nearest whole number is.
func shortestDigits(f float64) (d uint64, places int, ok bool) {
	const log10Of2 = 78913 // times 2^18
	b := math.Float64bits(f)
	mantissa, exponent := b&(1<<52-1), int(b>>52)-1075
	places = -(exponent * log10Of2 >> 18)
	interval, shift := pow5[places], uint(-exponent-places)&63 // The interval is in units of 2^-shift.
	hi, lo := bits.Mul64(mantissa|1<<52, interval)
	whole, fraction := hi<<1<<(63-shift)|lo>>shift, lo&(1<<shift-1)
	tens := whole / 10 * 10
	aboveTens := (whole-tens)<<shift + fraction
	d = whole + 2*fraction>>shift
	if 2*aboveTens < interval {
		d = tens
	}
	if 2*(10<<shift-aboveTens) < interval {
		d = tens + 10
	}
	return d, places, mantissa != 0 && 2*fraction != 1<<shift
}

var pow5 = func() (pow5 [23]uint64) {
	pow5[0] = 1
	for i := range pow5[1:] {
		pow5[i+1] = 5 * pow5[i]
	}
	return pow5
}()

// appendShortest is [AppendFloat] for a number from 10^-6 to 2^52 that has many digits.
// It returns false, and appends nothing, for any number that it does not handle.
func appendShortest(dst []byte, f float64) ([]byte, bool) {
	if !(1e-6 <= f && f < 1<<52) {
		return dst, false
	}
	d, places, ok := shortestDigits(f)
	// The whole part can be taken from f, because rounding never reaches the next whole number, which
	// is a float itself. The fraction is padded to 16 digits, or has extraPlaces more before those.
	whole, extraPlaces := uint64(int64(f)), max(places-16, 0)
	fraction := (d - whole*pow10[places-extraPlaces]) * pow10[16-places+extraPlaces]
	last := fraction % 1e16
	if !ok || last == 0 {
		return dst, false
	}
	dst = slices.Grow(AppendUint(dst, whole), 32)
	text := (*[32]byte)(dst[len(dst):cap(dst)])
	// Write the point with the extra digits, and then the last 16 digits as two words.
	head, tail := uintToDigits(last/1e8), uintToDigits(last%1e8)
	binary.LittleEndian.PutUint64(text[:], (asciiZeros|fraction/1e16<<56)>>(uint(56-8*extraPlaces)&63)&^0xff|'.')
	binary.LittleEndian.PutUint64(text[1+extraPlaces&7:], head|asciiZeros)
	binary.LittleEndian.PutUint64(text[9+extraPlaces&7:], tail|asciiZeros)
	// Count the bits up to the last digit that is not zero.
	size := 64 + bits.Len64(tail)
	if tail == 0 {
		size = bits.Len64(head)
	}
	return dst[:len(dst)+1+extraPlaces+(size+7)>>3], true
}

// AppendFloatAsDecimal appends the decimal that a float of bitSize 32 or 64 stands for. That is the
// shortest text that identifies the float, except for a whole number up to 2^64, which gets all its
// digits: the shortest text for 2^60 would be a different integer.
func AppendFloatAsDecimal(dst []byte, f float64, bitSize int) []byte {
	if f == math.Trunc(f) && math.Abs(f) <= 1<<64 {
		return strconv.AppendFloat(dst, f, 'f', 0, 64)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, bitSize)
}
