package jsontext

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/berthdata/berth/internal/text/bytescan"
)

// The characters with a short escape, and the letter of each.
const escapable, escapeLetters = "\"\\/\b\f\n\r\t", `"\/bfnrt`

var shortEscapes = func() *bytescan.Escapes {
	e := &bytescan.Escapes{Lead: '\\'}
	for i := range len(escapable) {
		e.Means[escapeLetters[i]] = escapable[i]
	}
	return e
}()

// IsEscapeLetter reports whether a backslash and c are a whole escape.
func IsEscapeLetter(c byte) bool { return c < utf8.RuneSelf && shortEscapes.Means[c] != 0 }

// parseEscape reads the escape at the start of b, and returns 0 for its length if
// there is none.
func parseEscape(b []byte) (rune, int) {
	if len(b) < 2 || b[0] != '\\' {
		return 0, 0
	}
	if IsEscapeLetter(b[1]) {
		return rune(shortEscapes.Means[b[1]]), 2
	}
	if r := parseUnicodeEscape(b); r >= 0 {
		return r, 6
	}
	return 0, 0
}

// hexValues has the value of each hexadecimal digit, and -1 for any other byte.
var hexValues = func() (hexValues [256]int8) {
	for c := range hexValues {
		hexValues[c] = int8(max(bytes.IndexByte([]byte("0123456789abcdef"), byte(c)), bytes.IndexByte([]byte("0123456789ABCDEF"), byte(c))))
	}
	return hexValues
}()

// parseUnicodeEscape returns the code of the \u escape whose backslash starts b, or a negative number.
func parseUnicodeEscape(b []byte) rune {
	if len(b) < 6 || b[1] != 'u' {
		return -1
	}
	return rune(hexValues[b[2]])<<12 | rune(hexValues[b[3]])<<8 | rune(hexValues[b[4]])<<4 | rune(hexValues[b[5]])
}

// IsCodeEscape reports whether the backslash that starts b is that of a \u escape.
func IsCodeEscape(b []byte) bool { return parseUnicodeEscape(b) >= 0 }

// Unescape appends the text that b stands for. b is a JSON string without its quotes, and the result is
// never longer than b. It fails on a malformed escape, and on half a surrogate pair, which UTF-8 cannot hold.
func Unescape(dst, b []byte) ([]byte, bool) {
	dst, b = shortEscapes.Resolve(dst, b)
	for {
		if len(b) == 0 || b[0] != '\\' { // Skip the search if an escape is next, as is usual in non-Latin text.
			i := bytes.IndexByte(b, '\\')
			if i < 0 {
				return append(dst, b...), true
			}
			dst, b = append(dst, b[:i]...), b[i:]
		}
		r, n := parseEscape(b)
		if utf16.IsSurrogate(r) {
			low, m := parseEscape(b[n:])
			if r, n = utf16.DecodeRune(r, low), n+m; r == utf8.RuneError {
				return dst, false
			}
		}
		if n == 0 {
			return dst, false
		}
		dst, b = utf8.AppendRune(dst, r), b[n:]
	}
}
