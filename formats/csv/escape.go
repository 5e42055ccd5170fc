package csv

import (
	"bytes"
	"fmt"

	"github.com/berthdata/berth/formats/internal/raw"
)

// This file handles an escape character outside quotes. PostgreSQL's COPY and MySQL's INTO OUTFILE
// use one, in place of quoting, to protect separators and line ends.

// These letters have a special meaning after the escape character.
const (
	nullLetter = 'N' // alone in its field, \N is NULL
	endLetter  = '.' // alone on its line, \. ends a PostgreSQL dump
)

// controlCodes maps the letter after an escape character to the control character that it stands
// for. It has the sequences of both PostgreSQL and MySQL.
var controlCodes = map[byte]byte{'0': 0, 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', 'Z': 0x1a}

// resolveEscape returns the byte that the escape character followed by c stands for.
// It returns false if the two are not an escape sequence.
func (d dialect) resolveEscape(c byte, quoted bool) (byte, bool) {
	switch {
	case c == d.escape, c == d.quote && c != 0:
		return c, true
	case !d.unquotedEscapes:
		return 0, false
	case c == '\n':
		return c, true
	case quoted: // The only other sequence that MySQL writes within quotes is \0, so "C:\temp" stays as it is.
		return 0, c == '0'
	case c == d.separator, c == '\r':
		return c, true
	}
	code, ok := controlCodes[c]
	return code, ok
}

// Unescape implements [split.Syntax]. An escape character that starts no sequence stays as it is.
func (d dialect) Unescape(dst, cell []byte, quoted bool) ([]byte, bool) {
	dst, cell = d.escapes.Resolve(dst, cell) // Vector code does what it can first.
	for {
		i := bytes.IndexByte(cell, d.escape)
		if i < 0 || i == len(cell)-1 {
			return append(dst, cell...), true
		}
		if next := cell[i+1]; next == d.escape { // A doubled quote is by far the most common case.
			dst = append(dst, cell[:i+1]...)
		} else if c, ok := d.resolveEscape(next, quoted); ok {
			dst = append(append(dst, cell[:i]...), c)
		} else {
			dst = append(dst, cell[:i+2]...)
		}
		cell = cell[i+2:]
	}
}

// nullWord returns \N, or "" if the dialect has no word for NULL.
func (d dialect) nullWord() string {
	if !d.unquotedEscapes {
		return ""
	}
	return string([]byte{d.escape, nullLetter})
}

// escapesOnly reports whether the dialect has escapes in place of quotes. NULL is then always
// written as nullWord, and an empty field is the empty string.
func (d dialect) escapesOnly() bool { return d.unquotedEscapes && d.quote == 0 }

// isEndMarker reports whether a record is the line that ends a PostgreSQL dump.
func (d dialect) isEndMarker(src []byte, row []raw.Cell) bool {
	return d.unquotedEscapes && len(row) == 1 && row[0].Size == 2 && bytes.Equal(row[0].In(src), []byte{d.escape, endLetter})
}

// startsEscapedCRLF reports whether src may start with a CRLF within a value. MySQL escapes only
// the LF of such a pair, so the CR would otherwise end the record.
func (d dialect) startsEscapedCRLF(src []byte) bool {
	return d.unquotedEscapes && len(src) > 1 && src[0] == '\r' && src[1] == d.escape && (len(src) == 2 || src[2] == '\n')
}

// flagEscapes sets [raw.Escaped] on the unquoted cells of b that have escape sequences, and turns
// nullWord into NULL. It adds a fault for each cell with an unknown sequence.
func (s syntax) flagEscapes(b *raw.Block) {
	null := s.nullWord()
	for i := range b.Cells {
		cell := &b.Cells[i]
		switch value := cell.In(b.Text); {
		case cell.IsQuoted():
		case len(value) == 0 && s.escapesOnly():
			cell.Size |= raw.Escaped // Any flag distinguishes the empty string from NULL.
		case string(value) == null:
			cell.Size = 0
		case bytes.IndexByte(value, s.escape) >= 0:
			cell.Size |= raw.Escaped
			if !s.hasOnlyKnownEscapes(value) {
				reason := fmt.Sprintf("has a %c that starts no escape sequence; "+
					"if %[1]c escapes only within quotes in this file, set unquoted_escapes to false", s.escape)
				b.Faults = append(b.Faults, raw.Fault{Span: b.Rows[i/s.fields], Cell: string(value), Reason: reason})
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
		if _, known := d.resolveEscape(rest[0], false); !known {
			return false
		}
		value = rest[1:]
	}
}
