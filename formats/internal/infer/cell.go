package infer

import (
	"regexp"
	"strings"

	"github.com/berthdata/berth/formats/internal/numfmt"
	"github.com/berthdata/berth/internal/text/scalar"
)

// This file classifies single cells, for callers that have no whole column to profile.

// IsNumber reports whether value is a number under either decimal mark. In JSON, only the
// point is tried.
func IsNumber(value []byte, isJSON bool) bool { return new(numberStats).add(value, isJSON) }

// IsDate reports whether value is a date, with or without a time of day, in ISO 8601 or in one
// of [datefmt.CommonLayouts].
func IsDate(value []byte) bool { return new(dateStats).addDate(value) }

// IsNumberOrDate reports whether text is a number or a date, and so is unlikely to be the
// name of a column. NaN and Infinity do not count.
func IsNumberOrDate(text string) bool {
	return strings.ContainsAny(text, "0123456789") && (IsNumber([]byte(text), false) || IsDate([]byte(text)))
}

// IsAmount reports whether a column that is declared as a number could read value as an amount.
func IsAmount(value []byte) bool {
	amount, ok := numfmt.ParseAmount(value)
	return ok && IsNumber(amount.Digits, false)
}

var quantityPattern = regexp.MustCompile(`^[-+(]?(\p{Sc} ?-?\d[\d.,' ]*|\d[\d.,']*(\s?[%°\p{Sc}]\pL?|\s\pL{1,4}))\)?$|^\(\d[\d.,]*\)$`)

// isQuantity reports whether text is a number with a unit or a symbol, such as 12 kg or 5%.
func isQuantity(text string) bool {
	if text == "" {
		return false
	}
	// Most text starts with a letter, and can skip the slow regular expression.
	lower := text[0] | 0x20
	return (lower < 'a' || lower > 'z') && quantityPattern.MatchString(text)
}

func isBool(value []byte) bool {
	_, ok := scalar.ParseBool(value)
	return ok
}
