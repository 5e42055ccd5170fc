package syntax

import (
	"slices"
	"strings"
)

// VolatileFunctions are the functions of DuckDB whose result may differ from one row to the next,
// although their arguments are the same.
var VolatileFunctions = strings.Fields("random uuid uuidv4 uuidv7 gen_random_uuid nextval currval setval")

// Mentions tell what some clauses of a statement may depend on, as far as their text shows.
type Mentions struct {
	// IsVolatile says that the clauses may give different results for two equal rows, as random() does.
	IsVolatile bool

	names    map[string]bool // in lower case
	wholeRow bool            // they may use columns of the table without naming them
}

// MayUse reports whether the clauses may use a column of the table.
func (m Mentions) MayUse(column string) bool { return m.wholeRow || m.names[strings.ToLower(column)] }

// mentionsOf returns what ts may depend on, in a statement whose table has an alias.
func (ts tokens) mentionsOf(alias string) Mentions {
	m := Mentions{names: map[string]bool{}}
	ts.walk(func(ts tokens, i int) {
		t, previous, next := ts[i], ts.at(i-1), ts.at(i+1)
		m.wholeRow = m.wholeRow || t.is("#", "COLUMNS")
		if !t.isName() {
			return
		}
		name := strings.ToLower(t.text)
		m.names[name] = true
		isTable := (previous.is("JOIN") || previous.is("FROM") && !ts.at(i-2).is("DISTINCT")) || ts.isQualified(i)
		qualifiesColumn := next.is(".") && ts.at(i+2).isName() && !ts.at(i+3).isParens()
		m.wholeRow = m.wholeRow || strings.EqualFold(name, alias) && !isTable && !qualifiesColumn

		callsTask := t.is("INFER") && previous.is("|>")
		samples := t.is("TABLESAMPLE") || t.is("SAMPLE") && previous.is("USING")
		m.IsVolatile = m.IsVolatile || callsTask || samples || next.isParens() && slices.Contains(VolatileFunctions, name)
	})
	return m
}
