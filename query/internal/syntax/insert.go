package syntax

import (
	"reflect"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An OnConflict says what an INSERT does with a row whose key the table has.
type OnConflict struct {
	Key []string // the columns that ON CONFLICT lists; nil if it lists none

	// ReplacesAll is set by INSERT OR REPLACE, which updates every inserted column.
	ReplacesAll bool

	// Update is the DO UPDATE clause, as an UPDATE that joins the table with the proposed rows. Its
	// condition lacks the comparison of the keys until [OnConflict.JoinOn] is called.
	// If it is nil and ReplacesAll is not set, the row is skipped.
	Update *Statement

	// Copied lists the columns that DO UPDATE sets, if it has no condition and each of its items has the
	// form c = excluded.c. Otherwise it is nil.
	Copied []string

	// ExcludedColumns lists the columns that DO UPDATE reads from excluded.
	ExcludedColumns []string
}

// excluded is the name by which DO UPDATE reads the proposed row.
const excluded = "excluded"

// JoinOn completes Update, given the table's key.
func (c *OnConflict) JoinOn(key []string) {
	change := c.Update.Effect.Change
	var terms, values []string
	for _, name := range key {
		terms = append(terms, change.Column(name)+" = "+excluded+"."+QuoteName(name))
	}
	// DuckDB may test a condition before it joins, and so on rows that have no conflict. The CASE keeps
	// an error in such a row, such as a failed cast, from failing the statement.
	sameKey := strings.Join(terms, " AND ")
	if change.where != "" {
		sameKey += " AND CASE WHEN " + sameKey + " THEN " + change.where + " END"
	}
	change.where = "(" + sameKey + ")"
	change.Condition = "an inserted row has the same " + strings.Join(key, " and ") + strings.TrimSuffix(", and "+change.Condition, ", and TRUE")
	for _, assignment := range change.Set {
		values = append(values, assignment.SQL)
	}
	c.Update.SQL = change.Select(values...)
}

// An insertParser reads INSERT and its ON CONFLICT clause. It leaves the query to its caller.
type insertParser struct {
	clauseReader
	target   *targetParser
	params   *parameters
	position Position // of the statement
}

// insert reads what follows INSERT, and returns the tokens of the query. with is the statement's WITH clause.
func (p *insertParser) insert(with, ts tokens) tokens {
	var onConflict *OnConflict
	if replaces := ts.consume("OR", "REPLACE"); replaces || ts.consume("OR", "IGNORE") {
		onConflict = &OnConflict{ReplacesAll: replaces}
	}
	if !ts.consume("INTO") {
		p.fail("INSERT must be followed by INTO, OR REPLACE INTO or OR IGNORE INTO")
	}
	ts = p.target.read(effects.AppendRows{}, ts)
	alias, _ := p.target.alias(nil)
	if ts.at(0).is("AS") {
		alias, ts = p.target.alias(ts)
	}
	if p.target.effect.InsertByName = ts.consume("BY", "NAME"); !p.target.effect.InsertByName {
		ts.consume("BY", "POSITION")
		if len(ts) > 1 && ts[0].isParens() && !ts[0].isQuery() {
			p.target.effect.InsertColumns, ts = p.nameList("INSERT INTO", ts[0].inner), ts[1:]
		}
	}
	if i := ts.indexOnConflict(); i >= 0 {
		if onConflict != nil {
			p.fail("an INSERT can have OR REPLACE, OR IGNORE or ON CONFLICT, but only one of them")
		}
		ts, onConflict = ts[:i], p.onConflict(changeClauses{with: with, alias: alias}, ts[i+2:])
	}
	p.target.effect.OnConflict = onConflict
	p.refuseDefault(ts)
	if ts.at(0).is("VALUES") {
		return p.insertedValues(ts)
	}
	return ts
}

// insertedValues checks the VALUES of an INSERT. As a query, VALUES gives each column one type, which would turn
// '007' or '1.6' into an integer if another row has one. So in a column that has text, it makes the numbers text
// too. Each value is then converted to the type of the table's column by itself.
func (p *insertParser) insertedValues(ts tokens) tokens {
	end := 1
	for ts.at(end).isParens() || ts.at(end).is(",") {
		end++
	}
	hasText := map[int]bool{}
	for _, row := range ts[1:end] {
		for i, value := range row.inner.split(",") {
			p.refuseDefault(value)
			hasText[i] = hasText[i] || p.params.literalKind(value) == textLiteral
		}
	}
	ts = slices.Clone(ts)
	for r := 1; r < end; r++ {
		var row tokens
		for i, value := range ts[r].inner.split(",") {
			if hasText[i] && p.params.literalKind(value) == numberLiteral {
				value = tokens{{kind: groupToken, text: "(", inner: value}, {kind: sqlToken, text: "::VARCHAR"}}
			}
			row = append(append(row, value...), token{kind: symbolToken, text: ","})
		}
		ts[r].inner = row[:max(0, len(row)-1)]
	}
	return ts
}

// A literalKind tells text from numbers, among literals and parameters.
type literalKind uint8

const (
	notALiteral literalKind = iota
	textLiteral
	numberLiteral
)

func (p *parameters) literalKind(value tokens) literalKind {
	isNumberPart := func(t token) bool { return t.isNumber() || t.is("-", "+", ".") }
	switch {
	case len(value) == 1 && value[0].isString():
		return textLiteral
	case len(value) == 1 && value[0].kind == parameterToken:
		v := reflect.ValueOf(p.value(value[0].text))
		if v.CanInt() || v.CanUint() || v.CanFloat() || v.IsValid() && v.Type() == reflect.TypeFor[connector.Number]() {
			return numberLiteral
		} else if v.Kind() == reflect.String {
			return textLiteral
		}
	case len(value) > 0 && !slices.ContainsFunc(value, func(t token) bool { return !isNumberPart(t) }):
		return numberLiteral
	}
	return notALiteral
}

// indexOnConflict returns the position of the clause ON CONFLICT, or -1. A join on a column named conflict does not count.
func (ts tokens) indexOnConflict() int {
	for i := range ts {
		if ts[i].is("ON") && ts.at(i+1).is("CONFLICT") && (ts.at(i+2).is("DO") || ts.at(i+2).isParens() || ts.at(i+3).is("CONSTRAINT")) {
			return i
		}
	}
	return -1
}

// onConflict reads what follows ON CONFLICT. clauses has the alias and the WITH clause of the INSERT.
func (p *insertParser) onConflict(clauses changeClauses, ts tokens) *OnConflict {
	c := &OnConflict{}
	if ts.at(0).isParens() {
		c.Key, ts = p.nameList("ON CONFLICT", ts[0].inner), ts[1:]
	}
	switch {
	case ts.consume("ON", "CONSTRAINT"):
		p.refuse("ON CONFLICT ON CONSTRAINT", "list the columns of the table's key, or none")
	case ts.consume("DO", "NOTHING"):
		p.expectEnd(ts)
	case ts.consume("DO", "UPDATE", "SET") && len(ts) > 0 && !ts[0].is("WHERE"):
		clauses.set, clauses.where = p.cutClause(ts, "WHERE")
		c.Update, c.ExcludedColumns = p.doUpdate(clauses), ts.fieldsOf(excluded)
		if len(clauses.where) == 0 {
			c.Copied = copiedColumns(p.setItems(clauses.set))
		}
	default:
		p.fail("ON CONFLICT [(columns)] must be followed by DO NOTHING, or by DO UPDATE SET column = value, … [WHERE condition]")
	}
	return c
}

// doUpdate returns the UPDATE that a DO UPDATE clause stands for.
func (p *insertParser) doUpdate(clauses changeClauses) *Statement {
	update := newRewriter(slices.Concat(clauses.with, clauses.set, clauses.where), p.params.values, p.firstError)
	update.Position = p.position
	insert := p.target.effect
	effect := &Effect{Kind: effects.UpdateRows{}, Connection: insert.Connection, Table: insert.Table, Path: insert.Path}
	target := &targetParser{firstError: p.firstError, params: update.params, effect: effect}
	changes := &changeParser{clauseReader: p.clauseReader, target: target, rewriter: update}
	sql := changes.rowChange(clauses)
	// The proposed row is one struct column and not a table, so that a bare name means a column of the table.
	proposed := update.addSource(Source{IsExcluded: true})
	effect.Change.from = `(SELECT "proposed row" AS ` + excluded + " FROM " + proposed + ` AS "proposed row")`
	return update.finish(sql, effect)
}

// fieldsOf returns each name that follows "alias." somewhere in ts.
func (ts tokens) fieldsOf(alias string) (names []string) {
	ts.walk(func(ts tokens, i int) {
		if ts[i].isName() && strings.EqualFold(ts[i].text, alias) && !ts.isQualified(i) && ts.at(i+1).is(".") && ts.at(i+2).isName() {
			names = append(names, ts[i+2].text)
		}
	})
	return names
}

// copiedColumns returns the columns of some items, or nil unless each item has the form c = excluded.c.
func copiedColumns(items []setItem) (columns []string) {
	for _, item := range items {
		fields := item.value.fieldsOf(excluded)
		if len(item.value) != 3 || len(fields) != 1 || !item.value[1].is(".") || !strings.EqualFold(fields[0], item.column) {
			return nil
		}
		columns = append(columns, item.column)
	}
	return columns
}
