package scalar

import (
	"bytes"
	"math"
	"strconv"
)

// exactPow10 are the powers of ten that a float64 holds exactly.
var exactPow10 = [23]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// ParseFloat returns the float64 that is nearest to a number. It also reads NaN and the infinities.
// The result is faithful if printing it gives all the digits of b again: 0.1 is faithful, and
// 9007199254740993 is not. For a number beyond the range of a float64, ok is false.
func ParseFloat(b []byte, point byte) (f float64, faithful, ok bool) {
	n, ok := scanNumber(b, point)
	if !ok {
		f, ok = parseNonFinite(b)
		return f, ok, ok
	}
	// If a float64 holds both the mantissa and the power of ten exactly, then their product or
	// quotient is rounded only once, and so is correct. Here ok means that such a case applies.
	switch places := uint(-n.exponent); {
	case n.overflows:
		ok = false
	case places < uint(len(exactPow10)) && n.mantissa <= 1<<52:
		f = float64(int64(n.mantissa)) / exactPow10[places]
	case places < uint(len(exactPow10)):
		f, ok = divideWide(n.mantissa, exactPow10[places])
	case uint(n.exponent) < uint(len(exactPow10)) && n.mantissa < 1e15:
		f = float64(int64(n.mantissa)) * exactPow10[n.exponent]
	default:
		ok = false
	}
	if !ok {
		return parseFloatSlow(b, n)
	}
	var sign uint64 // The compiler sets it without a branch.
	if n.negative {
		sign = 1 << 63
	}
	return math.Float64frombits(math.Float64bits(f) | sign), true, true
}

// divideWide returns m/p for an m that a float64 does not hold exactly. It returns false unless it
// can prove that the result is correctly rounded and faithful. It divides the high bits of m, gets
// the exact remainder from a fused multiply-add, and corrects the quotient with that.
func divideWide(m uint64, p float64) (float64, bool) {
	high, low := float64(m&^0x7ff), float64(int64(m&0x7ff))
	q := high / p
	correction := (math.FMA(-q, p, high) + low) / p
	f := q + float64(correction*(1-1e-9))
	// The rounding is certain if a slightly smaller and a slightly larger correction agree.
	roundingIsCertain := f == q+float64(correction*(1+1e-9))
	return f, roundingIsCertain && math.Abs(math.FMA(-f, p, high)+low) < 0.4999 // f × p rounds to m.
}

// smallestNormal is the least float64 that has all its bits, and so keeps any 15 digits.
const smallestNormal = 0x1p-1022

// parseFloatSlow is [ParseFloat] by way of package strconv. b has been scanned as n.
func parseFloatSlow(b []byte, n number) (f float64, faithful, ok bool) {
	var scratch, printed [48]byte
	text, exponent := n.significand(scratch[:0], b)
	if len(text) > 0 {
		var err error
		f, err = strconv.ParseFloat(string(AppendInt(append(text, 'e'), int64(exponent))), 64)
		if err != nil || f == 0 {
			return 0, false, false
		}
	}
	// Programs print either the shortest digits or a fixed number of them, so try both.
	faithful = f == 0 || len(text) <= 15 && f >= smallestNormal
	for _, precision := range [2]int{-1, min(len(text), 800) - 1} {
		if !faithful {
			again := strconv.AppendFloat(printed[:0], f, 'e', precision, 64)
			m, _ := scanNumber(again, '.')
			digits, shift := m.significand(again[len(again):], again)
			faithful = shift == exponent && bytes.Equal(digits, text)
		}
	}
	if n.negative {
		f = -f
	}
	return f, faithful, true
}

func parseNonFinite(b []byte) (float64, bool) {
	if len(b) > len("-Infinity") || !bytes.ContainsAny(b, "nN") {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(b), 64)
	return f, err == nil
}
