package connector

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// maxFilterDepth bounds the parentheses and NOTs around any one term.
const maxFilterDepth = 200

// ParseFilter parses the condition of an SQL WHERE clause, such as
//
//	status = 'open' AND (id IN (1, 2) OR "Signed Up" >= DATE '2024-03-01')
//
// Each term tests one column against constants. An error matches [ErrInvalid], and gives the
// position of the problem in characters, counted from 1.
func ParseFilter(text string) (Filter, error) {
	p := filterParser{filterLexer: filterLexer{source: text}}
	p.next()
	f := p.parseOr()
	if p.token.kind != tokenEnd {
		p.failExpected("AND, OR or the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return f, nil
}

// A filterParser is a recursive descent parser for this grammar:
//
//	or   = and {OR and}
//	and  = not {AND not}
//	not  = NOT not | "(" or ")" | term
//	term = TRUE | FALSE | literal operator column | column [test]
//	test = operator literal
//	     | IS [NOT] (NULL | TRUE | FALSE)
//	     | [NOT] IN "(" [literal {"," literal}] ")"
//	     | [NOT] BETWEEN literal AND literal
//	     | [NOT] (LIKE | ILIKE) string [ESCAPE string]
//
// Its methods return no errors. The lexer records the first one, and the results are then ignored.
type filterParser struct {
	filterLexer
	depth int
}

func (p *filterParser) parseOr() Filter  { return Or(p.parseSeparated("OR", p.parseAnd)...) }
func (p *filterParser) parseAnd() Filter { return And(p.parseSeparated("AND", p.parseNot)...) }

func (p *filterParser) parseSeparated(separator string, parse func() Filter) []Filter {
	terms := []Filter{parse()}
	for p.accept(separator) {
		terms = append(terms, parse())
	}
	return terms
}

func (p *filterParser) parseNot() Filter {
	if p.depth > maxFilterDepth {
		p.fail(p.token, "nested more than %d deep", maxFilterDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.accept("NOT"):
		return Not(p.parseNot())
	case p.accept("("):
		f := p.parseOr()
		p.expect(")")
		return f
	}
	if value, ok := p.acceptLiteral(); ok {
		return p.parseAfterLiteral(value)
	}
	return p.parseTest(p.parseColumn())
}

// parseAfterLiteral parses the rest of a term that starts with a literal, such as 5 < x.
func (p *filterParser) parseAfterLiteral(value Literal) Filter {
	if op, ok := p.acceptOperator(); ok {
		return Comparison{p.parseColumn(), op.mirrored(), value}
	}
	switch value {
	case LiteralOf(true):
		return And()
	case LiteralOf(false):
		return Or()
	}
	p.failExpected("a comparison")
	return nil
}

// parseTest parses what follows a column. A column by itself is tested for being true.
func (p *filterParser) parseTest(column string) Filter {
	if op, ok := p.acceptOperator(); ok {
		return Comparison{column, op, p.parseLiteral()}
	}
	hasIs := p.accept("IS")
	negated := p.accept("NOT")
	var f Filter
	switch {
	case hasIs:
		f = p.parseAfterIs(column)
	case p.accept("IN"):
		f = Membership{column, p.parseList()}
	case p.accept("BETWEEN"):
		low := p.parseLiteral()
		p.expect("AND")
		f = Between(column, low, p.parseLiteral())
	case p.accept("LIKE"):
		f = p.parsePattern(Match{Column: column})
	case p.accept("ILIKE"):
		f = p.parsePattern(Match{Column: column, IgnoreCase: true})
	case negated:
		p.failExpected("IN, BETWEEN or LIKE")
	default:
		f = Eq(column, true)
	}
	if negated {
		return Not(f)
	}
	return f
}

func (p *filterParser) parseAfterIs(column string) Filter {
	// Unlike a comparison, IS TRUE and IS FALSE are false for NULL, so that their negations are true.
	switch {
	case p.accept("TRUE"):
		return And(IsNotNull(column), Eq(column, true))
	case p.accept("FALSE"):
		return And(IsNotNull(column), Eq(column, false))
	}
	p.expect("NULL")
	return IsNull(column)
}

func (p *filterParser) parseList() []Literal {
	p.expect("(")
	if p.accept(")") {
		return nil
	}
	values := []Literal{p.parseLiteral()}
	for p.accept(",") {
		values = append(values, p.parseLiteral())
	}
	p.expect(")")
	return values
}

// parsePattern completes m with the pattern and the optional ESCAPE clause that follow LIKE.
func (p *filterParser) parsePattern(m Match) Filter {
	m.Pattern = p.parseString().text
	if p.accept("ESCAPE") {
		escape := p.parseString()
		m.Escape, _ = utf8.DecodeRuneInString(escape.text)
		if string(m.Escape) != escape.text {
			p.fail(escape, "ESCAPE takes one character")
		}
	}
	return m
}

func (p *filterParser) acceptOperator() (Op, bool) {
	switch {
	case p.accept("!="):
		return OpNe, true
	case p.accept("=="):
		return OpEq, true
	}
	for op, name := range opNames {
		if p.accept(name) {
			return op, true
		}
	}
	return 0, false
}

func (p *filterParser) parseColumn() string {
	isBareName := p.token.kind == tokenWord && !reservedWords[strings.ToUpper(p.token.text)]
	if !isBareName && p.token.kind != tokenQuotedName {
		p.failExpected("a column")
	}
	return p.next().text
}

func (p *filterParser) parseString() token {
	if p.token.kind != tokenString {
		p.failExpected("text in single quotes")
	}
	return p.next()
}

func (p *filterParser) parseLiteral() Literal {
	value, ok := p.acceptLiteral()
	if !ok {
		p.failExpected("a value, such as 42 or 'text' in single quotes")
	}
	return value
}

// acceptLiteral parses a literal if one comes next. Otherwise it consumes nothing.
func (p *filterParser) acceptLiteral() (Literal, bool) {
	switch {
	case p.token.kind == tokenString:
		return Literal{KindString, p.next().text}, true
	case p.token.kind == tokenNumber:
		return Literal{KindDecimal, p.next().text}, true
	case p.accept("NULL"):
		return Literal{}, true
	case p.accept("TRUE"):
		return LiteralOf(true), true
	case p.accept("FALSE"):
		return LiteralOf(false), true
	}
	return p.acceptTypedLiteral()
}

// literalPrefixes are the words that give a type to the string after them.
var literalPrefixes = map[string]Kind{
	"DATE": KindDate, "TIME": KindTime, "TIMESTAMP": KindTimestamp, "TIMESTAMPTZ": KindTimestamp,
	"DATETIME": KindTimestamp, "DECIMAL": KindDecimal, "FLOAT64": KindFloat64, "DOUBLE": KindFloat64, "X": KindBytes,
}

// acceptTypedLiteral is acceptLiteral for forms such as DATE '2024-03-01' and X'FF'.
func (p *filterParser) acceptTypedLiteral() (Literal, bool) {
	kind, isPrefix := literalPrefixes[strings.ToUpper(p.token.text)]
	if !isPrefix || p.token.kind != tokenWord {
		return Literal{}, false
	}
	saved := p.filterLexer
	p.next()
	if p.token.kind != tokenString && p.err == nil {
		p.filterLexer = saved // The word is the name of a column, such as date.
		return Literal{}, false
	}
	quoted := p.next()
	if kind != KindBytes {
		return Literal{kind, quoted.text}, true
	}
	raw, err := hex.DecodeString(quoted.text)
	if err != nil {
		p.fail(quoted, "X'…' takes pairs of hexadecimal digits")
	}
	return LiteralOf(raw), true
}
