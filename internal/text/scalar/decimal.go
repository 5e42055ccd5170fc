package scalar

import (
	"math/big"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
)

// ParseWhole reads any number whose value is an int64, such as +7, 12.0 or 1.2e3.
// Here and below, point is the decimal mark.
func ParseWhole(b []byte, point byte) (int64, bool) {
	d, ok := ParseDecimal(b, point, 19, 0)
	if !ok {
		return 0, false
	}
	return signed(d.Abs().LowBits(), d.Sign() < 0)
}

// ParseDecimal reads a number that decimal(precision,scale) holds exactly.
func ParseDecimal(b []byte, point byte, precision, scale int) (decimal128.Num, bool) {
	n, ok := scan(b, point)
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
	var scratch [40]byte
	text, shift, ok := n.unscaled(scratch[:0], b, precision, scale)
	if !ok {
		return decimal128.Num{}, false
	}
	var d decimal128.Num
	for len(text) > 0 {
		v, count := digits(text[:min(len(text), 18)], 0)
		d, text = d.IncreaseScaleBy(int32(count)).Add(decimal128.FromU64(v)), text[count:]
	}
	if d = d.IncreaseScaleBy(int32(shift)); n.negative {
		d = d.Negate()
	}
	return d, true
}

// ParseDecimal256 is [ParseDecimal] for a precision above 38.
func ParseDecimal256(b []byte, point byte, precision, scale int) (decimal256.Num, bool) {
	n, ok := scan(b, point)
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

// unscaled returns the digits of n times 10^scale, as text followed by shift
// zeros, if that is a whole number of at most precision digits.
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
	if sign := uint64(v.HighBits()); sign == uint64(int64(v.LowBits())>>63) && uint(scale-1) < 7 {
		if abs := v.LowBits() ^ sign - sign; abs < 1e8 { // Shifting the digits apart spares a division.
			w := unfold(abs)
			whole := w << (8 * scale & 63)
			leading := bits.TrailingZeros64(whole|1<<56) & 56
			dst = appendWord(append(dst, '-')[:len(dst)+int(sign&1)], (whole|zeros)>>leading, 8-leading>>3)
			return appendWord(dst, (w|zeros)>>((56-8*scale)&63)&^0xff|'.', 1+scale)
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
