package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// totalWords are the words with which a row of totals starts. A row with another
// label is known by its values (totals.go).
var totalWords = [...]string{
	"total", "totals", "totale", "totaal", "subtotal", "sub total", "sub-total", "grand total", "net total", "sum",
	"closing balance", "ending balance", "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "endsaldo", "合計", "総計", "合计", "总计",
}

// startsTotalWord has the first byte of each of totalWords, with the bit that makes a letter lower case.
var startsTotalWord = func() (starts [256]bool) {
	for _, word := range totalWords {
		starts[word[0]|0x20] = true
	}
	return starts
}()

// isTotalLabel reports whether the first word of text, after any punctuation, is one of totalWords.
func isTotalLabel[Text string | []byte](text Text) bool {
	isWordByte := func(c byte) bool { return c-'0' <= 9 || c|0x20-'a' <= 'z'-'a' || c == '_' || c >= utf8.RuneSelf }
	for len(text) > 0 && !isWordByte(text[0]) {
		text = text[1:]
	}
	if len(text) == 0 || !startsTotalWord[text[0]|0x20] {
		return false
	}
	for _, word := range totalWords {
		if text[0]|0x20 != word[0]|0x20 {
			continue
		}
		endsThere := len(text) == len(word) || len(text) > len(word) && !isWordByte(text[len(word)])
		if endsThere && strings.EqualFold(string(text[:len(word)]), word) {
			return true
		}
	}
	return false
}

func (r Record) isTotal() bool { return r.isSummary || isTotalLabel(r.firstValue()) }

func (r Record) isCodeFence() bool { return strings.HasPrefix(r.value(0), "```") }

// isSentence reports whether r starts like a footnote, and not like a short value.
func (r Record) isSentence() bool {
	first := r.firstValue()
	initial, _ := utf8.DecodeRuneInString(first)
	return strings.Contains(first, ":") || strings.Count(first, " ") >= 2 || unicode.IsPunct(initial)
}

// footerStart returns the index at which the footer starts among the last records of
// a file, or their number if there is no footer. A footer has only rows of totals and
// footnotes: a last row that is cut off or has a bad value is data.
func footerStart(records []Record, fields int) int {
	for start := range records {
		if isFooter(records, start, fields) {
			return start
		}
	}
	return len(records)
}

func isFooter(records []Record, start, fields int) bool {
	// Text is no first cell of a row if the row above starts with a number or a date.
	belowValues := start > 0 && IsValue(records[start-1].value(0))
	setOff, belowTotal := false, false
	for _, r := range records[start:] {
		setOff = setOff || r.afterGap
		first := r.firstValue()
		isText := fields > 1 && kindOf(first, nil) >= kindWord && !kindOf(first, nil).isTyped()
		isOneCell := r.Filled == 1 || r.Spaced && len(r.Values) != fields
		switch {
		case r.isTotal():
			setOff, belowTotal = false, true
		case r.isCodeFence(), r.isProseComment():
		case isText && isOneCell && (setOff || belowTotal || len(r.Values) != fields && (r.isSentence() || belowValues)):
		case isText && r.isLabelled() && (setOff || belowTotal):
		default:
			return false
		}
	}
	return true
}

// firstTotal returns the line of the first row of totals among records, or 0.
func firstTotal(records []Record) int {
	for _, r := range records {
		if r.isTotal() {
			return r.Line
		}
	}
	return 0
}
