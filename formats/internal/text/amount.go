package text

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// An amount is a number as ledgers write it: with a currency, or with its sign in
// parentheses or at the end. Examples are $1,234.56, (5.00) and 5,00- €.
type amount struct {
	digits   []byte // with their decimal and grouping marks, and without a sign
	currency []byte // empty if there is none
	negative bool
}

// parseAmount takes b apart, if it has at most one sign and one currency around its
// digits. It does not check the marks between the digits.
func parseAmount(b []byte) (a amount, ok bool) {
	const digits, longest = "0123456789", 128
	if len(b) > longest {
		return a, false
	}
	first, end := bytes.IndexAny(b, digits), bytes.LastIndexAny(b, digits)+1
	if first < 0 {
		return parseAccountingZero(b)
	}
	// The point of $.50 is a decimal mark, and that of Rs.50 is not.
	if first > 0 && (b[first-1] == '.' || b[first-1] == ',') && (first == 1 || !isASCIILetter(b[first-2])) {
		first--
	}
	if a.digits = b[first:end]; len(a.digits) == len(b) || bytes.ContainsAny(a.digits, "eE") {
		return a, false
	}
	signsBefore, currencyBefore := splitAffix(b[:first])
	signsAfter, currencyAfter := splitAffix(b[end:])
	switch [2]string{signsBefore, signsAfter} {
	case [2]string{"", ""}, [2]string{"+", ""}, [2]string{"", "+"}:
	case [2]string{"-", ""}, [2]string{"−", ""}, [2]string{"", "-"}, [2]string{"", "−"}, [2]string{"(", ")"}:
		a.negative = true
	default:
		return a, false
	}
	if a.currency = currencyBefore; len(currencyBefore) == 0 {
		a.currency = currencyAfter
	} else if len(currencyAfter) > 0 {
		return a, false
	}
	return a, len(a.currency) == 0 || isCurrency(a.currency)
}

// parseAccountingZero reads a currency with a dash, which is how the accounting
// format of spreadsheets shows zero.
func parseAccountingZero(b []byte) (amount, bool) {
	signs, symbol := splitAffix(b)
	return amount{digits: []byte("0"), currency: symbol}, signs == "-" && isCurrency(symbol)
}

// splitAffix separates the text on one side of the digits into the signs at its two
// ends and what stands between them. Spaces are dropped.
func splitAffix(affix []byte) (signs string, rest []byte) {
	isSign := func(r rune) bool {
		isSign := r == '-' || r == '−' || r == '+' || r == '(' || r == ')'
		if isSign {
			signs += string(r)
		}
		return isSign || unicode.IsSpace(r)
	}
	rest = bytes.TrimRightFunc(bytes.TrimLeftFunc(affix, isSign), isSign)
	return signs, rest
}

// currencyWords are common abbreviations that have no currency symbol in them.
var currencyWords = []string{"kr", "kr.", "Kr", "Kr.", "zł", "Kč", "Ft", "Fr.", "lei", "лв.", "руб.", "грн", "Rs", "Rs.", "Rp", "RM", "TL", "円", "元"}

// isCurrency accepts a symbol such as € or US$, an ISO 4217 code, and [currencyWords].
// The cent sign is left out, since 50¢ is not 50 in a column of dollars.
func isCurrency(b []byte) bool {
	last, size := utf8.DecodeLastRune(b)
	if unicode.Is(unicode.Sc, last) {
		country := b[:len(b)-size]
		return last != '¢' && last != '￠' && len(country) <= 3 && isUpperCase(country)
	}
	if len(b) == 3 && isUpperCase(b) {
		_, err := currency.ParseISO(string(b))
		return err == nil
	}
	return slices.Contains(currencyWords, string(b))
}

func isASCIILetter(c byte) bool { return c|0x20-'a' < 26 }

func isUpperCase(b []byte) bool {
	return !slices.ContainsFunc(b, func(c byte) bool { return c < 'A' || c > 'Z' })
}

// appendNumber appends the amount as a number with a leading sign and no currency.
func (a amount) appendNumber(dst []byte) []byte {
	if a.negative {
		dst = append(dst, '-')
	}
	return append(dst, a.digits...)
}

// isAmount tells whether a column that is declared as a number could read value as an amount.
func isAmount(value []byte) bool {
	a, ok := parseAmount(value)
	return ok && new(numberProfile).add(a.digits, false)
}

// amountAdvice follows an amount in a column whose type is inferred.
const amountAdvice = "is an amount with a currency or an accounting sign; if the column has one currency, declare it a decimal to read it as numbers"
