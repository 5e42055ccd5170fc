package sniff

import (
	"slices"
	"strings"
)

// This file compares cells of text. Two values of one column often are equal or follow the same
// pattern, while the name of the column and a value seldom do.

// nextRows returns the few records below the first with which its text is compared.
func (list recordList) nextRows() recordList {
	const maxRows = 5
	return list[1:min(1+maxRows, len(list))]
}

// valueRecursBelow reports whether a value of the first record appears again in the same field
// of the next rows. A copy of the whole record does not count, because a header is repeated
// where files were concatenated.
func (list recordList) valueRecursBelow(field int) bool {
	top := list[0]
	for _, row := range list.nextRows() {
		if row.Value(field) == top.Values[field] && !slices.Equal(row.Values, top.Values) {
			return true
		}
	}
	return false
}

// patternRecursBelow reports whether a value of the first record has the same pattern as more
// than half of the other values in that field of the next rows.
func (list recordList) patternRecursBelow(field int) bool {
	top := list[0]
	value := top.Values[field]
	compared, matches := 0, 0
	for _, row := range list.nextRows() {
		below := row.Value(field)
		if below == "" || below == value || IsNullMarker(below) {
			continue
		}
		compared++
		if samePattern(value, below) {
			matches++
		}
	}
	// A single match does not outweigh names that are numbered across the header, such as col1,col2.
	isNumberedName := differOnlyInNumbers(value, top.Value(field+1)) || field > 0 && differOnlyInNumbers(value, top.Values[field-1])
	return 2*matches > compared && (matches > 1 || !isNumberedName)
}

// samePattern reports whether two codes look like values of the same column.
func samePattern(a, b string) bool {
	if differOnlyInNumbers(a, b) || sameCharacterClasses(a, b) {
		return true
	}
	typ := identifierTypeOf(a)
	return typ != notIdentifier && typ == identifierTypeOf(b)
}

// differOnlyInNumbers reports whether a and b are equal apart from their numbers, as A001 and A17 are.
func differOnlyInNumbers(a, b string) bool {
	const numeric = "0123456789.,-"
	for a != "" && b != "" {
		afterNumberA, afterNumberB := strings.TrimLeft(a, numeric), strings.TrimLeft(b, numeric)
		switch {
		case len(afterNumberA) < len(a) && len(afterNumberB) < len(b):
			a, b = afterNumberA, afterNumberB
		case a[0] == b[0]:
			a, b = a[1:], b[1:]
		default:
			return false
		}
	}
	return a == b
}

// sameCharacterClasses reports whether two codes have their letters, digits and punctuation in
// the same places, as AB123 and CD456 do. They need several digits, so that numbered names such
// as Q1 and col10 match nothing.
func sameCharacterClasses(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	digits, hasLowerCase := 0, false
	for i := range len(a) {
		switch class := characterClass(a[i]); {
		case class != characterClass(b[i]):
			return false
		case class == 'a':
			hasLowerCase = true
		case class == '0':
			digits++
		}
	}
	return digits >= 3 || digits == 2 && !hasLowerCase
}

// characterClass returns '0' for a digit, 'a' or 'A' for an ASCII letter, and otherwise c itself.
func characterClass(c byte) byte {
	switch {
	case '0' <= c && c <= '9':
		return '0'
	case 'a' <= c && c <= 'z':
		return 'a'
	case 'A' <= c && c <= 'Z':
		return 'A'
	}
	return c
}

// An identifierType is a well-known kind of text that is seldom the name of a column.
type identifierType uint8

const (
	notIdentifier identifierType = iota
	emailIdentifier
	urlIdentifier
	pathIdentifier
	colorIdentifier
	tokenIdentifier // such as a UUID, a checksum or an account number
)

func identifierTypeOf(value string) identifierType {
	switch {
	case strings.Index(value, "@") > 0 && !strings.Contains(value, " @"):
		return emailIdentifier
	case strings.Contains(value, "://"), strings.HasPrefix(value, "www."):
		return urlIdentifier
	case isPath(value):
		return pathIdentifier
	case isColor(value):
		return colorIdentifier
	case isToken(value):
		return tokenIdentifier
	}
	return notIdentifier
}

// isPath reports whether value starts at a root or with ./ or ~/, or has a directory and a file extension.
func isPath(value string) bool {
	lastSlash := strings.LastIndexAny(value, `/\`)
	if lastSlash < 0 || len(value) == 1 {
		return false
	}
	afterDots := strings.TrimLeft(value, ".~")
	hasRoot := afterDots[0] == '/' || afterDots[0] == '\\' || strings.HasPrefix(value[1:], `:\`)
	hasExtension := strings.Contains(strings.Trim(value[lastSlash+1:], "."), ".")
	return hasRoot || hasExtension && !strings.Contains(value, " ")
}

// isColor reports whether value is a color such as #ff0000, or #ff000080 with an opacity.
func isColor(value string) bool {
	digits, found := strings.CutPrefix(value, "#")
	return found && (len(digits) == 6 || len(digits) == 8) && strings.Trim(digits, "0123456789abcdefABCDEF") == ""
}

// isToken reports whether value is groups of letters and digits, and either has many digits or
// alternates often between the two.
func isToken(value string) bool {
	const minLength, manyDigits, manyAlternations = 7, 10, 4
	digits, alternations, wasDigit := 0, 0, false
	for i := range len(value) {
		switch class := characterClass(value[i]); class {
		case '0', 'a', 'A':
			isDigit := class == '0'
			if isDigit {
				digits++
			}
			if i > 0 && isDigit != wasDigit {
				alternations++
			}
			wasDigit = isDigit
		case '-', ':', ' ', '{', '}':
		default:
			return false
		}
	}
	isWellMixed := alternations >= manyAlternations && !strings.Contains(value, " ")
	return len(value) >= minLength && (digits >= manyDigits || isWellMixed)
}
