package sniff

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/raw"
)

// totalWords are the labels that mark a row of totals. A row with any other label can still be
// recognized by its values: see markSummaryByType and sums.go.
var totalWords = [...]string{
	"total", "totals", "totale", "totaal", "subtotal", "sub total", "sub-total", "grand total", "net total", "sum",
	"closing balance", "ending balance", "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "endsaldo", "合計", "総計", "合计", "总计",
}

// lowerCaseBit is the bit that makes an ASCII letter lower case.
const lowerCaseBit = 0x20

// startsTotalWord is true for the first byte of each of totalWords, with lowerCaseBit set.
var startsTotalWord = func() (starts [256]bool) {
	for _, word := range totalWords {
		starts[word[0]|lowerCaseBit] = true
	}
	return starts
}()

// isTotalLabel reports whether text starts with one of totalWords, after any punctuation.
func isTotalLabel[Text string | []byte](text Text) bool {
	for len(text) > 0 && !isWordByte(text[0]) {
		text = text[1:]
	}
	if len(text) == 0 || !startsTotalWord[text[0]|lowerCaseBit] {
		return false
	}
	for _, word := range totalWords {
		if text[0]|lowerCaseBit != word[0]|lowerCaseBit {
			continue
		}
		hasWordLength := len(text) == len(word) || len(text) > len(word) && !isWordByte(text[len(word)])
		if hasWordLength && strings.EqualFold(string(text[:len(word)]), word) {
			return true
		}
	}
	return false
}

func isWordByte(c byte) bool {
	class := characterClass(c)
	return class == '0' || class == 'a' || class == 'A' || c == '_' || c >= utf8.RuneSelf
}

func (r record) isTotal() bool { return r.isSummary || isTotalLabel(r.FirstValue()) }

func (r record) isCodeFence() bool { return strings.HasPrefix(r.Value(0), raw.CodeFence) }

// isSentence reports whether r starts like a footnote, and not like a short value.
func (r record) isSentence() bool {
	first := r.FirstValue()
	initial, _ := utf8.DecodeRuneInString(first)
	return strings.Contains(first, ":") || strings.Count(first, " ") >= 2 || unicode.IsPunct(initial)
}

// footerStart takes the last records of a table with the given number of fields. It returns the
// index at which the footer starts, or len(list) if there is none. A footer has only rows of
// totals and footnotes. A last row that is cut off or has a bad value is still data.
func (list recordList) footerStart(fields int) int {
	for start := range list {
		if list.isFooterFrom(start, fields) {
			return start
		}
	}
	return len(list)
}

func (list recordList) isFooterFrom(start, fields int) bool {
	// If the row above starts with a number or a date, text is unlikely to start another row.
	isBelowValues := start > 0 && infer.IsNumberOrDate(list[start-1].Value(0))
	isSeparated := false // a blank line or a total separates the record from the rows
	for _, r := range list[start:] {
		isSeparated = isSeparated || r.afterGap
		if r.isTotal() {
			isSeparated = true
			continue
		}
		if r.isCodeFence() || r.isProseComment() {
			continue
		}

		startsWithText := fields > 1 && kindOf(r.FirstValue(), nil).isText()
		hasOtherWidth := len(r.Values) != fields
		isOnePhrase := r.Filled == 1 || r.Spaced && hasOtherWidth
		isFootnote := isOnePhrase && (isSeparated || hasOtherWidth && (r.isSentence() || isBelowValues))
		isDetail := r.isLabelled() && isSeparated
		if !startsWithText || !isFootnote && !isDetail {
			return false
		}
	}
	return true
}

// firstTotalLine returns the line of the first row of totals, or 0 if there is none.
func (list recordList) firstTotalLine() int {
	for _, r := range list {
		if r.isTotal() {
			return r.Line
		}
	}
	return 0
}

// markSummaryByType examines the last record that has a number or a date. It marks that record as
// a row of totals if it starts with a word where the rows above start with dates. Below numbers,
// the word may just be a bad key, so the record must then also have fewer values than those rows.
func (list recordList) markSummaryByType() {
	const comparedRows = 2
	last := len(list) - 1
	for last >= 0 && list[last].hasOnlyNames() {
		last--
	}
	if last < comparedRows || kindOf(list[last].Value(0), nil) != kindWord {
		return
	}
	r := &list[last]
	r.isSummary = true
	for _, above := range list[last-comparedRows : last] {
		kind := kindOf(above.Value(0), nil)
		differs := kind == kindDate || kind == kindNumber && above.Filled > r.Filled
		r.isSummary = r.isSummary && differs
	}
}
