package sniff

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/internal/text/scalar"
)

// A cellKind is what a cell looks like, in less detail than type inference needs.
type cellKind uint8

const (
	kindEmpty cellKind = iota
	kindNull           // a null marker, such as NULL or \N
	kindWord           // text without digits
	kindCode           // text with digits, such as A001 or $12.50, or an identifier such as a URL
	kindNumber
	kindDate
	kindTime
	kindBool
	numCellKinds
)

// isMissing reports whether the cell has no value.
func (k cellKind) isMissing() bool { return k == kindEmpty || k == kindNull }

// isText reports whether a column of this kind would be read as strings.
func (k cellKind) isText() bool { return k == kindWord || k == kindCode }

// isTyped reports whether a column of this kind would be read as something other than strings.
func (k cellKind) isTyped() bool { return k >= kindNumber }

// kindOf classifies a value, given the option null_values.
func kindOf(value string, nullValues []string) cellKind {
	switch {
	case value == "":
		return kindEmpty
	case IsNullMarker(value), slices.Contains(nullValues, value):
		return kindNull
	case strings.EqualFold(value, "true"), strings.EqualFold(value, "false"):
		return kindBool
	case !strings.ContainsAny(value, "0123456789@"):
		if identifierTypeOf(value) != notIdentifier {
			return kindCode
		}
		return kindWord
	}
	text := []byte(value)
	if infer.IsNumber(text, false) {
		return kindNumber
	}
	if infer.IsDate(text) {
		return kindDate
	}
	if _, isTime := scalar.ParseTime(text); isTime {
		return kindTime
	}
	return kindCode
}

var nullMarkers = [...]string{
	"null", `\N`, "NA", "N/A", "#N/A", "NaN", "NaT", "None", "nil", "<NA>", "(null)", "<null>",
	"-", "--", "?", ".", "#DIV/0!", "#VALUE!", "#REF!",
}

// IsNullMarker reports whether value is a common way to write a missing value, ignoring case.
func IsNullMarker(value string) bool {
	const longest = len("#DIV/0!")
	if len(value) > longest {
		return false
	}
	for _, marker := range &nullMarkers {
		if len(marker) == len(value) && strings.EqualFold(marker, value) {
			return true
		}
	}
	return false
}
