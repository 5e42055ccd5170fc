package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/text"
)

// This file handles an escape character outside quotes, which is how PostgreSQL's
// COPY and MySQL's INTO OUTFILE protect separators and line ends in place of quoting.

const (
	nullLetter = 'N' // after the escape character and alone in its field, means NULL
	endLetter  = '.' // after the escape character and alone on its line, ends a dump of PostgreSQL
)

// controlCodes maps the letter after an escape character to the control code that
// it stands for. It is the union of what PostgreSQL and MySQL define.
var controlCodes = map[byte]byte{'0': 0, 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', 'Z': 0x1a}

// escaped returns the byte that the escape character followed by c stands for.
// It returns false if those two are not an escape sequence.
func (d dialect) escaped(c byte, quoted bool) (byte, bool) {
	switch {
	case c == d.escape, c == d.quote && c != 0:
		return c, true
	case !d.unquotedEscapes:
		return 0, false
	case c == '\n':
		return c, true
	case quoted: // MySQL writes no other sequence within quotes, so "C:\temp" stays as it is.
		return 0, c == '0'
	case c == d.separator, c == '\r':
		return c, true
	}
	code, ok := controlCodes[c]
	return code, ok
}

// Unescape resolves the escape sequences of a cell. An escape character that
// starts no sequence stays as it is.
func (d dialect) Unescape(dst, cell []byte, quoted bool) ([]byte, bool) {
	dst, cell = d.escapes.Resolve(dst, cell)
	for {
		i := bytes.IndexByte(cell, d.escape)
		if i < 0 || i == len(cell)-1 {
			return append(dst, cell...), true
		}
		if next := cell[i+1]; next == d.escape { // A doubled quote is by far the most common.
			dst = append(dst, cell[:i+1]...)
		} else if c, ok := d.escaped(next, quoted); ok {
			dst = append(append(dst, cell[:i]...), c)
		} else {
			dst = append(dst, cell[:i+2]...)
		}
		cell = cell[i+2:]
	}
}

// nullWord returns the text of a NULL field, other than the empty text.
func (d dialect) nullWord() string {
	if !d.unquotedEscapes {
		return ""
	}
	return string([]byte{d.escape, nullLetter})
}

// escapesOnly reports whether the dialect has escapes in place of quotes. NULL is
// then always written as nullWord, and an empty field is the empty string.
func (d dialect) escapesOnly() bool { return d.unquotedEscapes && d.quote == 0 }

// isEndMarker reports whether a record is the line that ends a dump of PostgreSQL.
func (d dialect) isEndMarker(src []byte, row []text.Cell) bool {
	return d.unquotedEscapes && len(row) == 1 && row[0].Size == 2 && bytes.Equal(row[0].In(src), []byte{d.escape, endLetter})
}

// dropEscapedMarks removes the marks that an escape character turns into text.
func (l *lexer) dropEscapedMarks() {
	if bytes.IndexByte(l.text, l.escape) < 0 {
		return
	}
	l.marks = slices.DeleteFunc(l.marks, func(at uint32) bool {
		return l.isEscaped(0, at) || l.startsEscapedCRLF(l.text[at:])
	})
}

// startsEscapedCRLF reports whether src may start with a CRLF as MySQL writes one
// within a value: it escapes only the LF.
func (d dialect) startsEscapedCRLF(src []byte) bool {
	return d.unquotedEscapes && len(src) > 1 && src[0] == '\r' && src[1] == d.escape && (len(src) == 2 || src[2] == '\n')
}

// markEscapes flags the unquoted cells of b that have escape sequences, turns
// nullWord into NULL, and records a fault for each row with an unknown sequence.
func (s syntax) markEscapes(b *text.Block) {
	null := s.nullWord()
	for i := range b.Cells {
		cell := &b.Cells[i]
		switch value := cell.In(b.Text); {
		case cell.Size&text.Quoted != 0:
		case len(value) == 0 && s.escapesOnly():
			cell.Size |= text.Escaped // Any flag tells an empty string from NULL.
		case string(value) == null:
			cell.Size = 0
		case bytes.IndexByte(value, s.escape) >= 0:
			cell.Size |= text.Escaped
			if !s.hasOnlyKnownEscapes(value) {
				b.Faults = append(b.Faults, text.Fault{Span: b.Rows[i/s.fields], Cell: string(value), Reason: fmt.Sprintf(
					"has a %c that starts no escape sequence; if %[1]c escapes only within quotes in this file, set unquoted_escapes to false", s.escape)})
			}
		}
	}
}

func (d dialect) hasOnlyKnownEscapes(value []byte) bool {
	for {
		_, rest, found := bytes.Cut(value, []byte{d.escape})
		if !found {
			return true
		}
		if len(rest) == 0 {
			return false
		}
		if _, known := d.escaped(rest[0], false); !known {
			return false
		}
		value = rest[1:]
	}
}

// escapeCounts are the uses of an escape character in the start of a file.
type escapeCounts struct {
	nulls   int // fields that are \N
	known   int // other escape sequences
	unknown int // escape characters that start no sequence, as in C:\Users
}

// countEscapes reads head without knowing its separator or where its quotes are.
func countEscapes(head []byte, escape byte, o formats.Options) (counts escapeCounts) {
	punctuation := []byte(separators + "\r\n" + o.Separator)
	endsField := func(i int) bool { return i < 0 || i >= len(head) || slices.Contains(punctuation, head[i]) }
	for i := 0; ; i += 2 {
		offset := bytes.IndexByte(head[i:], escape)
		if i += offset; offset < 0 || i+1 == len(head) {
			return counts
		}
		c := head[i+1]
		_, isControl := controlCodes[c]
		switch {
		case c == nullLetter && endsField(i-1) && endsField(i+2):
			counts.nulls++
		case c == endLetter && endsField(i-1) && endsField(i+2):
			counts.known++
		case c != escape && i >= 2 && head[i-1] == ':' && (endsField(i-3) || head[i-3] == '"'): // A drive, as in C:\temp.
			counts.unknown++
		case isControl, c == escape, c == '"', o.Quote == string(c), endsField(i + 1):
			counts.known++
		default:
			counts.unknown++
		}
	}
}

// inferUnquotedEscapes decides, from the start of a file, whether the escape character
// of the options works outside quotes too. It also returns a note for the reader,
// or "", which may be that a file with no escape option seems to need one.
func inferUnquotedEscapes(o formats.Options, head []byte) (formats.Options, string) {
	d, err := dialectOf(o)
	switch {
	case err != nil, o.UnquotedEscapes != nil:
		return o, ""
	case o.Escape == "":
		return o, noteTextDump(o, head)
	case !d.unquotedEscapes:
		return o, ""
	}
	switch counts := countEscapes(head, d.escape, o); {
	case counts.unknown > 0 && counts.nulls == 0:
		o.UnquotedEscapes = new(false)
		return o, fmt.Sprintf("outside quotes, %c is read as text, since it does not always start an escape sequence; to override this, set unquoted_escapes to true", d.escape)
	case counts.nulls > 0 && d.quote != 0 && bytes.IndexByte(head, d.quote) < 0:
		return o, "empty fields are read as NULL; if they are empty strings, as in a database's text dump, set quote to none"
	}
	return o, ""
}

// noteTextDump returns a note if head looks like a text dump of PostgreSQL or MySQL.
func noteTextDump(o formats.Options, head []byte) string {
	counts := countEscapes(head, '\\', o)
	if slices.Contains(o.NullValues, `\N`) && counts.known == 0 || counts.unknown > 0 {
		return ""
	}
	firstLine, _, _ := bytes.Cut(head, []byte{'\n'})
	tabbed := bytes.IndexByte(firstLine, '\t') >= 0
	const note = `the file looks like a text dump of PostgreSQL or MySQL, and its backslashes are read as text; to read \N as NULL and resolve the other escapes, set escape to \`
	switch {
	case counts.nulls == 0 && (counts.known == 0 || !tabbed):
		return ""
	case o.Quote == "" && (tabbed || bytes.IndexByte(head, '"') < 0):
		return note + " and set quote to none"
	}
	return note
}
