package cli

import (
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escape spells out, as Go would, whatever could move the cursor, reorder a line
// or command a terminal, and bytes that are not UTF-8.
func escape(text string) string { return escapeExcept(text, "") }

// escapeLines is escape for text whose lines and tabs are meant.
func escapeLines(text string) string {
	return escapeExcept(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
}

func escapeExcept(text, kept string) string {
	if isPlain(text) {
		return text
	}
	var b strings.Builder
	for b.Grow(len(text)); text != ""; {
		if n := plainPrefix(text); n > 0 {
			b.WriteString(text[:n])
			text = text[n:]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		unsafe := r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if unsafe && !strings.Contains(kept, char) {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		b.WriteString(char)
		text = text[size:]
	}
	return b.String()
}

// isPlain tells whether text is all printable ASCII.
func isPlain(text string) bool { return plainPrefix(text) == len(text) }

func plainPrefix(text string) (n int) {
	for n < len(text) && ' ' <= text[n] && text[n] <= '~' {
		n++
	}
	return n
}

// An escaper applies escapeLines to a stream.
type escaper struct {
	w    io.Writer
	held string // the start of a character or a line end that the next write may complete
}

func (e *escaper) Write(p []byte) (int, error) {
	text := e.held + string(p)
	end := len(strings.TrimSuffix(text, "\r"))
	for i := max(len(text)-utf8.UTFMax+1, 0); i < end; i++ {
		if !utf8.FullRuneInString(text[i:]) {
			end = i
		}
	}
	e.held = text[end:]
	_, err := io.WriteString(e.w, escapeLines(text[:end]))
	return len(p), err
}

func (e *escaper) flush() {
	_, _ = io.WriteString(e.w, escape(e.held)) // Nothing is left to report a failure to.
	e.held = ""
}
