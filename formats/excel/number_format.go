package excel

import (
	"strconv"
	"strings"

	"github.com/berthdata/berth/formats/excel/internal/markup"
)

// A formatKind is what a number format displays a number as. Nothing else in a workbook tells a
// date from a number.
type formatKind uint8

const (
	formatNumber formatKind = iota
	formatDate
	formatDatetime
	formatTimestamp // a datetime whose format ends with utcSuffix
	formatTime
	formatElapsed // a duration, whose hours may exceed 24
)

// utcSuffix ends the number format that Write gives to timestamps with a time zone.
const utcSuffix = `" UTC"`

// readStyleFormats reads the styles part. It returns the kind of number format of each cell style
// (cellXfs), in the order by which cells refer to them.
func readStyleFormats(pkg *opcPackage, part string) ([]formatKind, error) {
	customKinds := map[string]formatKind{} // by numFmtId
	var styleFormatIDs []string
	err := pkg.visitChildren(part, func(s *markup.Scanner) {
		inNumberFormats, inCellStyles := s.Is("numFmts"), s.Is("cellXfs")
		for ; s.Child(); s.Skip() {
			if inNumberFormats {
				customKinds[s.Attr("numFmtId")] = formatKindOf(s.Attr("formatCode"))
			} else if inCellStyles {
				styleFormatIDs = append(styleFormatIDs, s.Attr("numFmtId"))
			}
		}
	})
	var kinds []formatKind
	for _, id := range styleFormatIDs {
		kind, isCustom := customKinds[id]
		if !isCustom {
			number, _ := strconv.Atoi(id) // A missing ID gives 0, which is the format General.
			kind = builtInFormatKind(number)
		}
		kinds = append(kinds, kind)
	}
	return kinds, err
}

// builtInFormatKind classifies the number formats that a workbook may use without defining them.
// These include the formats for East Asia (27 to 36 and 50 to 58) and Thailand (71 to 81).
func builtInFormatKind(id int) formatKind {
	switch id {
	case 22, 77:
		return formatDatetime
	case 18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80:
		return formatTime
	case 46, 79:
		return formatElapsed
	}
	between := func(first, last int) bool { return first <= id && id <= last }
	if between(14, 17) || between(27, 36) || between(50, 58) || between(71, 81) {
		return formatDate
	}
	return formatNumber
}

// formatKindOf classifies a format code by its first section, which applies to positive numbers.
func formatKindOf(format string) formatKind {
	codes, elapsed := formatCodes(strings.ToLower(format))
	has := func(letters string) bool { return strings.ContainsAny(codes, letters) }
	hasFractionalSeconds := strings.Contains(codes, "s.0") || strings.Contains(codes, "s,0")
	hasDigitPlaceholder := has("#?") || (has("0") && !hasFractionalSeconds)
	switch {
	case elapsed:
		return formatElapsed
	case hasDigitPlaceholder:
		return formatNumber
	case has("yd") && has("hs") && strings.HasSuffix(format, utcSuffix):
		return formatTimestamp
	case has("yd") && has("hs"):
		return formatDatetime
	case has("hs"):
		return formatTime
	case has("ymd"):
		return formatDate
	}
	return formatNumber
}

// formatCodes returns the first section of a format code without its literal text, colors, conditions
// and locale. It also reports whether the section has a unit of elapsed time, such as [h].
func formatCodes(format string) (codes string, elapsed bool) {
	var kept []byte
	for i := 0; i < len(format) && format[i] != ';'; i++ {
		switch format[i] {
		case '\\', '_', '*': // Each of these applies to the next character.
			i++
		case '"':
			literal, _, _ := strings.Cut(format[i+1:], `"`)
			i += len(literal) + 1
		case '[':
			bracketed, _, _ := strings.Cut(format[i+1:], "]")
			isElapsedUnit := bracketed != "" && strings.Trim(bracketed, "hms") == ""
			elapsed = elapsed || isElapsedUnit
			i += len(bracketed) + 1
		default:
			kept = append(kept, format[i])
		}
	}
	return string(kept), elapsed
}
