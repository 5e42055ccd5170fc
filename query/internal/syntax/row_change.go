package syntax

import (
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

// update reads what follows UPDATE, and returns the statement's query.
func (p *parser) update(with, ts tokens) string {
	c := changeClauses{with: with}
	c.alias, ts = p.targetAlias(p.effectTarget(effects.UpdateRows{}, ts), "SET")
	if !ts.consume("SET") || len(ts) == 0 || ts[0].is("FROM", "WHERE") {
		p.fail("UPDATE must have the form UPDATE table SET column = value, … [FROM tables] [WHERE condition]")
	}
	ts, c.where = p.cutClause(ts, "WHERE")
	c.set, c.from = p.cutClause(ts, "FROM")
	return p.rowChange(c)
}

// delete reads what follows DELETE FROM, and returns the statement's query.
func (p *parser) delete(with, ts tokens) string {
	c := changeClauses{with: with}
	c.alias, ts = p.targetAlias(p.effectTarget(effects.DeleteRows{}, ts), append([]string{"USING"}, clauseKeywords...)...)
	ts, c.where = p.cutClause(ts, "WHERE")
	ts, c.from = p.cutClause(ts, "USING")
	p.refuseQueryClauses(ts)
	p.expectEnd(ts)
	return p.rowChange(c)
}

// truncate reads what follows TRUNCATE, which is a DELETE of every row.
func (p *parser) truncate(ts tokens) string {
	ts.consume("TABLE")
	rest := p.effectTarget(effects.DeleteRows{}, ts)
	p.expectEndOfDefinition(rest)
	alias, _ := p.targetAlias(nil)
	return p.rowChange(changeClauses{alias: alias})
}

// cutClause splits ts at a keyword, if it is there. It fails if nothing follows the keyword.
func (p *parser) cutClause(ts tokens, keyword string) (before, after tokens) {
	before, after, found := ts.cut(keyword)
	if found && len(after) == 0 {
		p.fail("nothing follows %s", keyword)
	}
	return before, after
}

// refuseQueryClauses refuses a clause that only a query has, such as LIMIT.
func (p *parser) refuseQueryClauses(ts tokens) {
	if i := ts.index(append([]string{"|>"}, clauseKeywords...)...); i >= 0 {
		p.refuse(strings.ToUpper(ts[i].text)+" in this place of an UPDATE or a DELETE",
			"select the rows in a subquery, as in WHERE id IN (SELECT …), or end the statement with a semicolon")
	}
}

// rowChange records the change to the table of the effect, and returns the statement's query.
func (p *parser) rowChange(c changeClauses) string {
	p.refuseQueryClauses(slices.Concat(c.set, c.from, c.where))
	p.addSource(Source{Connection: p.Effect.Connection, Name: p.Effect.Table, Path: p.Effect.Path})
	change := &RowChange{
		Condition:   p.displayCondition(c),
		InCondition: slices.Concat(c.with, c.from, c.where).mentionsOf(c.alias),
		InValues:    c.set.mentionsOf(c.alias),
		alias:       QuoteName(c.alias),
		with:        p.rewrite(c.with),
	}
	var values []string
	for _, item := range p.setItems(c.set) {
		assignment := Assignment{Column: item.column, SQL: "(" + p.rewrite(item.value) + ")", Text: p.display(item.value)}
		change.Set, values = append(change.Set, assignment), append(values, assignment.SQL)
	}
	change.from, _ = p.rewriteClause(c.from, startsWithTable)
	if len(c.where) > 0 {
		change.where = "(" + p.rewrite(c.where) + ")"
	}
	p.Effect.Change = change
	return change.Select(values...)
}

// A setItem is one column = value of a SET clause.
type setItem struct {
	column string
	value  tokens
}

// setItems reads a SET clause. It turns (a, b) = (1, 2) into two items.
func (p *parser) setItems(ts tokens) (items []setItem) {
	for _, item := range ts.split(",") {
		if len(item) < 3 || !item[1].is("=") || !item[0].isName() && !item[0].isParens() {
			p.fail("each item of SET must have the form column = expression, with no table before the column and no field after it")
			return nil
		}
		if item[0].isName() {
			items = append(items, setItem{item[0].text, item[2:]})
			continue
		}
		columns, row := p.nameList("SET", item[0].inner), item[2:]
		row.consume("ROW")
		values := row.at(0).inner.split(",")
		if len(row) != 1 || !row[0].isParens() || row[0].isQuery() || len(values) != len(columns) || len(columns) == 0 {
			p.fail("SET (a, b) needs a list with one value for each column, as in SET (a, b) = (1, 2)")
			return nil
		}
		for i, column := range columns {
			items = append(items, setItem{column, values[i]})
		}
	}
	for _, item := range items {
		p.refuseDefault(item.value)
	}
	return items
}

// refuseDefault refuses the keyword DEFAULT in place of a value.
func (p *parser) refuseDefault(value tokens) {
	if value.at(0).is("DEFAULT") {
		p.refuse("DEFAULT", "give the value, or NULL")
	}
}
