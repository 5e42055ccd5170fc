package syntax

import (
	"slices"
)

// A statementParser tells the kinds of statement apart, and hands each to its own parser.
type statementParser struct {
	clauseReader
	target   *targetParser
	rewriter *rewriter
}

// statement rewrites one statement. It records the effect, if any, and returns the query.
func (p *statementParser) statement(ts tokens) string {
	changes := &changeParser{clauseReader: p.clauseReader, target: p.target, rewriter: p.rewriter}
	definitions := &definitionParser{clauseReader: p.clauseReader, target: p.target}
	with, rest := ts.cutWith()
	if rest.at(0).is("INSERT", "UPDATE", "DELETE") && rest.index("RETURNING") >= 0 {
		p.refuse("RETURNING", "a statement gives a plan and no rows, so look at the plan's samples or its diff")
	}
	switch {
	case rest.consume("UPDATE"):
		return changes.update(with, rest)
	case rest.consume("DELETE", "FROM"):
		return changes.delete(with, rest)
	case ts.consume("TRUNCATE"):
		return changes.truncate(ts)
	case ts.consume("ALTER"):
		definitions.alterTable(ts)
		return ""
	case ts.consume("DROP"):
		definitions.dropTable(ts)
		return ""
	case ts.at(0).is("MERGE"):
		p.refuse("MERGE", "use INSERT … ON CONFLICT, or UPDATE, DELETE and INSERT between BEGIN and COMMIT")
	case ts.at(0).is("CREATE"):
		ts = definitions.createTable(ts)
		if !ts.consume("AS") {
			p.fail("CREATE TABLE takes its columns from a query: CREATE TABLE connection.name AS SELECT …")
		}
	case rest.consume("INSERT"):
		inserts := &insertParser{clauseReader: p.clauseReader, target: p.target, params: p.rewriter.params, position: p.rewriter.Position}
		ts = slices.Concat(with, inserts.insert(with, rest))
	}
	parts := ts.split("|>")
	if len(parts) == 0 {
		p.fail("a query is missing")
		return ""
	}
	p.rewriter.requireQuery(parts[0])
	last := parts[len(parts)-1]
	switch {
	case len(parts) == 1 || p.target.effect != nil: // There is no last operator, or the program has its effect already.
	case last.at(0).is("CREATE"):
		p.expectEnd(definitions.createTable(last))
		return p.rewriter.pipe(parts[:len(parts)-1], nil)
	case last.consume("EFFECT"):
		operator := &effectParser{clauseReader: p.clauseReader, target: p.target}
		return p.rewriter.pipe(parts[:len(parts)-1], operator.effect(last))
	}
	return p.rewriter.query(ts)
}
