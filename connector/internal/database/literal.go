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

// plain returns the column that a new table would have for c, if its values can be compared with those of c.
func (tr *translator) plain(c Column) (_ Column, ok bool) {
	plain, err := tr.session.Column(connector.Column{Name: c.Name, Type: c.Type}, nil)
	plain.Span = CommonEra // Other years are spelled in many ways.
	return plain, err == nil && c.Exact != "" && plain.Literal != ""
}

// spell turns the texts that [predicate.Nearest] has for values of type t into
// those of the database, and tells whether a column of that type holds them all.
func (c Column) spell(t connector.Type, texts []string) bool {
	if t != connector.Bytes && !c.holds(texts) {
		return false
	}
	for i, text := range texts {
		switch t.Kind() {
		case connector.KindBytes:
			texts[i] = hex.EncodeToString([]byte(text))
		case connector.KindTimestamp, connector.KindDatetime:
			texts[i] = strings.Replace(text, "T", " ", 1) // With no zone it is in the session's, UTC.
		}
	}
	return true
}

func (c Column) holds(texts []string) bool {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for _, text := range texts {
		if b.Append(text); !isText(text) {
			return false
		}
	}
	values, err := column.Convert(memory.DefaultAllocator, b.NewArray(), c.Wire)
	return err == nil && c.check(values) == nil
}

// literal returns the value of c's type that is next to l, and how it compares with l.
func (tr *translator) literal(c Column, l connector.Literal) (sql string, side connector.Op) {
	plain, ok := tr.plain(c)
	if !ok {
		return "", 0
	}
	text, side := predicate.Nearest(c.Type, l)
	if texts := []string{text}; plain.spell(c.Type, texts) {
		return plain.Literals(texts), side
	}
	return "", 0
}
