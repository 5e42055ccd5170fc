package scalar

import (
	"bytes"
	"math/bits"
)

// A number is a decimal literal, taken apart: ±mantissa × 10^exponent.
type number struct {
	mantissa  uint64 // meaningless if overflows is set
	exponent  int
	negative  bool
	overflows bool // it has more than 19 significant digits
}

// maxExponent is beyond every type, and keeps sums of exponents from overflowing.
const maxExponent = 1 << 30

// scanNumber reads [+-]digits[.digits][e[+-]digits], with point as the decimal mark.
// The digits on one side of the mark may be missing.
func scanNumber(b []byte, point byte) (n number, ok bool) {
	if uint(len(b)-3) > 5 {
		return scanLongNumber(b, point)
	}
	// Most cells have three to eight bytes, and so fit one word. Replace a minus sign with a zero,
	// right-align the text, remove the decimal mark, and convert all the digits at once.
	w := loadWord(b) ^ asciiZeros
	if n.negative = byte(w) == '-'^'0'; n.negative {
		w &^= 0xff
	}
	w <<= uint(64-8*len(b)) & 63
	if nonDigit := nonDigits(w); nonDigit != 0 {
		pointBit := uint(bits.TrailingZeros64(nonDigit)) & 56
		before := uint64(1)<<pointBit - 1
		isPoint := byte(w>>pointBit) == point^'0'
		w = w&before<<8 | w&(^before<<8) // Move the digits before the mark up by one byte, over the mark.
		if !isPoint || nonDigits(w) != 0 {
			return scanLongNumber(b, point)
		}
		n.exponent = int(pointBit>>3) - 7
	}
	n.mantissa = digitsToUint(w)
	return n, true
}

// scanLongNumber is scanNumber for any length, and for numbers with a plus sign or an exponent.
func scanLongNumber(b []byte, point byte) (n number, ok bool) {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		n.negative, b = b[0] == '-', b[1:]
	}
	var end, fraction int
	n.mantissa, end = scanDigits(b, 0)
	count := end
	if end < len(b) && b[end] == point {
		n.mantissa, fraction = scanDigits(b[end+1:], n.mantissa)
		count += fraction
		end += 1 + fraction
	}
	// Leading zeros are not significant.
	for i := 0; count > 19 && (b[i] == '0' || b[i] == point); i++ {
		if b[i] == '0' {
			count--
		}
	}
	n.overflows, n.exponent = count > 19, -fraction
	if end == len(b) || count == 0 {
		return n, count > 0
	}
	exponent, ok := scanExponent(b[end:])
	n.exponent += exponent
	return n, ok
}

func scanExponent(b []byte) (int, bool) {
	if len(b) < 2 || b[0]|0x20 != 'e' {
		return 0, false
	}
	sign, b := 1, b[1:]
	if b[0] == '-' {
		sign = -1
	}
	if b[0] == '-' || b[0] == '+' {
		b = b[1:]
	}
	var exponent int64
	for _, c := range b {
		if c-'0' > 9 {
			return 0, false
		}
		exponent = min(exponent*10+int64(c-'0'), maxExponent)
	}
	return sign * int(exponent), len(b) > 0
}

// significand returns the digits of b, which scanned as n, without zeros at
// either end, and the power of ten that they are multiplied by.
func (n number) significand(dst, b []byte) ([]byte, int) {
	if !n.overflows && n.mantissa != 0 {
		dst = AppendUint(dst, n.mantissa)
	}
	for i := 0; n.overflows && i < len(b) && b[i]|0x20 != 'e'; i++ {
		if c := b[i]; c-'0' <= 9 && (c != '0' || len(dst) > 0) {
			dst = append(dst, c)
		}
	}
	trimmed := bytes.TrimRight(dst, "0")
	return trimmed, n.exponent + len(dst) - len(trimmed)
}

// scaled returns the magnitude of n times 10^scale, if that is whole and the
// arithmetic fits 64 bits.
func (n number) scaled(scale int) (uint64, bool) {
	shift := n.exponent + scale
	if n.overflows || uint(shift) >= uint(len(pow10)) {
		return 0, false
	}
	over, v := bits.Mul64(n.mantissa, pow10[shift])
	return v, over == 0
}

// FractionDigits returns how many digits of the number b follow the decimal mark
// once its exponent is applied.
func FractionDigits(b []byte, point byte) (int, bool) {
	n, ok := scanNumber(b, point)
	return max(-n.exponent, 0), ok
}
