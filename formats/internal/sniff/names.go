package sniff

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
)

// NormalizeName returns a name in lower case, without spaces and underscores. A declared column
// matches a field whose name is the same in this form.
func NormalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

// PositionalName returns the name of a field that has none in the file, such as column3.
func PositionalName(field int) string { return fmt.Sprintf("column%d", field+1) }

// HasPositionalName reports whether c has a name that [PositionalName] returns.
func HasPositionalName(c connector.Column) bool {
	digits, found := strings.CutPrefix(c.Name, "column")
	return found && digits != "" && digits[0] != '0' && strings.Trim(digits, "0123456789") == ""
}

func allHavePositionalNames(columns connector.Columns) bool {
	return !slices.ContainsFunc(columns, func(c connector.Column) bool { return !HasPositionalName(c) })
}

// HasNames reports whether r has the name of each of the columns. That is true if there are none.
func HasNames(r raw.Record, columns connector.Columns) bool {
	if r.Filled < len(columns) {
		return false
	}
	isNameOf := func(name string, c connector.Column) bool { return name == c.Name }
	if slices.EqualFunc(r.Values[:len(columns)], columns, isNameOf) {
		return true
	}
	present := make(map[string]bool, len(r.Values))
	for _, value := range r.Values {
		present[NormalizeName(value)] = true
	}
	return !slices.ContainsFunc(columns, func(c connector.Column) bool { return !present[NormalizeName(c.Name)] })
}

// IsKnownColumn reports whether a column is declared, was stored with the file, or is in earlier
// files of the table.
func IsKnownColumn(o formats.Options, name string) bool { return knownColumnsOf(o).has(name) }

// knownColumns are the columns that the options lead us to expect.
type knownColumns struct {
	declared   connector.Columns
	earlier    connector.Columns // inferred from earlier files, or stored with this one
	byPosition bool
}

func knownColumnsOf(o formats.Options) knownColumns {
	return knownColumns{declared: o.Columns, earlier: o.Inferred, byPosition: o.ByPosition}
}

func (k knownColumns) count() int { return len(k.earlier) + len(k.declared) }

func (k knownColumns) has(name string) bool {
	hasName := func(c connector.Column) bool { return c.Name == name }
	return slices.ContainsFunc(k.earlier, hasName) || slices.ContainsFunc(k.declared, hasName)
}

// allDeclaredIn reports whether columns are declared, and r has the name of each.
func (k knownColumns) allDeclaredIn(r record) bool {
	return len(k.declared) > 0 && HasNames(r.Record, k.declared)
}

// noneDeclaredIn reports whether columns are declared, and r has the name of none.
func (k knownColumns) noneDeclaredIn(r record) bool {
	isInRecord := func(c connector.Column) bool { return HasNames(r.Record, connector.Columns{c}) }
	return len(k.declared) > 0 && !slices.ContainsFunc(k.declared, isInRecord)
}

// matchesEarlierHeader reports whether there were earlier files, and r names at least half of
// the known columns and nothing else.
func (k knownColumns) matchesEarlierHeader(r record) bool {
	hasTooFewNames := 2*r.Filled < k.count() || r.Filled < 2 && k.count() > len(r.Values)
	if len(k.earlier) == 0 || hasTooFewNames {
		return false
	}
	isKnown := map[string]bool{"": true}
	for _, c := range slices.Concat(k.earlier, k.declared) {
		isKnown[c.Name] = true
	}
	return !slices.ContainsFunc(r.Values, func(name string) bool { return !isKnown[name] })
}

// hadNoHeader reports whether earlier files had no header, and were at least as wide as r.
func (k knownColumns) hadNoHeader(r record) bool {
	return len(k.earlier) > 0 && k.count() >= len(r.Values) && allHavePositionalNames(k.earlier) && allHavePositionalNames(k.declared)
}
