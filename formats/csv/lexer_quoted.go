package csv

import "github.com/berthdata/berth/formats/internal/text"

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
