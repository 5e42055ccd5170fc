package text

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// This file finds, for [FindTable], the fields that a header has no name for.

// IsKnownColumn reports whether a column is declared, was stored with the file, or
// is in earlier files of the table.
func IsKnownColumn(o formats.Options, name string) bool {
	hasName := func(c connector.Column) bool { return c.Name == name }
	return slices.ContainsFunc(o.Inferred, hasName) || slices.ContainsFunc(o.Columns, hasName)
}

// knownUnnamed returns how many of the table's known columns a header has no name
// for, and whether that is the first field. This outranks what the rows show, so that
// a file keeps its shape when its rows are edited.
func knownUnnamed(o formats.Options, header Record) (count int, rowNames bool) {
	if len(o.Inferred)+len(o.Columns) <= len(header.Values) || o.ByPosition {
		return 0, false
	}
	for IsKnownColumn(o, PlaceName(len(header.Values)+count)) {
		count++
	}
	rowNames = count == 0 && IsKnownColumn(o, PlaceName(0)) && header.value(0) != "" && !slices.Contains(header.Values, PlaceName(0))
	if rowNames {
		count = 1
	}
	if count == 0 || slices.ContainsFunc(header.Values, func(name string) bool { return name != "" && !IsKnownColumn(o, name) }) {
		return 0, false
	}
	return count, rowNames
}

// missingNames returns how many more fields the rows up to end have than their
// header, if they agree on that.
func (s *tableSearch) missingNames(top, end int) int {
	header, rows := s.records[top], s.records[top+1:end]
	known, _ := knownUnnamed(s.options, header)
	if len(rows) == 0 || len(rows[0].Values) == len(header.Values)+known {
		return known
	}
	if len(rows[0].Values) < len(header.Values) {
		return 0
	}
	fields, agreeing, used := len(rows[0].Values), 0, false
	for _, r := range rows {
		switch {
		case len(r.Values) == fields && !r.Broken:
			agreeing, used = agreeing+1, used || r.Extent > len(header.Values)
		case len(r.Values) == len(header.Values) && !r.afterGap && !r.isTotal():
			return 0
		}
	}
	// One wide row is more likely a bad row, unless the table is known to have the column.
	enough := agreeing >= 2 || IsKnownColumn(s.options, PlaceName(fields-1))
	if used && 2*agreeing >= len(rows) && (enough && 2*len(header.Values) > fields || s.hasRowNames(header, rows)) {
		return fields - len(header.Values)
	}
	return 0
}

// hasRowNames reports whether the rows have one field more than the header because
// each starts with a name of its own. Such names are distinct. They are also quoted
// although they count the rows, or quoted beside bare values, or stand before
// columns whose names all follow one pattern.
func (s *tableSearch) hasRowNames(header Record, rows []Record) bool {
	fields, seen := len(header.Values)+1, map[string]bool{}
	if known, rowNames := knownUnnamed(s.options, header); known > 0 && (len(rows) == 0 || len(rows[0].Values) == fields) {
		return rowNames
	}
	if len(rows[0].Values) != fields || rows[0].Values[0] == "" {
		return false
	}
	allQuoted, counting, bareValues, firstIsText := header.isQuoted(0) && rows[0].isQuoted(0), true, false, true
	for _, r := range rows {
		name := r.value(0)
		// Rows that another program appended need not have a name, or quote it.
		if len(r.Values) != fields || name == "" || allQuoted && !r.isQuoted(0) {
			continue
		}
		if seen[name] {
			return false
		}
		seen[name] = true
		firstIsText = firstIsText && !IsValue(name)
		counting = counting && strings.Trim(name, "0123456789") == ""
		for field := 1; field < fields; field++ {
			bareValues = bareValues || r.Values[field] != "" && !r.isQuoted(field)
		}
	}
	namesAKey := strings.HasSuffix(Loose(header.Values[0]), "id")
	onePattern := len(header.Values) > 1 && !slices.ContainsFunc(header.Values[1:], func(name string) bool { return !samePattern(name, header.Values[0]) })
	return allQuoted && (counting && (bareValues || !namesAKey) || bareValues && !namesAKey) || onePattern && firstIsText && IsValue(rows[0].Values[1])
}
