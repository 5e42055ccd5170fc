package text

import "strings"

// This file tells, for [FindTable], whether two cells of text follow one pattern, as
// two values of a column do and a name and a value do not.

// hasLikesBelow reports whether a value of the first record has the pattern of more
// than half of the values in the same field of the next rows.
func hasLikesBelow(records []Record, field int) bool {
	value, cells, alike := records[0].Values[field], 0, 0
	for _, row := range records[1:min(1+recurrenceRows, len(records))] {
		below := row.value(field)
		if below == "" || below == value || isNullMarker(below) {
			continue
		}
		if cells++; samePattern(value, below) {
			alike++
		}
	}
	// One row does not outweigh names that are numbered across the header, as col1,col2 are.
	top := records[0]
	isNumberedName := differOnlyInNumbers(value, top.value(field+1)) || field > 0 && differOnlyInNumbers(value, top.Values[field-1])
	return 2*alike > cells && (alike > 1 || !isNumberedName)
}

// samePattern reports whether two codes follow one pattern.
func samePattern(a, b string) bool {
	if differOnlyInNumbers(a, b) || sameMask(a, b) {
		return true
	}
	form := formOf(a)
	return form != noForm && form == formOf(b)
}

// differOnlyInNumbers is true of A001 and A17.
func differOnlyInNumbers(a, b string) bool {
	const numeric = "0123456789.,-"
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, numeric), strings.TrimLeft(b, numeric)
		switch inNumberA, inNumberB := len(restA) < len(a), len(restB) < len(b); {
		case inNumberA && inNumberB:
			a, b = restA, restB
		case a[0] == b[0]:
			a, b = a[1:], b[1:]
		default:
			return false
		}
	}
	return a == b
}

// sameMask reports whether two codes have their letters, digits and punctuation in
// the same places, as AB123 and CD456 do. They need several digits, so that numbered
// names such as Q1 and col10 match nothing.
func sameMask(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	digits, hasLowerCase := 0, false
	for i := range len(a) {
		class := characterClass(a[i])
		if class != characterClass(b[i]) {
			return false
		}
		if hasLowerCase = hasLowerCase || class == 'a'; class == '0' {
			digits++
		}
	}
	return digits >= 3 || digits == 2 && !hasLowerCase
}

// characterClass returns 0, a or A for a digit or an ASCII letter, and otherwise c itself.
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

// A form is a kind of identifier that is seldom the name of a column.
type form uint8

const (
	noForm form = iota
	emailForm
	urlForm
	pathForm
	colorForm
	tokenForm // a UUID, a checksum, an account number
)

func formOf(value string) form {
	switch {
	case strings.Index(value, "@") > 0 && !strings.Contains(value, " @"):
		return emailForm
	case strings.Contains(value, "://"), strings.HasPrefix(value, "www."):
		return urlForm
	case isPath(value):
		return pathForm
	case isColor(value):
		return colorForm
	case isToken(value):
		return tokenForm
	}
	return noForm
}

// isPath reports whether value starts at a root, or has a folder and a file extension.
func isPath(value string) bool {
	last := strings.LastIndexAny(value, `/\`)
	if last < 0 || last == len(value)-1 && last == 0 {
		return false
	}
	afterDots := strings.TrimLeft(value, ".~")
	isRooted := afterDots[0] == '/' || afterDots[0] == '\\' || strings.HasPrefix(value[1:], `:\`)
	return isRooted || strings.Contains(strings.Trim(value[last+1:], "."), ".") && !strings.Contains(value, " ")
}

// isColor is true of #ff0000, and of #ff000080 with its opacity.
func isColor(value string) bool {
	digits, found := strings.CutPrefix(value, "#")
	return found && (len(digits) == 6 || len(digits) == 8) && strings.Trim(digits, "0123456789abcdefABCDEF") == ""
}

// isToken reports whether value is letters and digits in groups, with many digits or
// with the two well mixed.
func isToken(value string) bool {
	const shortest, manyDigits, manyChanges = 7, 10, 4
	digits, changes, wasDigit := 0, 0, false
	for i := range len(value) {
		switch class := characterClass(value[i]); class {
		case '0', 'a', 'A':
			isDigit := class == '0'
			if isDigit {
				digits++
			}
			if i > 0 && isDigit != wasDigit {
				changes++
			}
			wasDigit = isDigit
		case '-', ':', ' ', '{', '}':
		default:
			return false
		}
	}
	return len(value) >= shortest && (digits >= manyDigits || changes >= manyChanges && !strings.Contains(value, " "))
}
