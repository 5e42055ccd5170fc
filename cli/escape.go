package cli

import (
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escape replaces with a Go escape sequence each character that could move the cursor, reorder
// a line or send a command to a terminal, and each byte that is not UTF-8.
func escape(text string) string { return escapeExcept(text, "") }

// escapeLines is like escape, but keeps line breaks and tabs.
func escapeLines(text string) string {
	return escapeExcept(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
}

// escapeExcept is like escape, but keeps the characters in kept.
func escapeExcept(text, kept string) string {
	if isPrintableASCII(text) {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	for text != "" {
		if n := printableASCIIPrefix(text); n > 0 {
			b.WriteString(text[:n])
			text = text[n:]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		isInvalid := r == utf8.RuneError && size == 1
		isControl := unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if (isInvalid || isControl) && !strings.Contains(kept, char) {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		b.WriteString(char)
		text = text[size:]
	}
	return b.String()
}

// isPrintableASCII reports whether text is all printable ASCII.
func isPrintableASCII(text string) bool { return printableASCIIPrefix(text) == len(text) }

// printableASCIIPrefix returns how many bytes at the start of text are printable ASCII.
func printableASCIIPrefix(text string) (n int) {
	for n < len(text) && ' ' <= text[n] && text[n] <= '~' {
		n++
	}
	return n
}

// An escaper applies escapeLines to a stream.
type escaper struct {
	w    io.Writer
	held string // a trailing "\r" or partial character, which the next write may complete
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

// flush writes the incomplete character or line end that is left at the end of the stream.
func (e *escaper) flush() {
	_, _ = io.WriteString(e.w, escape(e.held)) // Nothing is left to report a failure to.
	e.held = ""
}
