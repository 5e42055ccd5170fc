package sniff

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berthdata/berth/formats/internal/raw"
)

// HasCommentMark reports whether r starts as a comment does. It may still be a header or a row,
// such as "#id,name" or "#1,Ann".
func HasCommentMark(r raw.Record) bool {
	first := r.Value(0)
	if strings.HasPrefix(first, "#") {
		return !IsNullMarker(first) && !isColor(first)
	}
	return strings.HasPrefix(first, "//") || strings.HasPrefix(first, "-- ")
}

// isProseComment reports whether the text of r shows it to be a comment, whatever surrounds it.
func (r record) isProseComment() bool {
	if !HasCommentMark(r.Record) {
		return false
	}
	first := r.Values[0]
	if r.Filled > 1 {
		return r.Spaced || strings.Contains(first, ": ")
	}
	afterMark, _ := utf8.DecodeRuneInString(strings.TrimPrefix(first[1:], "/"))
	return strings.Contains(first, " ") || !unicode.IsLetter(afterMark) && !unicode.IsDigit(afterMark)
}

// findComments reports for each record whether it is a comment.
func findComments(records recordList, types *cellTypes) []bool {
	isComment := make([]bool, len(records))
	unmarked := -1 // the nearest record below that has no comment mark
	for i, r := range slices.Backward(records) {
		switch {
		case !HasCommentMark(r.Record):
			unmarked = i
		case r.isProseComment():
			isComment[i] = true
		case unmarked >= 0:
			isComment[i] = isUnlike(r, records[unmarked]) || types.provesHeader(unmarked) || records.isInCommentBlock(i)
		}
	}
	return isComment
}

// isUnlike reports whether a record with a comment mark is so different from the next record
// without one that it can be neither its header nor a row of the same table.
func isUnlike(marked, next record) bool {
	isMuchNarrower := 2*marked.Filled <= next.Filled
	isWider := marked.Extent > len(next.Values)
	lacksQuotes := marked.Filled == 1 && !marked.IsQuoted(0) && next.IsQuoted(0)
	return isMuchNarrower || isWider || lacksQuotes
}

// isInCommentBlock reports whether a record and one of its neighbors both start with "# " and
// have the same number of values. A header with a comment mark has no such neighbor.
func (list recordList) isInCommentBlock(i int) bool {
	matches := func(other int) bool {
		return other >= 0 && other < len(list) && strings.HasPrefix(list[other].Value(0), "# ") && list[other].Filled == list[i].Filled
	}
	return matches(i) && (matches(i-1) || matches(i+1))
}
