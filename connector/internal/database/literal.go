package database

import (
	"encoding/hex"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
)

// plain returns the column that a new table would have for the type of c. It returns false if literals of that
// column cannot be compared exactly with c.
func (tr *translator) plain(c Column) (_ Column, ok bool) {
	plain, err := tr.session.Dialect().Column(connector.Column{Name: c.Name, Type: c.Type}, nil)
	plain.Span = CommonEra // Databases format other years in different ways.
	return plain, err == nil && c.Exact != "" && plain.Literal != ""
}

// formatLiterals rewrites values of type t, as [predicate.Nearest] formats them, into the text that the database parses.
// It reports whether the column can hold all of them.
func (c Column) formatLiterals(t connector.Type, texts []string) bool {
	if t != connector.Bytes && !c.holds(texts) {
		return false
	}
	for i, text := range texts {
		switch t.Kind() {
		case connector.KindBytes:
			texts[i] = hex.EncodeToString([]byte(text))
		case connector.KindTimestamp, connector.KindDatetime:
			texts[i] = strings.Replace(text, "T", " ", 1) // A value with no zone is in the session's zone, which is UTC.
		}
	}
	return true
}

func (c Column) holds(texts []string) bool {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for _, text := range texts {
		b.Append(text)
		if !isText(text) {
			return false
		}
	}
	values, err := column.Convert(memory.DefaultAllocator, b.NewArray(), c.Wire)
	return err == nil && c.check(values) == nil
}

// literal returns, as SQL, the value of the column's type that is nearest to l, and how that value compares
// with l. It returns "" if there is none.
func (tr *translator) literal(c Column, l connector.Literal) (sql string, side connector.Op) {
	plain, ok := tr.plain(c)
	if !ok {
		return "", 0
	}
	text, side := predicate.Nearest(c.Type, l)
	if texts := []string{text}; plain.formatLiterals(c.Type, texts) {
		return plain.Literals(texts), side
	}
	return "", 0
}
