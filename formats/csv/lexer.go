package csv

import (
	"slices"

	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/bytescan"
)

// The ways in which a record can end.
type ending uint8

const (
	complete   ending = iota
	strayText         // complete, but text follows a closing quote
	openQuote         // the file ends within quotes
	unfinished        // the block ends first, or has ended
)

// A lexer steps through the records of a block. It never looks at ordinary
// bytes, only at marks: the places of separators, quotes and control codes.
type lexer struct {
	dialect
	text  []byte
	final bool
	marks []uint32 // those not yet passed
	next  uint32   // where the next record starts
}

func (d dialect) lexer(b *text.Block) lexer {
	b.Marks = bytescan.AppendMarks(b.Marks[:0], b.Text, d.separator, d.quote)
	return lexer{dialect: d, text: b.Text, final: b.Final, marks: b.Marks}
}

// plainRecord fills row from the next record if that is the usual kind: with as
// many fields, quotes only around whole ones, and an ordinary line end. Otherwise
// it leaves the record to the method record.
func (l *lexer) plainRecord(row []text.Cell) bool {
	if len(l.marks) <= len(row) || l.spaced {
		return false
	}
	src, marks, start, separator := l.text, l.marks[:len(row)], l.next, l.separator
	for i, at := range marks {
		row[i] = text.Cell{Start: start, Size: at - start}
		if c := src[at]; c == separator {
			start = at + 1
		} else if c == l.quote && c != 0 {
			return l.quotedRecord(row[i:], l.marks[i:], start)
		} else {
			return i+1 == len(row) && l.endLine(l.marks[i:])
		}
	}
	return false
}

// quotedRecord goes on with plainRecord, from the first field that has a quote.
func (l *lexer) quotedRecord(row []text.Cell, marks []uint32, start uint32) bool {
	src, quote, k := l.text, l.quote, 0
	for i := 0; i < len(row) && k+3 < len(marks); i, k = i+1, k+1 {
		at := marks[k]
		if at != start || src[at] != quote {
			row[i] = text.Cell{Start: start, Size: at - start}
		} else if end := marks[k+1]; src[end] == quote && src[end+1] == l.separator && l.escape == quote {
			row[i], k, at = text.Cell{Start: at + 1, Size: end - at - 1 | text.Quoted}, k+2, end+1
		} else if row[i], k = l.quotedField(marks, k); k+2 < len(marks) && marks[k+1] == marks[k]+1 {
			k, at = k+1, marks[k+1]
		} else {
			return false
		}
		if start = at + 1; src[at] != l.separator {
			return i+1 == len(row) && l.endLine(marks[k:])
		}
	}
	return false
}

// endLine moves past the first of at least two marks, if it starts a line end.
func (l *lexer) endLine(marks []uint32) bool {
	if l.text[marks[0]] == '\r' && marks[1] == marks[0]+1 {
		marks = marks[1:]
	}
	if l.text[marks[0]] != '\n' {
		return false
	}
	l.marks, l.next = marks[1:], marks[0]+1
	return true
}

// record appends the cells of the next record, and moves past it unless it is unfinished.
func (l *lexer) record(cells []text.Cell) ([]text.Cell, ending) {
	src, marks, start := l.text, l.marks, l.next
	separator, end := l.separator, complete
	var quoted text.Cell // the current field, once its quotes have closed
	for i := 0; i < len(marks); i++ {
		at := marks[i]
		c := src[at]
		if c != separator && c != '\n' && c != '\r' {
			if at == start && c == l.quote && c != 0 { // Elsewhere a quote is only text, as in 5" nail.
				if quoted, i = l.quotedField(marks, i); i == len(marks) {
					return l.endInQuotes(cells)
				}
			}
			continue
		}
		cell := text.Cell{Start: start, Size: at - start}
		if quoted.Size != 0 {
			if cell, quoted = quoted, (text.Cell{}); cell.Start+cell.Len()+1 != at && !l.blankAfter(cell, at) {
				end = strayText
			}
		}
		cells, start = append(cells, cell), at+1
		if c == separator {
			if l.spaced && int(start) < len(src) && src[start] == ' ' {
				start++
			}
			continue
		}
		if c == '\r' && int(start) < len(src) && src[start] == '\n' {
			start, i = start+1, i+1
		}
		l.marks, l.next = marks[i+1:], start
		return cells, end
	}
	return l.endOfText(cells, start, quoted, end)
}

// quotedField reads from the opening quote at marks[i] to the closing one, whose
// index it returns; that is len(marks) if there is none.
func (l *lexer) quotedField(marks []uint32, i int) (text.Cell, int) {
	src, start, quote := l.text, marks[i]+1, l.quote
	if l.escape != quote {
		return l.escapedField(marks, i)
	}
	// Where quotes are doubled, it is the first odd one that no other follows. Prose
	// mixes them with commas at random, so only that may cost a branch.
	quotes, paired := 0, false
	if i+1 < len(marks) && src[marks[i+1]] != quote { // It may well be long.
		var passed int
		passed, paired = l.escapes.Skip(src[start:], l.separator, false)
		i += passed
	}
	for i++; i < len(marks); i++ {
		at, alone := marks[i], 1
		if int(at)+1 < len(src) {
			alone = rank(src[at+1] != quote)
		}
		isQuote := rank(src[at] == quote)
		if quotes += isQuote; isQuote&quotes&alone != 0 {
			return text.Cell{Start: start, Size: at - start | text.Quoted | uint32(rank(paired || quotes > 1))*text.Escaped}, i
		}
	}
	return text.Cell{}, len(marks)
}

// escapedField is quotedField where another character escapes a quote.
func (l *lexer) escapedField(marks []uint32, i int) (text.Cell, int) {
	start := marks[i] + 1
	for i++; i < len(marks); i++ {
		if at := marks[i]; l.text[at] == l.quote && !l.isEscaped(start, at) {
			return text.Cell{Start: start, Size: at - start | text.Quoted | text.Escaped}, i
		}
	}
	return text.Cell{}, len(marks)
}

// isEscaped tells whether an odd number of escapes stands between start and at.
func (l *lexer) isEscaped(start, at uint32) (odd bool) {
	for ; at > start && l.text[at-1] == l.escape; at-- {
		odd = !odd
	}
	return odd
}

// blankAfter tells whether only spaces stand between a quoted cell and end.
func (l *lexer) blankAfter(cell text.Cell, end uint32) bool {
	return !slices.ContainsFunc(l.text[cell.Start+cell.Len()+1:end], func(c byte) bool { return c != ' ' })
}

func (l *lexer) endInQuotes(cells []text.Cell) ([]text.Cell, ending) {
	if !l.final {
		return cells, unfinished
	}
	l.marks, l.next = nil, uint32(len(l.text))
	return cells, openQuote
}

// endOfText completes a last record that has no line end.
func (l *lexer) endOfText(cells []text.Cell, start uint32, quoted text.Cell, end ending) ([]text.Cell, ending) {
	size := uint32(len(l.text))
	if !l.final || l.next == size {
		return cells, unfinished
	}
	l.marks, l.next = nil, size
	if quoted.Size == 0 {
		return append(cells, text.Cell{Start: start, Size: size - start}), end
	}
	if !l.blankAfter(quoted, size) {
		end = strayText
	}
	return append(cells, quoted), end
}
