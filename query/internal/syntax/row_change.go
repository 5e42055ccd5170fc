package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthdata/berth/effects"
)

// A RowChange is an UPDATE or a DELETE, in pieces from which [RowChange.Select] builds queries.
// The table that it changes is the first of the statement's sources. The statement's SQL selects
// the values of Set.
type RowChange struct {
	Set []Assignment // empty for a DELETE

	// Condition says for people which rows are selected, with the values of the parameters.
	Condition string

	// InCondition describes all that decides which rows are selected, and InValues the values of Set.
	InCondition, InValues Mentions

	with, alias, from, where string // SQL; from lists the other tables, and any but alias may be empty
}

// An Assignment is one item of a SET clause.
type Assignment struct {
	Column string // as the statement spells it
	SQL    string
	Text   string // the value for people to read, as in [RowChange.Condition]
}

// Joins reports whether the statement has FROM or USING.
func (c *RowChange) Joins() bool { return c.from != "" }

// Column returns the SQL for a column of the table that is changed.
func (c *RowChange) Column(name string) string { return c.alias + "." + QuoteName(name) }

// Select returns a query for some expressions. It has a row for each row that the statement
// selects, or with FROM or USING one for each of its matches.
func (c *RowChange) Select(expressions ...string) string {
	if len(expressions) == 0 {
		expressions = []string{"TRUE"}
	}
	return c.with + " SELECT " + strings.Join(expressions, ", ") + " FROM " + c.table() + clause(", ", c.from) + clause(" WHERE ", c.where)
}

// Original returns the UPDATE or DELETE itself, for DuckDB to check. It refuses more than a
// query would, such as an aggregate or a window function in SET.
func (c *RowChange) Original() string {
	if len(c.Set) == 0 {
		return c.with + " DELETE FROM " + c.table() + clause(" USING ", c.from) + clause(" WHERE ", c.where)
	}
	items := make([]string, len(c.Set))
	for i, assignment := range c.Set {
		items[i] = QuoteName(assignment.Column) + " = " + assignment.SQL
	}
	return c.with + " UPDATE " + c.table() + " SET " + strings.Join(items, ", ") + clause(" FROM ", c.from) + clause(" WHERE ", c.where)
}

func (c *RowChange) table() string { return SourceName(0) + " AS " + c.alias }

// clause returns a prefix followed by sql, or nothing if sql is empty.
func clause(prefix, sql string) string {
	if sql == "" {
		return ""
	}
	return prefix + sql
}

// changeClauses are the clauses of an UPDATE or a DELETE. A clause that is absent is empty.
type changeClauses struct {
	alias                  string
	with, set, from, where tokens
}

// A changeParser reads UPDATE, DELETE and TRUNCATE.
type changeParser struct {
	clauseReader
	target   *targetParser
	rewriter *rewriter
}

// update reads what follows UPDATE, and returns the statement's query.
func (p *changeParser) update(with, ts tokens) string {
	c := changeClauses{with: with}
	c.alias, ts = p.target.alias(p.target.read(effects.UpdateRows{}, ts), "SET")
	if !ts.consume("SET") || len(ts) == 0 || ts[0].is("FROM", "WHERE") {
		p.fail("UPDATE must have the form UPDATE table SET column = value, … [FROM tables] [WHERE condition]")
	}
	ts, c.where = p.cutClause(ts, "WHERE")
	c.set, c.from = p.cutClause(ts, "FROM")
	return p.rowChange(c)
}

// delete reads what follows DELETE FROM, and returns the statement's query.
func (p *changeParser) delete(with, ts tokens) string {
	c := changeClauses{with: with}
	c.alias, ts = p.target.alias(p.target.read(effects.DeleteRows{}, ts), append([]string{"USING"}, clauseKeywords...)...)
	ts, c.where = p.cutClause(ts, "WHERE")
	ts, c.from = p.cutClause(ts, "USING")
	p.refuseQueryClauses(ts)
	p.expectEnd(ts)
	return p.rowChange(c)
}

// truncate reads what follows TRUNCATE, which is a DELETE of every row.
func (p *changeParser) truncate(ts tokens) string {
	ts.consume("TABLE")
	rest := p.target.read(effects.DeleteRows{}, ts)
	p.expectEndOfDefinition(rest)
	alias, _ := p.target.alias(nil)
	return p.rowChange(changeClauses{alias: alias})
}

// rowChange records the change to the table of the effect, and returns the statement's query.
func (p *changeParser) rowChange(c changeClauses) string {
	p.refuseQueryClauses(slices.Concat(c.set, c.from, c.where))
	p.rewriter.addSource(Source{Connection: p.target.effect.Connection, Name: p.target.effect.Table, Path: p.target.effect.Path})
	change := &RowChange{
		Condition:   p.displayCondition(c),
		InCondition: slices.Concat(c.with, c.from, c.where).mentionsOf(c.alias),
		InValues:    c.set.mentionsOf(c.alias),
		alias:       QuoteName(c.alias),
		with:        p.rewriter.rewrite(c.with),
	}
	var values []string
	for _, item := range p.setItems(c.set) {
		assignment := Assignment{Column: item.column, SQL: "(" + p.rewriter.rewrite(item.value) + ")", Text: p.rewriter.params.display(item.value)}
		change.Set, values = append(change.Set, assignment), append(values, assignment.SQL)
	}
	change.from, _ = p.rewriter.rewriteClause(c.from, startsWithTable)
	if len(c.where) > 0 {
		change.where = "(" + p.rewriter.rewrite(c.where) + ")"
	}
	p.target.effect.Change = change
	return change.Select(values...)
}

// displayCondition says for people which rows an UPDATE or a DELETE selects.
func (p *changeParser) displayCondition(c changeClauses) string {
	text := cmp.Or(p.rewriter.params.display(c.where), "TRUE")
	if len(c.from) > 0 {
		text += ", joined with " + p.rewriter.params.display(c.from)
	}
	if len(c.with) > 0 {
		text += ", given " + p.rewriter.params.display(c.with)
	}
	return text
}
