package sniff

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/formats/internal/infer"
	"github.com/berthdata/berth/formats/internal/raw"
)

// This file handles a header that has fewer names than the rows have fields. Either the last
// fields have no name, or each row starts with a row name, as in the files that R writes.

// unnamedFields returns how many known columns the header has no name for, and whether the
// column without a name is the first. This takes precedence over what the rows show, so that a
// file keeps its columns when its rows are edited.
func (k knownColumns) unnamedFields(header raw.Record) (count int, hasRowNames bool) {
	if k.count() <= len(header.Values) || k.byPosition {
		return 0, false
	}
	for k.has(PositionalName(len(header.Values) + count)) {
		count++
	}
	if count == 0 {
		first := PositionalName(0)
		if !k.has(first) || header.Value(0) == "" || slices.Contains(header.Values, first) {
			return 0, false
		}
		count, hasRowNames = 1, true
	}
	isUnknown := func(name string) bool { return name != "" && !k.has(name) }
	if slices.ContainsFunc(header.Values, isUnknown) {
		return 0, false
	}
	return count, hasRowNames
}

// countUnnamedFields returns how many more fields the rows have than the header. It returns 0
// unless the rows agree on that.
func countUnnamedFields(header record, rows recordList, known knownColumns) int {
	names := len(header.Values)
	expected, _ := known.unnamedFields(header.Record)
	if len(rows) == 0 || len(rows[0].Values) == names+expected {
		return expected
	}
	fields := len(rows[0].Values)
	if fields < names {
		return 0
	}

	wideRows, hasExtraValues := 0, false
	for _, r := range rows {
		switch {
		case len(r.Values) == fields && !r.Broken:
			wideRows++
			hasExtraValues = hasExtraValues || r.Extent > names
		case len(r.Values) == names && !r.afterGap && !r.isTotal():
			return 0
		}
	}
	if !hasExtraValues || 2*wideRows < len(rows) {
		return 0
	}
	// A single wide row is more likely a bad row, unless the table is known to have the column.
	isConfirmed := wideRows >= 2 || known.has(PositionalName(fields-1))
	if isConfirmed && 2*names > fields || hasRowNames(header, rows, known) {
		return fields - names
	}
	return 0
}

// hasRowNames reports whether the rows have one field more than the header because each starts
// with a row name. Row names are distinct, and one of the following holds:
//
//   - They are quoted although they are row numbers.
//   - They are quoted although other values are not.
//   - They are text before numbers or dates, and the column names all follow one pattern.
func hasRowNames(header record, rows recordList, known knownColumns) bool {
	fields := len(header.Values) + 1
	if unnamed, isFirst := known.unnamedFields(header.Record); unnamed > 0 && (len(rows) == 0 || len(rows[0].Values) == fields) {
		return isFirst
	}
	if len(rows[0].Values) != fields || rows[0].Values[0] == "" {
		return false
	}

	areQuoted := header.IsQuoted(0) && rows[0].IsQuoted(0)
	areNumbers, areText, hasUnquotedValues := true, true, false
	seen := map[string]bool{}
	for _, r := range rows {
		name := r.Value(0)
		// A row that another program appended may have no name, or may not quote it.
		if len(r.Values) != fields || name == "" || areQuoted && !r.IsQuoted(0) {
			continue
		}
		if seen[name] {
			return false
		}
		seen[name] = true
		areText = areText && !infer.IsNumberOrDate(name)
		areNumbers = areNumbers && strings.Trim(name, "0123456789") == ""
		for field := 1; field < fields; field++ {
			hasUnquotedValues = hasUnquotedValues || r.Values[field] != "" && !r.IsQuoted(field)
		}
	}

	// A first name such as "id" probably belongs to the first field, so it takes both signs to overrule it.
	quotesShowIt := areNumbers || hasUnquotedValues
	if strings.HasSuffix(NormalizeName(header.Values[0]), "id") {
		quotesShowIt = areNumbers && hasUnquotedValues
	}
	differsFromFirst := func(name string) bool { return !samePattern(name, header.Values[0]) }
	namesFollowPattern := len(header.Values) > 1 && !slices.ContainsFunc(header.Values[1:], differsFromFirst)
	return areQuoted && quotesShowIt || namesFollowPattern && areText && infer.IsNumberOrDate(rows[0].Values[1])
}
