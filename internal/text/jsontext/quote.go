package jsontext

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
)

// IsPlain reports whether text needs no escapes.
func IsPlain(text []byte) bool {
	return bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\\') < 0 && !hasControl(text)
}

func hasControl(text []byte) bool {
	var found uint64
	for ; len(text) >= 16; text = text[16:] {
		a, b := binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])
		found |= (a-' '*ones)&^a | (b-' '*ones)&^b
	}
	return found&highs != 0 || slices.ContainsFunc(text, func(c byte) bool { return c < ' ' })
}

// escapeLetterOf has the letter of each character's short escape, or 0.
var escapeLetterOf = func() (escapeLetterOf [256]byte) {
	for i := range len(escapable) {
		escapeLetterOf[escapable[i]] = escapeLetters[i]
	}
	return escapeLetterOf
}()

// AppendQuoted appends text as a JSON string. It copies eight bytes at a time, and backs up if they
// include one that needs an escape.
func AppendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for i := 0; ; {
		w := loadWord(text, i) // Past the end it has zeros, which count as special, and so end the loop.
		dst = binary.LittleEndian.AppendUint64(dst, w)
		found := findSpecial(w)
		if found == 0 {
			i += 8
			continue
		}
		n := bits.TrailingZeros64(found) >> 3
		dst, i = dst[:len(dst)-8+n], i+n
		switch {
		case i == len(text):
			return append(dst, '"')
		case escapeLetterOf[text[i]] != 0:
			dst = append(dst, '\\', escapeLetterOf[text[i]])
		default:
			dst = hex.AppendEncode(append(dst, `\u00`...), text[i:i+1])
		}
		i++
	}
}
