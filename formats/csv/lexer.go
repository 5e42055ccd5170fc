package csv

import (
	"slices"

	"github.com/berthdata/berth/formats/internal/text"
	"github.com/berthdata/berth/internal/text/bytescan"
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

	strayQuote bool // a quote was seen in the middle of an unquoted field; Split resets it
}

func (d dialect) lexer(b *text.Block) lexer {
	b.Marks = bytescan.AppendMarks(b.Marks[:0], b.Text, d.separator, d.quote)
	l := lexer{dialect: d, text: b.Text, final: b.Final, marks: b.Marks}
	if d.unquotedEscapes {
		l.dropEscapedMarks()
	}
	return l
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
			} else if c == l.quote && c != 0 {
				l.strayQuote = true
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
