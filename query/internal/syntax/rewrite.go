package syntax

import (
	"slices"
	"strings"
)

var (
	// clauseKeywords start the clauses that can follow a FROM clause.
	clauseKeywords = strings.Fields("SELECT WHERE GROUP HAVING WINDOW QUALIFY ORDER LIMIT OFFSET FETCH UNION EXCEPT INTERSECT")
	// joinKeywords start a join.
	joinKeywords = strings.Fields("JOIN INNER LEFT RIGHT FULL CROSS NATURAL ASOF POSITIONAL SEMI ANTI")
	// keywordsAfterTable can follow a table, and so are not taken for its alias.
	keywordsAfterTable = slices.Concat(clauseKeywords, joinKeywords, strings.Fields("ON USING PIVOT UNPIVOT TABLESAMPLE AT WITH INTO"))
)

// rewrite returns DuckDB's SQL for some tokens, with their tables and parameters replaced.
func (r *rewriter) rewrite(ts tokens) string {
	sql, _ := r.rewriteClause(ts, startsWithOther)
	return sql
}

// These are the values of rewriteClause's argument expectTable.
const (
	startsWithTable = true
	startsWithOther = false
)

// rewriteClause is like rewrite, and also returns the aliases of the tables in ts.
// If expectTable is set, ts is the part of a FROM clause after the keyword.
func (r *rewriter) rewriteClause(ts tokens, expectTable bool) (_ string, aliases []string) {
	var b strings.Builder
	inFrom := expectTable
	for i := 0; i < len(ts); i++ {
		t, previous, next := ts[i], ts.at(i-1), ts.at(i+1)
		// Put a space before a string. Without it, DuckDB could take an E just before the quote for the
		// start of an escape string, E'…'.
		// The prefixes of hexadecimal and binary strings must stay attached.
		isUnprefixedString := t.isString() && !previous.is("x", "b")
		if t.spaceBefore || isUnprefixedString {
			b.WriteByte(' ')
		}
		if expectTable && !t.is("LATERAL") {
			sql, alias, length := r.table(ts[i:])
			b.WriteString(sql)
			if alias != "" {
				aliases = append(aliases, alias)
			}
			i += length - 1
			expectTable = false
			continue
		}
		mayFollowWithClause := previous.isParens() && !inFrom
		startsQuery := i == 0 || mayFollowWithClause || ts.isKeyword(i-1, "UNION", "EXCEPT", "INTERSECT", "ALL")
		followsIsDistinct := previous.is("DISTINCT") && ts.at(i-2).is("IS", "NOT")
		switch {
		case ts.isKeyword(i, "FROM") && !followsIsDistinct, ts.isKeyword(i, "JOIN"), inFrom && t.is(","):
			inFrom, expectTable = true, true
		case ts.isKeyword(i, clauseKeywords...):
			inFrom = false
		case startsQuery && t.is("PIVOT", "UNPIVOT") && next.kind != symbolToken:
			expectTable = true
		case startsQuery && t.is("TABLE"): // FROM means the same, and allows an alias.
			t.text, expectTable = "FROM", true
		case i == 0 && t.is("DESCRIBE", "SUMMARIZE") && (next.isName() || next.isString()) && !next.is(queryKeywords...):
			t.text, expectTable = t.text+" FROM", true
		case t.is("CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME") && next.isParens() && len(next.inner) == 0:
			i++ // DuckDB takes these without parentheses.
		case t.is("DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ") && next.kind == stringToken && templatePattern.MatchString(next.text):
			// In DATE '{{ day }}' the string becomes a variable, which needs a cast.
			t = token{kind: sqlToken, text: "CAST(" + r.rewriteToken(next) + " AS " + t.text + ")"}
			i++
		case t.kind == parameterToken && previous.is("IN"):
			t = token{kind: sqlToken, text: r.params.bindAfterIn(t.text, r.params.value(t.text))}
		case t.is("EXTRACT", "SUBSTRING", "TRIM", "OVERLAY") && next.isParens():
			t = token{kind: sqlToken, text: t.text + "(" + r.rewriteKeywordArguments(next.inner) + ")"}
			i++
		}
		b.WriteString(r.rewriteToken(t))
	}
	return b.String(), aliases
}

// rewriteKeywordArguments rewrites arguments such as those of EXTRACT(year FROM day), in
// which FROM is not followed by a table.
func (r *rewriter) rewriteKeywordArguments(ts tokens) string {
	var parts []string
	for _, part := range ts.split("FROM") {
		parts = append(parts, r.rewrite(part))
	}
	return strings.Join(parts, " FROM ")
}

// rewriteToken rewrites one token, which may be a whole group in brackets.
func (r *rewriter) rewriteToken(t token) string {
	switch {
	case t.kind == quotedNameToken:
		return QuoteName(t.text)
	case t.kind == parameterToken:
		return r.params.bind(t.text, r.params.value(t.text))
	case t.kind == stringToken && templatePattern.MatchString(t.text):
		// Fill in each {{ parameter }}, and pass the result in a variable whose name starts with "text".
		// It does not become part of the SQL, so the values need no escaping.
		return r.params.bind("text", r.params.expand(t.text, unescaped))
	case t.isString():
		return QuoteString(t.text)
	case t.isParens():
		return "(" + r.query(t.inner) + ")"
	case t.kind == groupToken:
		return t.text + r.rewrite(t.inner) + closingBracket[t.text]
	}
	return t.text
}

// table rewrites the table at the start of ts, and returns its alias and its length in tokens.
// An alias that follows the table is left for the caller to copy. If there is none, the table's
// own name is added as its alias. The SQL calls the table by a generated name (see [SourceName]), so
// without that alias a column such as orders.id would no longer be found.
func (r *rewriter) table(ts tokens) (sql, alias string, length int) {
	if ts[0].isName() && ts.at(1).is(":") && len(ts) > 2 { // alias: table
		sql, _, rest := r.tableWithoutAlias(ts[2:])
		return sql + " AS " + QuoteName(ts[0].text), ts[0].text, len(ts) - len(rest)
	}
	sql, alias, rest := r.tableWithoutAlias(ts)
	length = len(ts) - len(rest)
	switch next := rest.at(0); {
	case next.is("AS"):
		return sql, rest.at(1).text, length
	case next.isName() && !next.is(keywordsAfterTable...):
		return sql, next.text, length
	case alias != "":
		sql += " AS " + QuoteName(alias) + " "
	}
	return sql, alias, length
}

// tableWithoutAlias rewrites the table at the start of ts, and returns its default alias, if any.
func (r *rewriter) tableWithoutAlias(ts tokens) (sql, alias string, rest tokens) {
	first := ts[0]
	names, rest := ts.cutDottedName()
	switch {
	case first.isParens() && !first.isQuery() && first.inner.index("|>") < 0 && first.inner.index(clauseKeywords...) < 0:
		// Parentheses hold a join, as in (a JOIN b), unless they hold a subquery. A subquery starts like a
		// query, or has the pipe operator |>, or has a clause such as WHERE.
		joined, _ := r.rewriteClause(first.inner, startsWithTable)
		return "(" + joined + ")", "", ts[1:]
	case first.isString(), first.kind == parameterToken: // 'a.csv'
		path := r.params.path(ts[:1])
		return r.addSource(Source{Path: path}), fileStem(path), ts[1:]
	case len(names) == 0, first.is("VALUES"):
		return r.rewriteToken(first), "", ts[1:]
	case rest.at(0).isParens():
		return r.tableFunction(strings.Join(names, "."), rest[0]), "", rest[1:]
	case len(names) > 1: // connection.table
		return r.addSource(Source{Connection: names[0], Name: strings.Join(names[1:], ".")}), names[len(names)-1], rest
	case r.ctes[strings.ToLower(first.text)]:
		return QuoteName(first.text), first.text, rest
	case strings.ContainsAny(first.text, "./"): // "a.csv"
		return r.addSource(Source{Path: first.text}), fileStem(first.text), rest
	}
	return r.addSource(Source{Name: first.text}), first.text, rest
}

// fileStem returns the name of a file without its folder and extensions.
func fileStem(path string) string {
	stem, _, _ := strings.Cut(path[strings.LastIndexByte(path, '/')+1:], ".")
	return stem
}
