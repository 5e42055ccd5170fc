// Package jsontext finds the ends of JSON values, and quotes and unquotes
// strings, without allocating. It follows RFC 8259, and leaves the checking of
// UTF-8 to its callers.
//
// Each scanning function, such as [Number] or [Value], takes the index of a value's first byte. It
// returns the index after the value's last byte, or else [Malformed] or [TooDeep], which are negative.
package jsontext

import (
	"encoding/binary"
	"math/bits"
)

// A scanning function returns one of these in place of an index if it fails.
const (
	Malformed = -1
	TooDeep   = -2
)

const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones

	wordTrue  = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
	wordNull  = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24
	wordFalse = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
)

// loadWord returns the eight bytes at i, with zeros for those past the end of b.
func loadWord(b []byte, i int) (w uint64) {
	if i+8 <= len(b) {
		return binary.LittleEndian.Uint64(b[i:])
	}
	for j := len(b) - 1; j >= i; j-- {
		w = w<<8 | uint64(b[j])
	}
	return w
}

// findSpecial sets the high bit of the first quote, backslash or control code in w,
// and perhaps of later bytes. Flipping bit 1 puts the quote just above the
// control codes, so that one subtraction finds both.
func findSpecial(w uint64) uint64 {
	return (((w ^ 0x02*ones) - 0x21*ones) | ((w ^ '\\'*ones) - ones)) &^ w & highs
}

// Space skips white space.
func Space(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\n' || b[i] == '\r' || b[i] == '\t') {
		i++
	}
	return i
}

// String scans a string, and reports whether it has escapes.
func String(b []byte, i int) (end int, escaped bool) {
	for i++; ; {
		found := findSpecial(loadWord(b, i))
		if found == 0 {
			i += 8
			continue
		}
		if i += bits.TrailingZeros64(found) >> 3; i >= len(b) {
			return Malformed, false
		}
		if b[i] == '"' {
			return i + 1, escaped
		}
		_, n := parseEscape(b[i:])
		if n == 0 {
			return Malformed, false
		}
		i, escaped = i+n, true
	}
}

// EscapeMarks is [bytescan.Escapes.Skip] for the two-byte escapes of a JSON string.
// b starts after the opening quote.
func EscapeMarks(b []byte) int {
	marks, _ := shortEscapes.Skip(b, '"', true)
	return marks
}

// Number scans a number.
func Number(b []byte, i int) int {
	if i < len(b) && b[i] == '-' {
		i++
	}
	end := skipDigits(b, i)
	if end == i || b[i] == '0' && end > i+1 {
		return Malformed
	}
	if end < len(b) && b[end] == '.' {
		if i, end = end+1, skipDigits(b, end+1); end == i {
			return Malformed
		}
	}
	if end < len(b) && b[end]|0x20 == 'e' {
		if i = end + 1; i < len(b) && (b[i] == '+' || b[i] == '-') {
			i++
		}
		if end = skipDigits(b, i); end == i {
			return Malformed
		}
	}
	return end
}

// IsScalar reports whether the n bytes at i are a number, true, false or null. It is faster than [Number]
// and [Literal], because knowing the length lets it test up to eight bytes as one word.
func IsScalar(b []byte, i, n int) bool {
	if uint(n-1) > 7 || i+8 > len(b) {
		return Number(b, i) == i+n || Literal(b, i) == i+n
	}
	w := binary.LittleEndian.Uint64(b[i:])
	if byte(w) > '9' {
		// Here != stands in for ||, to avoid branches. At most one of the words can match.
		w &= 1<<(uint(8*n)&63) - 1
		return (w == wordFalse) != (n == 4 && (w == wordTrue) != (w == wordNull)) && n <= 5
	}
	sign := 0
	if byte(w) == '-' {
		sign = 1
	}
	// Drop the sign, turn the digits into the values 0 to 9, and flag the bytes that are not digits.
	w, length := w>>(uint(8*sign)&63)^'0'*ones, n-sign
	nonDigits := (w | (w + 0x76*ones)) & highs & (1<<uint(8*length) - 1)
	whole := min(bits.TrailingZeros64(nonDigits)>>3, length) // the number of digits before the point
	// Leave the text to Number unless its only other byte is a point, with a digit after it.
	if whole < length && (nonDigits&(nonDigits-1) != 0 || byte(w>>(uint(8*whole)&63)) != '.'^'0' || whole == length-1) {
		return Number(b, i) == i+n
	}
	return whole == 1 || (whole > 1 && byte(w) != 0) // JSON allows no leading zero.
}

func skipDigits(b []byte, i int) int {
	for ; ; i += 8 {
		w := loadWord(b, i) ^ '0'*ones
		if other := (w | (w + 0x76*ones)) & highs; other != 0 {
			return i + bits.TrailingZeros64(other)>>3
		}
	}
}

// Literal scans true, false or null.
func Literal(b []byte, i int) int {
	end, w := Malformed, loadWord(b, i)
	if uint32(w) == wordTrue {
		end = i + 4
	}
	if uint32(w) == wordNull {
		end = i + 4
	}
	if w&(1<<40-1) == wordFalse {
		end = i + 5
	}
	return end
}

// Value scans any value that nests no more than depth arrays and objects.
func Value(b []byte, i, depth int) int {
	switch {
	case i >= len(b):
		return Malformed
	case b[i] == '"':
		end, _ := String(b, i)
		return end
	case b[i] <= '9':
		return Number(b, i)
	case b[i] == '[' || b[i] == '{':
		return scanContainer(b, i, depth)
	}
	return Literal(b, i)
}

func scanContainer(b []byte, i, depth int) int {
	if depth <= 0 {
		return TooDeep
	}
	closer := b[i] + 2 // Each closing bracket is two above its opening one.
	if i = Space(b, i+1); i < len(b) && b[i] == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, i = Key(b, i); i < 0 {
				return i
			}
		}
		if i = Value(b, i, depth-1); i < 0 {
			return i
		}
		if i = Space(b, i); i == len(b) || b[i] != ',' && b[i] != closer {
			return Malformed
		}
		if b[i] == closer {
			return i + 1
		}
		i = Space(b, i+1)
	}
}

// Key scans a member's name and colon. It returns the name, still escaped, and
// the index of the value.
func Key(b []byte, i int) (name []byte, value int) {
	if i >= len(b) || b[i] != '"' {
		return nil, Malformed
	}
	end, _ := String(b, i)
	if end < 0 {
		return nil, Malformed
	}
	colon := Space(b, end)
	if colon == len(b) || b[colon] != ':' {
		return nil, Malformed
	}
	return b[i+1 : end-1], Space(b, colon+1)
}

// Valid reports whether b is one value, perhaps with white space around it.
func Valid(b []byte, depth int) bool {
	end := Value(b, Space(b, 0), depth)
	return end >= 0 && Space(b, end) == len(b)
}
