package markup

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// These are the values of appendDecoded's argument entities.
const (
	decodeEntities = true
	keepEntities   = false // for a CDATA section
)

// appendDecoded appends raw with its line ends normalized to LF, as XML requires. If entities is
// set, it also replaces entity and character references. It reports whether raw is well formed.
func appendDecoded(dst, raw []byte, entities bool) ([]byte, bool) {
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '&' && entities:
			name, _, found := bytes.Cut(raw[i+1:], []byte(";"))
			r := entity(name)
			if !found || !utf8.ValidRune(r) {
				return dst, false
			}
			dst, i = utf8.AppendRune(dst, r), i+len(name)+1
		case c != '\r':
			dst = append(dst, c)
		case i+1 == len(raw) || raw[i+1] != '\n':
			dst = append(dst, '\n')
		}
	}
	return dst, utf8.Valid(raw)
}

// entity returns the character that has this name or number, or -1.
func entity(name []byte) rune {
	switch string(name) {
	case "amp":
		return '&'
	case "lt":
		return '<'
	case "gt":
		return '>'
	case "quot":
		return '"'
	case "apos":
		return '\''
	}
	digits, isNumber := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hex, ok := bytes.CutPrefix(digits, []byte("x")); ok {
		digits, base = hex, 16
	}
	if n, err := strconv.ParseUint(string(digits), base, 31); err == nil && isNumber {
		return rune(n)
	}
	return -1
}

// escapeSize is the length of an escape such as _x000D_. The string type of ECMA-376, ST_Xstring,
// uses these for the UTF-16 code units that XML cannot contain.
const escapeSize = 7

// parseEscape returns the code unit of the escape at the start of b, or -1 if there is none.
func parseEscape(b []byte) rune {
	if len(b) >= escapeSize && b[0] == '_' && b[1] == 'x' && b[escapeSize-1] == '_' {
		if n, err := strconv.ParseUint(string(b[2:escapeSize-1]), 16, 16); err == nil {
			return rune(n)
		}
	}
	return -1
}

// DecodeXstring replaces the _xHHHH_ escapes in text, in place. It leaves the escape of an unpaired
// surrogate as it is.
func DecodeXstring(text []byte) []byte {
	first := bytes.Index(text, []byte("_x"))
	if first < 0 {
		return text
	}
	out := text[:first]
	for rest := text[first:]; len(rest) > 0; {
		r, size := parseEscape(rest), escapeSize
		if utf16.IsSurrogate(r) {
			if pair := utf16.DecodeRune(r, parseEscape(rest[escapeSize:])); pair != utf8.RuneError {
				r, size = pair, 2*escapeSize
			}
		}
		if utf8.ValidRune(r) {
			out, rest = utf8.AppendRune(out, r), rest[size:]
		} else {
			out, rest = append(out, rest[0]), rest[1:]
		}
	}
	return out
}

// Escape appends valid UTF-8 text as the content of an element or an attribute. It uses character
// references where XML allows them, and _xHHHH_ escapes elsewhere.
func Escape(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '&' || c == '<' || c == '>' || c == '"' || c == '\r':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(c), 10), ';')
		case c < ' ' && c != '\t' && c != '\n', c == '_' && startsEscape(text[i:]):
			dst = fmt.Appendf(dst, "_x%04X_", c)
		case c == 0xef && text[i+1] == 0xbf && text[i+2] >= 0xbe: // U+FFFE and U+FFFF
			r, size := utf8.DecodeRune(text[i:])
			dst, i = fmt.Appendf(dst, "_x%04X_", r), i+size-1
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// startsEscape reports whether b would be read as an escape once it is written. That includes text
// that lacks only the final underscore, if the escape of the next character would supply it.
func startsEscape(b []byte) bool {
	if len(b) < escapeSize {
		return false
	}
	closed := [escapeSize]byte(b)
	if last := closed[escapeSize-1]; last < ' ' || last == 0xef { // 0xef starts U+FFFE and U+FFFF.
		closed[escapeSize-1] = '_'
	}
	return parseEscape(closed[:]) >= 0
}
