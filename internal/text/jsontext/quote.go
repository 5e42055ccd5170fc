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

// letters has the letter of each character's short escape, or 0.
var letters = func() (letters [256]byte) {
	for i := range len(escapable) {
		letters[escapable[i]] = escapeLetters[i]
	}
	return letters
}()

// AppendQuoted appends text as a string. It copies each word as it looks at it.
func AppendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for i := 0; ; {
		w := Word(text, i) // The zeros past the end are special.
		dst = binary.LittleEndian.AppendUint64(dst, w)
		found := special(w)
		if found == 0 {
			i += 8
			continue
		}
		n := bits.TrailingZeros64(found) >> 3
		switch dst, i = dst[:len(dst)-8+n], i+n; {
		case i == len(text):
			return append(dst, '"')
		case letters[text[i]] != 0:
			dst = append(dst, '\\', letters[text[i]])
		default:
			dst = hex.AppendEncode(append(dst, `\u00`...), text[i:i+1])
		}
		i++
	}
}
