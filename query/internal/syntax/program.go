package syntax

import (
	"strings"
	"time"
)

// Parse rewrites the statements of a program, given the values of its parameters. It returns at
// least one. If there are several, or the program has a transaction, each of them has an effect.
func Parse(program string, params map[string]any) ([]*Statement, error) {
	ts, err := lex(program)
	if err != nil {
		return nil, err
	}
	texts, err := splitStatements(program, ts)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	var statements []*Statement
	for _, text := range texts {
		statement, err := parseStatement(text, params, now)
		if err != nil {
			return nil, text.Wrap(err)
		}
		statements = append(statements, statement)
	}
	return statements, nil
}

func parseStatement(text statementText, params map[string]any, now time.Time) (*Statement, error) {
	failure := &firstError{}
	r := newRewriter(text.tokens, params, failure)
	r.Position = text.Position
	target := &targetParser{firstError: failure, params: r.params}
	p := &statementParser{clauseReader: clauseReader{failure}, target: target, rewriter: r}
	sql := p.statement(text.tokens)
	statement := r.finish(sql, target.effect)
	if statement.Effect == nil && !text.IsAlone {
		p.fail("a query that returns rows must be the whole program; in a program of several statements, each must change something")
	}
	queries := statement.WithSubstatements()
	if !text.IsAlone || len(queries) > 1 {
		for _, query := range queries {
			query.Macros = append(query.Macros, clockMacros(r.names, now)...)
		}
	}
	return statement, p.err
}

// A statementText is a statement that has not been parsed yet.
type statementText struct {
	Position
	tokens tokens
}

// splitStatements cuts a program at its semicolons, and takes out each BEGIN and COMMIT.
func splitStatements(program string, ts tokens) (texts []statementText, _ error) {
	line, counted := 1, 0 // line is that of the offset counted
	var begin Position    // of the open transaction; zero if there is none
	hasTransaction := false
	for _, part := range ts.split(";") {
		if len(part) == 0 {
			continue
		}
		line, counted = line+strings.Count(program[counted:part[0].offset], "\n"), part[0].offset
		position := Position{Number: len(texts) + 1, Line: line, Transaction: begin.Number}
		isOpen := begin.Number != 0
		var failure firstError
		switch command := transactionCommand(part, &failure); {
		case command == noCommand:
			texts = append(texts, statementText{position, part})
		case command == beginCommand && isOpen:
			failure.fail("BEGIN cannot be nested; the transaction of line %d needs its COMMIT first", begin.Line)
		case command == beginCommand:
			begin, hasTransaction = position, true
		case !isOpen:
			failure.fail("COMMIT has no BEGIN before it")
		default:
			begin = Position{}
		}
		if failure.err != nil {
			return nil, atLine(line, failure.err)
		}
	}
	switch {
	case begin.Number != 0:
		return nil, atLine(begin.Line, invalid("BEGIN has no COMMIT after it"))
	case len(texts) == 0:
		return nil, invalid("a query is missing")
	}
	texts[0].IsAlone = len(texts) == 1 && !hasTransaction
	return texts, nil
}

// A command is a statement that starts or ends a transaction.
type command uint8

const (
	noCommand command = iota
	beginCommand
	commitCommand
)

// transactionCommand tells whether a statement starts or ends a transaction. It refuses the other
// statements that SQL has for transactions.
func transactionCommand(ts tokens, failure *firstError) (found command) {
	keyword := strings.ToUpper(ts[0].text)
	switch {
	case ts[0].is("ROLLBACK", "ABORT"):
		failure.refuse(keyword, "a program changes nothing until its plan is applied, so discard the plan instead")
		return noCommand
	case ts[0].is("SAVEPOINT", "RELEASE"):
		failure.refuse(keyword, "a transaction is applied as a whole or not at all")
		return noCommand
	case ts[0].is("BEGIN", "START"):
		found = beginCommand
	case ts[0].is("COMMIT", "END"):
		found = commitCommand
	default:
		return noCommand
	}
	rest := ts[1:]
	if rest.at(0).is("TRANSACTION", "WORK") {
		rest = rest[1:]
	}
	if len(rest) > 0 {
		failure.fail("%s takes no options, and needs a semicolon before %q", keyword, rest[0].text)
	}
	return found
}
