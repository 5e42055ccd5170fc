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

// ParseFloat reads a number, NaN or an infinity as the nearest float64. It is
// faithful if printing that float64 gives all the digits of b again: 0.1 is,
// and 9007199254740993 is not. A number beyond the range is not ok.
func ParseFloat(b []byte, point byte) (f float64, faithful, ok bool) {
	n, ok := scan(b, point)
	if !ok {
		f, ok = parseNonFinite(b)
		return f, ok, ok
	}
	switch places := uint(-n.exponent); { // Where both operands are exact, the result is rounded once.
	case n.long:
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
		return parseHard(b, n)
	}
	var sign uint64 // Signs are random, so this must not branch.
	if n.negative {
		sign = 1 << 63
	}
	return math.Float64frombits(math.Float64bits(f) | sign), true, true
}

// divideWide returns m/p for an m too large to be a float64, if it can prove the
// result nearest and faithful. A fused multiply-add gives the exact remainder of
// a first quotient, which corrects it.
func divideWide(m uint64, p float64) (float64, bool) {
	high, low := float64(m&^0x7ff), float64(int64(m&0x7ff))
	q := high / p
	correction := (math.FMA(-q, p, high) + low) / p
	f := q + float64(correction*(1-1e-9))
	clearOfTie := f == q+float64(correction*(1+1e-9))
	return f, clearOfTie && math.Abs(math.FMA(-f, p, high)+low) < 0.4999
}

// smallestNormal is the least float64 that has all its bits, and so keeps any 15 digits.
const smallestNormal = 0x1p-1022

func parseHard(b []byte, n number) (f float64, faithful, ok bool) {
	var scratch, printed [48]byte
	text, exponent := n.significand(scratch[:0], b)
	if len(text) > 0 {
		var err error
		f, err = strconv.ParseFloat(string(AppendInt(append(text, 'e'), int64(exponent))), 64)
		if err != nil || f == 0 {
			return 0, false, false
		}
	}
	// Programs print either the shortest digits or a fixed number of them.
	faithful = f == 0 || len(text) <= 15 && f >= smallestNormal
	for _, precision := range [2]int{-1, min(len(text), 800) - 1} {
		if !faithful {
			again := strconv.AppendFloat(printed[:0], f, 'e', precision, 64)
			m, _ := scan(again, '.')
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
