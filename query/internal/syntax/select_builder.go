package syntax

import (
	"slices"
	"strings"
)

// A selectBuilder turns pipe operators into nested SELECT statements. It adds each operator to
// the current SELECT if that keeps the order of evaluation. Otherwise it first nests the
// current SELECT, which makes it the subquery in the FROM clause of a new one.
//
// A subquery hides the aliases of its tables, but later operators may still use them. The
// builder therefore passes such an alias out of the subquery as a hidden column: a struct with
// the alias as its name. In the outer query, o.status then reads a field of the struct o.
type selectBuilder struct {
	*rewriter

	// These describe the whole pipe.
	with      string   // the WITH clause
	remaining []tokens // the current operator and those after it
	sorted    bool     // an operator has given the rows an order, which must be kept
	rowNumber string   // the hidden column that holds that order, during an operator that may shuffle the rows

	// These describe the current SELECT.
	from                    string
	where, guards           []string // conditions; guard.go explains the guards
	qualify, orderBy, limit string   // clauses, each with a leading space and its keyword
	whereNames              []string // the unqualified names in where, in lower case
	fromHasComma            bool     // from has a comma, which binds less tightly than a JOIN
	aliases                 []string // the aliases of the tables in from
	hiddenColumns           []string // the quoted names of the columns that the result leaves out
}

// sql returns the current SELECT with a select list. groupBy is empty, or a GROUP BY clause.
func (b *selectBuilder) sql(list, groupBy string) string {
	sql := "SELECT " + list + " FROM " + b.from
	if conditions := slices.Concat(b.where, b.guards); len(conditions) > 0 {
		sql += " WHERE " + strings.Join(conditions, " AND ")
	}
	return sql + groupBy + b.qualify + b.orderBy + b.limit
}

// reset starts a new SELECT that has only a FROM clause, and no aliases.
func (b *selectBuilder) reset(from string) {
	*b = selectBuilder{rewriter: b.rewriter, with: b.with, remaining: b.remaining, sorted: b.sorted, rowNumber: b.rowNumber, from: from}
}

// nest makes the current SELECT a subquery, in preparation for the current operator.
func (b *selectBuilder) nest() { b.nestKeepingAliases("*", b.remaining) }

// nestIfLimited nests a SELECT that has a LIMIT, which must apply before the current operator.
func (b *selectBuilder) nestIfLimited() {
	if b.limit != "" {
		b.nest()
	}
}

// nestIfOrderedOrLimited nests a SELECT that has an ORDER BY or a LIMIT. A new select list
// could change what those clauses refer to.
func (b *selectBuilder) nestIfOrderedOrLimited() {
	if b.limit != "" || b.orderBy != "" {
		b.nest()
	}
}

// nestIfWhereUsesAlias nests the SELECT if its WHERE clause has a name that a new select list
// defines as an alias. If that name belongs to an outer query, or is a mistake, DuckDB would
// otherwise resolve it to the new column.
func (b *selectBuilder) nestIfWhereUsesAlias(list tokens) {
	for _, item := range list.split(",") {
		if _, alias := item.cutAlias(); slices.Contains(b.whereNames, strings.ToLower(alias)) {
			b.nest()
		}
	}
}

// nestWithColumns completes the current operator with a select list that starts with *.
// The aliases of the tables stay usable.
func (b *selectBuilder) nestWithColumns(list string) {
	b.nestIfOrderedOrLimited()
	b.nestKeepingAliases(list, b.remaining[1:])
}

// nestKeepingAliases makes the current SELECT a subquery with a select list. It adds a hidden
// column for each table alias that the later operators use.
func (b *selectBuilder) nestKeepingAliases(list string, laterOperators []tokens) {
	hidden := b.hiddenColumns
	if list == "*" && len(hidden) > 0 { // Move the hidden columns to the end, or ORDER BY 3 would count them.
		list = b.star() + ", " + strings.Join(hidden, ", ")
	}
	for _, alias := range b.aliases {
		if value := structForAlias(alias, laterOperators); value != "" {
			b.requireNewColumn(alias, "give the table another alias")
			list += ", " + value + " AS " + QuoteName(alias)
			hidden = append(hidden, QuoteName(alias))
		}
	}
	b.reset("(" + b.sql(list, "") + ")")
	b.hiddenColumns = hidden
	b.requireUnambiguousNames(laterOperators)
}

// project completes the current operator with a select list that replaces all columns.
// The aliases of the tables go out of scope.
func (b *selectBuilder) project(list, groupBy string) {
	b.restoreOrder() // This is the last chance, since the new list leaves out the row number.
	b.reset("(" + b.sql(list, groupBy) + ")")
}

// inScope returns the leading operators that can still see the current columns and aliases.
func inScope(operators []tokens) []tokens {
	last := slices.IndexFunc(operators, func(o tokens) bool { return o.at(0).is("SELECT", "AGGREGATE", "AS", "SERIALIZE") })
	if last < 0 {
		return operators
	}
	return operators[:last+1]
}

// structForAlias returns a struct expression with each column that the operators refer to as
// alias.column. It returns "" if they do not use the alias.
func structForAlias(alias string, operators []tokens) string {
	var fields []string
	usesStar := false
	for _, operator := range inScope(operators) {
		operator.walk(func(ts tokens, i int) {
			isAlias := ts[i].isName() && strings.EqualFold(ts[i].text, alias) && !ts.isQualified(i)
			if !isAlias || !ts.at(i+1).is(".") {
				return
			}
			usesStar = usesStar || ts.at(i+2).is("*")
			column := QuoteName(ts.at(i + 2).text)
			field := column + " := " + QuoteName(alias) + "." + column
			if !slices.ContainsFunc(fields, func(other string) bool { return strings.EqualFold(other, field) }) {
				fields = append(fields, field)
			}
		})
	}
	switch {
	case usesStar:
		return QuoteName(alias) // As an expression, a table's alias is a struct of all its columns.
	case len(fields) == 0:
		return ""
	}
	return "struct_pack(" + strings.Join(fields, ", ") + ")"
}

// star returns a select list of all columns except the hidden ones.
func (b *selectBuilder) star() string {
	if len(b.hiddenColumns) == 0 {
		return "*"
	}
	return "* EXCLUDE (" + strings.Join(b.hiddenColumns, ", ") + ")"
}

// selectList rewrites the list of a SELECT or an EXTEND, and excludes the hidden columns from each *.
func (b *selectBuilder) selectList(list tokens) string {
	b.nestIfOrderedOrLimited()
	b.nestIfWhereUsesAlias(list)
	if len(b.hiddenColumns) == 0 {
		return b.rewrite(list)
	}
	if list.mentions("COLUMNS") {
		b.fail("COLUMNS cannot be used while a table's alias is needed after an operator such as EXTEND; SELECT the columns first")
	}
	distinct := ""
	if len(list) > 2 && list.consume("DISTINCT", "ON") {
		distinct, list = "DISTINCT ON "+b.rewriteToken(list[0])+" ", list[1:]
	} else if list.consume("DISTINCT") {
		distinct = "DISTINCT "
	}
	return distinct + b.rewriteList(list, func(item tokens) string {
		if !item.consume("*") {
			return b.rewrite(item)
		}
		if len(item) > 1 && item.consume("EXCLUDE") {
			excluded := item[:1]
			if item[0].isParens() {
				excluded = item[0].inner
			}
			return strings.TrimSuffix(b.star(), ")") + ", " + b.rewrite(excluded) + ") " + b.rewrite(item[1:])
		}
		return b.star() + " " + b.rewrite(item)
	})
}
