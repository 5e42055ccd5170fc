package numfmt

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// An Amount is a number as it is written in accounting: with a currency, or with its sign in
// parentheses or at the end. Examples are $1,234.56, (5.00) and 5,00- €.
type Amount struct {
	Digits   []byte // with their decimal mark and thousands separators, and without a sign
	Currency []byte // empty if there is none
	Negative bool
}

// AmountAdvice completes a sentence about an amount in a column whose type is inferred.
const AmountAdvice = "is an amount with a currency or an accounting sign; if the column has one currency, declare it a decimal to read it as numbers"

// ParseAmount splits text into digits, a sign and a currency. It fails if text has only
// digits, or more than one sign or currency. It does not check what stands between the digits.
func ParseAmount(text []byte) (amount Amount, ok bool) {
	const digits, maxLength = "0123456789", 128
	if len(text) > maxLength {
		return Amount{}, false
	}
	start, end := bytes.IndexAny(text, digits), bytes.LastIndexAny(text, digits)+1
	if start < 0 {
		return parseAccountingZero(text)
	}
	if endsInDecimalMark(text[:start]) {
		start--
	}
	amount.Digits = text[start:end]
	if len(amount.Digits) == len(text) || bytes.ContainsAny(amount.Digits, "eE") {
		return Amount{}, false
	}

	signsBefore, currencyBefore := splitAffix(text[:start])
	signsAfter, currencyAfter := splitAffix(text[end:])
	switch [2]string{signsBefore, signsAfter} {
	case [2]string{"", ""}, [2]string{"+", ""}, [2]string{"", "+"}:
	case [2]string{"-", ""}, [2]string{"−", ""}, [2]string{"", "-"}, [2]string{"", "−"}, [2]string{"(", ")"}:
		amount.Negative = true
	default:
		return Amount{}, false
	}

	switch {
	case len(currencyBefore) == 0:
		amount.Currency = currencyAfter
	case len(currencyAfter) == 0:
		amount.Currency = currencyBefore
	default:
		return Amount{}, false
	}
	return amount, len(amount.Currency) == 0 || isCurrency(amount.Currency)
}

// endsInDecimalMark reports whether the text before the first digit ends in a decimal mark.
// The point of $.50 is a decimal mark, but that of Rs.50 ends an abbreviation.
func endsInDecimalMark(prefix []byte) bool {
	last := len(prefix) - 1
	if last < 0 || prefix[last] != '.' && prefix[last] != ',' {
		return false
	}
	return last == 0 || !isASCIILetter(prefix[last-1])
}

// parseAccountingZero parses a currency with a dash, which is how the accounting format of
// spreadsheets shows zero.
func parseAccountingZero(text []byte) (Amount, bool) {
	signs, symbol := splitAffix(text)
	return Amount{Digits: []byte("0"), Currency: symbol}, signs == "-" && isCurrency(symbol)
}

// splitAffix takes the text on one side of the digits, and trims signs and spaces from both
// of its ends. It returns the signs that it trimmed, and what is left.
func splitAffix(affix []byte) (signs string, rest []byte) {
	trimAndCollect := func(r rune) bool {
		isSign := r == '-' || r == '−' || r == '+' || r == '(' || r == ')'
		if isSign {
			signs += string(r)
		}
		return isSign || unicode.IsSpace(r)
	}
	rest = bytes.TrimLeftFunc(affix, trimAndCollect)
	rest = bytes.TrimRightFunc(rest, trimAndCollect)
	return signs, rest
}

// currencyWords are common abbreviations that contain no currency symbol.
var currencyWords = []string{"kr", "kr.", "Kr", "Kr.", "zł", "Kč", "Ft", "Fr.", "lei", "лв.", "руб.", "грн", "Rs", "Rs.", "Rp", "RM", "TL", "円", "元"}

// isCurrency reports whether text is a symbol such as € or US$, an ISO 4217 code, or one of
// currencyWords. The cent sign is not accepted, because 50¢ is not 50 in a column of dollars.
func isCurrency(text []byte) bool {
	last, size := utf8.DecodeLastRune(text)
	if unicode.Is(unicode.Sc, last) {
		country := text[:len(text)-size]
		return last != '¢' && last != '￠' && len(country) <= 3 && isUpperCase(country)
	}
	if len(text) == 3 && isUpperCase(text) {
		_, err := currency.ParseISO(string(text))
		return err == nil
	}
	return slices.Contains(currencyWords, string(text))
}

func isASCIILetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

func isUpperCase(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c < 'A' || c > 'Z' })
}

// AppendNumber appends the amount as an ordinary number, with a leading sign and no currency.
func (a Amount) AppendNumber(dst []byte) []byte {
	if a.Negative {
		dst = append(dst, '-')
	}
	return append(dst, a.Digits...)
}

// AmountDigits returns the digits of text if it is an amount, and otherwise text itself.
func AmountDigits(text []byte) []byte {
	if amount, ok := ParseAmount(text); ok {
		return amount.Digits
	}
	return text
}
