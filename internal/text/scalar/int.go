package scalar

import (
	"math"
	"math/bits"
)

// ParseInt reads digits with an optional minus sign and no leading zero: the
// form in which [AppendInt] writes. [ParseWhole] reads the other forms.
func ParseInt(b []byte) (int64, bool) {
	negative := len(b) > 0 && b[0] == '-'
	if negative {
		b = b[1:]
	}
	if len(b) == 0 || len(b) > 19 || b[0] == '0' && len(b) > 1 {
		return 0, false
	}
	var v uint64
	if len(b) <= 8 {
		w := (loadWord(b) ^ asciiZeros) << (uint(64-8*len(b)) & 63) // right-aligned, after leading zeros
		if nonDigits(w) != 0 {
			return 0, false
		}
		v = digitsToUint(w)
	} else {
		var n int
		if v, n = scanDigits(b, 0); n != len(b) {
			return 0, false
		}
	}
	return applySign(v, negative)
}

// applySign returns v or -v, and reports whether that fits an int64.
func applySign(v uint64, negative bool) (int64, bool) {
	if negative {
		return -int64(v), v <= -math.MinInt64
	}
	return int64(v), v <= math.MaxInt64
}

// AppendInt appends v in decimal.
func AppendInt(dst []byte, v int64) []byte {
	if v < 0 {
		return AppendUint(append(dst, '-'), -uint64(v))
	}
	return AppendUint(dst, uint64(v))
}

// AppendUint appends v in decimal.
func AppendUint(dst []byte, v uint64) []byte {
	if v >= 1e8 {
		return appendWord(AppendUint(dst, v/1e8), uintToDigits(v%1e8)|asciiZeros, 8)
	}
	w := uintToDigits(v)
	leading := bits.TrailingZeros64(w|1<<56) >> 3 // the number of leading zeros, but at most seven
	return appendWord(dst, (w|asciiZeros)>>(uint(8*leading)&63), 8-leading)
}

// appendPadded appends v, which is below 10^width, as exactly width digits.
func appendPadded(dst []byte, v uint64, width int) []byte {
	if width > 8 {
		dst, v, width = appendPadded(dst, v/1e8, width-8), v%1e8, 8
	}
	return appendWord(dst, (uintToDigits(v)|asciiZeros)>>uint(64-8*width), width)
}

// ParseBool reads true or false, in any case.
func ParseBool(b []byte) (value, ok bool) {
	const (
		lowerTrue  = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
		lowerFalse = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
	)
	// The length selects the word to compare with, so that there is no branch on the value.
	isFalse := uint(len(b) - len("true"))
	if isFalse > 1 {
		return false, false
	}
	lower := (loadWord(b) | 0x20*lowBits) & (1<<(32+8*isFalse) - 1)
	return isFalse == 0, lower == [2]uint64{lowerTrue, lowerFalse}[isFalse]
}
