package csv

import (
	"bytes"
	"slices"

	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/bytescan"
)

// An ending says how a record ended.
type ending uint8

const (
	complete   ending = iota
	strayText         // the record is complete, but text follows a closing quote
	openQuote         // the file ends within quotes
	unfinished        // the block ends before the record does, or has no more records
)

// A lexer steps through the records of a block. It looks only at the marks: the offsets of
// separators, quotes and control characters.
type lexer struct {
	dialect
	text  []byte
	final bool     // the text ends the file
	marks []uint32 // those that have not been passed yet
	next  uint32   // the offset of the next record

	// sawStrayQuote is set when a quote appears in the middle of an unquoted field.
	// The caller clears it.
	sawStrayQuote bool
}

func newLexer(d dialect, b *raw.Block) lexer {
	b.Marks = bytescan.AppendMarks(b.Marks[:0], b.Text, d.separator, d.quote)
	l := lexer{dialect: d, text: b.Text, final: b.Final, marks: b.Marks}
	if d.unquotedEscapes {
		l.dropEscapedMarks()
	}
	return l
}

// dropEscapedMarks removes the marks that an escape character turns into ordinary text.
func (l *lexer) dropEscapedMarks() {
	if bytes.IndexByte(l.text, l.escape) < 0 {
		return
	}
	l.marks = slices.DeleteFunc(l.marks, func(at uint32) bool {
		return l.isEscaped(0, at) || l.startsEscapedCRLF(l.text[at:])
	})
}

// isEscaped reports whether an odd number of escape characters directly precedes the offset at.
// It does not look before start.
func (l *lexer) isEscaped(start, at uint32) (odd bool) {
	for ; at > start && l.text[at-1] == l.escape; at-- {
		odd = !odd
	}
	return odd
}

// seek skips to the record at an offset.
func (l *lexer) seek(offset uint32) {
	passed, _ := slices.BinarySearch(l.marks, offset)
	l.marks, l.next = l.marks[passed:], offset
}

// appendRecord appends the cells of the next record, whatever its form, and moves past it.
// It does not move if the record is unfinished.
func (l *lexer) appendRecord(cells []raw.Cell) ([]raw.Cell, ending) {
	src, marks, separator := l.text, l.marks, l.separator
	fieldStart, end := l.next, complete
	var quoted raw.Cell // the current field, once its quotes have closed

	for i := 0; i < len(marks); i++ {
		at := marks[i]
		c := src[at]
		if c != separator && c != '\n' && c != '\r' {
			switch {
			case c != l.quote || c == 0: // Other control characters are text.
			case at != fieldStart: // So is a quote within a field, as in 5" nail.
				l.sawStrayQuote = true
			default:
				quoted, i = l.quotedField(marks, i)
				if i == len(marks) {
					return l.endWithinQuotes(cells)
				}
			}
			continue
		}

		// The mark ends a field.
		cell := raw.Cell{Start: fieldStart, Size: at - fieldStart}
		if quoted.Size != 0 {
			cell, quoted = quoted, raw.Cell{}
			if cell.Start+cell.Len()+1 != at && !l.hasOnlySpacesAfter(cell, at) {
				end = strayText
			}
		}
		cells = append(cells, cell)
		fieldStart = at + 1
		if c == separator {
			if l.spaced && int(fieldStart) < len(src) && src[fieldStart] == ' ' {
				fieldStart++
			}
			continue
		}

		// It also ends the record.
		if c == '\r' && int(fieldStart) < len(src) && src[fieldStart] == '\n' {
			fieldStart++
			i++
		}
		l.marks, l.next = marks[i+1:], fieldStart
		return cells, end
	}
	return l.endWithoutLineEnd(cells, fieldStart, quoted, end)
}

// hasOnlySpacesAfter reports whether there are only spaces between the closing quote of a cell
// and the offset end.
func (l *lexer) hasOnlySpacesAfter(quoted raw.Cell, end uint32) bool {
	return !slices.ContainsFunc(l.text[quoted.Start+quoted.Len()+1:end], func(c byte) bool { return c != ' ' })
}

// endWithinQuotes finishes appendRecord when the text ends inside a quoted field.
func (l *lexer) endWithinQuotes(cells []raw.Cell) ([]raw.Cell, ending) {
	if !l.final {
		return cells, unfinished
	}
	l.marks, l.next = nil, uint32(len(l.text))
	return cells, openQuote
}

// endWithoutLineEnd finishes appendRecord when the text ends before a line end. That completes the
// record only at the end of the file.
func (l *lexer) endWithoutLineEnd(cells []raw.Cell, fieldStart uint32, quoted raw.Cell, end ending) ([]raw.Cell, ending) {
	size := uint32(len(l.text))
	if !l.final || l.next == size {
		return cells, unfinished
	}
	l.marks, l.next = nil, size
	if quoted.Size == 0 {
		return append(cells, raw.Cell{Start: fieldStart, Size: size - fieldStart}), end
	}
	if !l.hasOnlySpacesAfter(quoted, size) {
		end = strayText
	}
	return append(cells, quoted), end
}

// quotedField reads the field whose opening quote is at marks[i]. It returns the cell and the
// index of the closing quote, which is len(marks) if there is none.
func (l *lexer) quotedField(marks []uint32, i int) (raw.Cell, int) {
	if l.escape != l.quote {
		return l.quotedFieldWithEscapes(marks, i)
	}
	src, start, quote := l.text, marks[i]+1, l.quote

	// A field with a separator or a line end in it may well be long, so skip ahead with vector code.
	skippedDoubledQuote := false
	if i+1 < len(marks) && src[marks[i+1]] != quote {
		var skipped int
		skipped, skippedDoubledQuote = l.escapes.Skip(src[start:], l.separator, false)
		i += skipped
	}

	// The closing quote is the first one that makes the count odd and is not followed by another.
	// Prose mixes quotes and commas unpredictably, so the three tests are combined into one branch.
	quotes := 0
	for i++; i < len(marks); i++ {
		at, isUnpaired := marks[i], 1
		if int(at)+1 < len(src) {
			isUnpaired = oneIf(src[at+1] != quote)
		}
		isQuote := oneIf(src[at] == quote)
		quotes += isQuote
		if isQuote&quotes&isUnpaired != 0 {
			escaped := uint32(oneIf(skippedDoubledQuote || quotes > 1)) * raw.Escaped
			return raw.Cell{Start: start, Size: (at - start) | raw.Quoted | escaped}, i
		}
	}
	return raw.Cell{}, len(marks)
}

// quotedFieldWithEscapes is quotedField for a dialect in which another character escapes a quote.
func (l *lexer) quotedFieldWithEscapes(marks []uint32, i int) (raw.Cell, int) {
	start := marks[i] + 1
	for i++; i < len(marks); i++ {
		if at := marks[i]; l.text[at] == l.quote && !l.isEscaped(start, at) {
			return raw.Cell{Start: start, Size: (at - start) | raw.Quoted | raw.Escaped}, i
		}
	}
	return raw.Cell{}, len(marks)
}

// oneIf returns 1 for true and 0 for false. It compiles to code without a branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
