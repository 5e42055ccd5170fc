package scalar

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// AppendFloat appends the shortest text that reads back as f. It always shows
// that it is a float: 1.0, 1e+21, NaN, Infinity.
func AppendFloat(dst []byte, f float64) []byte {
	abs := math.Abs(f)
	signed := append(dst, '-')[:len(dst)+int(math.Float64bits(f)>>63)] // Signs are random, so this must not branch.
	// Most values have few decimals. Up to 15 digits, only one text can match.
	if m := int64(abs*1e6 + 0.5); abs < 1e9 && float64(m)/1e6 == abs {
		fraction := unfold(uint64(m)%1e6) >> 8 // A spare zero, then six digits.
		length := (bits.Len64(fraction|0x100) + 7) >> 3
		return appendWord(AppendUint(signed, uint64(m)/1e6), (fraction|zeros)&^0xff|'.', length)
	}
	if text, ok := appendShortest(signed, abs); ok {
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

// shortestDigits returns the decimal d × 10^-places with the fewest digits that
// reads back as f, which is from 10^-6 to 2^52; d may end in zeros. It leaves a tie
// and a power of two, whose neighbours are not equally far, to package strconv.
//
// Scaled to 16 or 17 whole digits, the numbers that read as f span from one to ten
// units. So they hold at most one multiple of ten, which is then the answer, and
// otherwise the nearest whole number is. In this range 128 bits hold the product exactly.
func shortestDigits(f float64) (d uint64, places int, ok bool) {
	const log10Of2 = 78913 // times 2^18
	b := math.Float64bits(f)
	mantissa, exponent := b&(1<<52-1), int(b>>52)-1075
	places = -(exponent * log10Of2 >> 18)
	span, shift := pow5[places], uint(-exponent-places)&63 // In units of 2^-shift.
	hi, lo := bits.Mul64(mantissa|1<<52, span)
	whole, fraction := hi<<1<<(63-shift)|lo>>shift, lo&(1<<shift-1)
	tens := whole / 10 * 10
	above := (whole-tens)<<shift + fraction
	d = whole + 2*fraction>>shift
	if 2*above < span {
		d = tens
	}
	if 2*(10<<shift-above) < span {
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

// appendShortest is [AppendFloat] for a positive number of middling size and many digits.
func appendShortest(dst []byte, f float64) ([]byte, bool) {
	if !(1e-6 <= f && f < 1<<52) {
		return dst, false
	}
	d, places, ok := shortestDigits(f)
	// Whole numbers are floats themselves, so rounding never reaches the next.
	whole, early := uint64(int64(f)), max(places-16, 0)
	fraction := (d - whole*pow10[places-early]) * pow10[16-places+early]
	last := fraction % 1e16
	if !ok || last == 0 {
		return dst, false
	}
	dst = slices.Grow(AppendUint(dst, whole), 32)
	text := (*[32]byte)(dst[len(dst):cap(dst)])
	head, tail := unfold(last/1e8), unfold(last%1e8)
	binary.LittleEndian.PutUint64(text[:], (zeros|fraction/1e16<<56)>>(uint(56-8*early)&63)&^0xff|'.')
	binary.LittleEndian.PutUint64(text[1+early&7:], head|zeros)
	binary.LittleEndian.PutUint64(text[9+early&7:], tail|zeros)
	size := 64 + bits.Len64(tail)
	if tail == 0 {
		size = bits.Len64(head)
	}
	return dst[:len(dst)+1+early+(size+7)>>3], true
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
