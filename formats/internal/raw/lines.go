package raw

import (
	"bytes"
	"slices"
)

// CountLines returns the number of line ends in text. A line end is LF, CRLF or CR.
func CountLines(text []byte) int64 {
	lines := bytes.Count(text, []byte{'\n'})
	for {
		cr := bytes.IndexByte(text, '\r')
		if cr < 0 {
			return int64(lines)
		}
		text = text[cr+1:]
		if len(text) == 0 || text[0] != '\n' {
			lines++
		}
	}
}

// LastLineEnd returns the offset after the last line end of text, or 0 if it has none.
// A CR in the last byte does not count, because it may be the first half of a CRLF.
func LastLineEnd(text []byte) int {
	for i, c := range slices.Backward(text) {
		if c == '\n' || c == '\r' && i < len(text)-1 {
			return i + 1
		}
	}
	return 0
}

// LineStart returns the offset at which a line starts, or len(text) if text has too few
// lines. The first line is 1.
func LineStart(text []byte, line int) int {
	rest := text
	for range line - 1 {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			return len(text)
		}
		if bytes.HasPrefix(rest[end:], []byte("\r\n")) {
			end++
		}
		rest = rest[end+1:]
	}
	return len(text) - len(rest)
}

// FooterStart returns the offset at which a footer of the given number of lines starts.
// Blank lines do not count towards that number.
func FooterStart(text []byte, lines int) int {
	for ; lines > 0 && len(text) > 0; lines-- {
		text = bytes.TrimRight(text, " \t\r\n")
		text = text[:LastLineEnd(text)]
	}
	return len(text)
}

// CountFooterLines returns the number of lines in text as [FooterStart] counts them.
func CountFooterLines(text []byte) int {
	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	lines := 0
	for line := range bytes.FieldsFuncSeq(text, isLineEnd) {
		if len(bytes.Trim(line, " \t")) > 0 {
			lines++
		}
	}
	return lines
}
