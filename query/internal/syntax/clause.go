package syntax

import (
	"strings"
)

// A clauseReader reads and checks the pieces that several kinds of statement share. It rewrites nothing.
type clauseReader struct{ *firstError }

// nameList reads names that are separated by commas. clause names the list in errors.
func (r clauseReader) nameList(clause string, ts tokens) (names []string) {
	for _, item := range ts.split(",") {
		if len(item) != 1 || !item[0].isName() {
			r.fail("the column list of %s may contain only names", clause)
		}
		names = append(names, item.at(0).text)
	}
	return names
}

// cutClause splits ts at a keyword, if it is there. It fails if nothing follows the keyword.
func (r clauseReader) cutClause(ts tokens, keyword string) (before, after tokens) {
	before, after, found := ts.cut(keyword)
	if found && len(after) == 0 {
		r.fail("nothing follows %s", keyword)
	}
	return before, after
}

// expectEnd fails if any tokens are left over.
func (r clauseReader) expectEnd(rest tokens) {
	if len(rest) > 0 {
		r.fail("the effect should have ended before %q", rest[0].text)
	}
}

// expectEndOfDefinition fails if anything but RESTRICT, which is the default, is left over.
func (r clauseReader) expectEndOfDefinition(rest tokens) {
	switch {
	case rest.consume("CASCADE"):
		r.refuse("CASCADE", "change what depends on the table first")
	case rest.consume(","):
		r.refuse("a list of tables", "write one statement for each")
	}
	rest.consume("RESTRICT")
	r.expectEnd(rest)
}

// refuseQueryClauses refuses a clause that only a query has, such as LIMIT.
func (r clauseReader) refuseQueryClauses(ts tokens) {
	if i := ts.index(append([]string{"|>"}, clauseKeywords...)...); i >= 0 {
		r.refuse(strings.ToUpper(ts[i].text)+" in this place of an UPDATE or a DELETE",
			"select the rows in a subquery, as in WHERE id IN (SELECT …), or end the statement with a semicolon")
	}
}

// refuseDefault refuses the keyword DEFAULT in place of a value.
func (r clauseReader) refuseDefault(value tokens) {
	if value.at(0).is("DEFAULT") {
		r.refuse("DEFAULT", "give the value, or NULL")
	}
}

// A setItem is one column = value of a SET clause.
type setItem struct {
	column string
	value  tokens
}

// setItems reads a SET clause. It turns (a, b) = (1, 2) into two items.
func (r clauseReader) setItems(ts tokens) (items []setItem) {
	for _, item := range ts.split(",") {
		if len(item) < 3 || !item[1].is("=") || !item[0].isName() && !item[0].isParens() {
			r.fail("each item of SET must have the form column = expression, with no table before the column and no field after it")
			return nil
		}
		if item[0].isName() {
			items = append(items, setItem{item[0].text, item[2:]})
			continue
		}
		columns, row := r.nameList("SET", item[0].inner), item[2:]
		row.consume("ROW")
		values := row.at(0).inner.split(",")
		if len(row) != 1 || !row[0].isParens() || row[0].isQuery() || len(values) != len(columns) || len(columns) == 0 {
			r.fail("SET (a, b) needs a list with one value for each column, as in SET (a, b) = (1, 2)")
			return nil
		}
		for i, column := range columns {
			items = append(items, setItem{column, values[i]})
		}
	}
	for _, item := range items {
		r.refuseDefault(item.value)
	}
	return items
}
