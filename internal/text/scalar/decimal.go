package scalar

import (
	"math/big"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
)

// ParseWhole reads any number whose value is an int64, such as +7, 12.0 or 1.2e3.
func ParseWhole(b []byte, point byte) (int64, bool) {
	d, ok := ParseDecimal(b, point, 19, 0)
	if !ok {
		return 0, false
	}
	return applySign(d.Abs().LowBits(), d.Sign() < 0)
}

// ParseDecimal reads a number that decimal(precision,scale) holds exactly.
func ParseDecimal(b []byte, point byte, precision, scale int) (decimal128.Num, bool) {
	n, ok := scanNumber(b, point)
	if !ok {
		return decimal128.Num{}, false
	}
	if v, ok := n.scaled(scale); ok {
		d := decimal128.FromU64(v)
		if n.negative {
			d = d.Negate()
		}
		return d, precision >= len(pow10) || v < pow10[precision]
	}
	// The value needs more than 64 bits, so build it from its digits, 18 at a time.
	var scratch [40]byte
	text, shift, ok := n.unscaled(scratch[:0], b, precision, scale)
	if !ok {
		return decimal128.Num{}, false
	}
	var d decimal128.Num
	for len(text) > 0 {
		v, count := scanDigits(text[:min(len(text), 18)], 0)
		d, text = d.IncreaseScaleBy(int32(count)).Add(decimal128.FromU64(v)), text[count:]
	}
	d = d.IncreaseScaleBy(int32(shift))
	if n.negative {
		d = d.Negate()
	}
	return d, true
}

// ParseDecimal256 is [ParseDecimal] for a precision above 38.
func ParseDecimal256(b []byte, point byte, precision, scale int) (decimal256.Num, bool) {
	n, ok := scanNumber(b, point)
	if !ok {
		return decimal256.Num{}, false
	}
	text, shift, ok := n.unscaled(nil, b, precision, scale)
	if !ok {
		return decimal256.Num{}, false
	}
	v, _ := new(big.Int).SetString("0"+string(text)+strings.Repeat("0", shift), 10)
	if n.negative {
		v.Neg(v)
	}
	return decimal256.FromBigInt(v), true
}

// unscaled returns n × 10^scale as the digits in text, followed by shift zeros. It returns false
// unless that is a whole number of at most precision digits. b is the text that n was scanned from.
func (n number) unscaled(dst, b []byte, precision, scale int) (text []byte, shift int, ok bool) {
	text, exponent := n.significand(dst, b)
	if len(text) == 0 {
		return nil, 0, true
	}
	shift = exponent + scale
	return text, shift, shift >= 0 && len(text)+shift <= precision
}

// AppendDecimal appends v × 10^-scale, with exactly scale digits after the point.
func AppendDecimal(dst []byte, v decimal128.Num, scale int) []byte {
	// The fast path takes up to eight digits with a scale from 1 to 7. It splits the digits at the
	// point by shifting, which saves a division.
	sign := uint64(v.HighBits()) // all ones or all zeros, if v fits 64 bits
	fits64Bits := sign == uint64(int64(v.LowBits())>>63)
	if fits64Bits && uint(scale-1) < 7 {
		if abs := (v.LowBits() ^ sign) - sign; abs < 1e8 {
			digits := uintToDigits(abs)
			whole := digits << (8 * scale & 63)
			leadingZeroBits := bits.TrailingZeros64(whole|1<<56) & 56
			dst = append(dst, '-')[:len(dst)+int(sign&1)] // This keeps the minus only for a negative v.
			dst = appendWord(dst, (whole|asciiZeros)>>leadingZeroBits, 8-leadingZeroBits>>3)
			fraction := (digits | asciiZeros) >> ((56 - 8*scale) & 63) // with one digit before it, for the point
			return appendWord(dst, fraction&^0xff|'.', 1+scale)
		}
	}
	magnitude := v.Abs()
	if magnitude.HighBits() != 0 || scale >= len(pow10) {
		return AppendBigDecimal(dst, v.BigInt(), scale)
	}
	if v.Sign() < 0 {
		dst = append(dst, '-')
	}
	dst = AppendUint(dst, magnitude.LowBits()/pow10[scale])
	if scale == 0 {
		return dst
	}
	return appendPadded(append(dst, '.'), magnitude.LowBits()%pow10[scale], scale)
}

// AppendBigDecimal is [AppendDecimal] for any size.
func AppendBigDecimal(dst []byte, v *big.Int, scale int) []byte {
	text, negative := strings.CutPrefix(v.String(), "-")
	if negative {
		dst = append(dst, '-')
	}
	if scale == 0 {
		return append(dst, text...)
	}
	text = strings.Repeat("0", max(scale+1-len(text), 0)) + text
	whole := len(text) - scale
	return append(append(append(dst, text[:whole]...), '.'), text[whole:]...)
}
