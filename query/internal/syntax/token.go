package syntax

import (
	"slices"
	"strings"
)

type tokenKind uint8

const (
	wordToken       tokenKind = iota + 1 // a keyword, an unquoted name or digits
	quotedNameToken                      // a name in double quotes or backticks
	stringToken                          // a string, which may contain {{ parameters }}
	rawStringToken                       // a string in which nothing is expanded
	parameterToken                       // @name, $name or {{ name }}
	symbolToken                          // one punctuation character, or |>
	groupToken                           // a pair of brackets with its contents
	sqlToken                             // SQL that needs no rewriting, and is copied as it is
)

// A token is a piece of a program. The zero token stands for a position outside the program.
type token struct {
	kind        tokenKind
	text        string // without quotes; for a group, its opening bracket
	spaceBefore bool   // white space or a comment comes before the token
	inner       tokens // the contents of a group
	offset      int    // where the lexer found it
}

// is reports whether t is one of some keywords or symbols, in any letter case.
func (t token) is(words ...string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, t.text) })
}

// isName reports whether t can be a name. That includes keywords.
func (t token) isName() bool {
	if t.kind == wordToken {
		return t.text[0] < '0' || t.text[0] > '9'
	}
	return t.kind == quotedNameToken
}

func (t token) isParens() bool { return t.isGroup("(") }

// isGroup reports whether t is a group with the given opening bracket.
func (t token) isGroup(bracket string) bool { return t.kind == groupToken && t.text == bracket }

// isNumber reports whether t is a word that starts with a digit.
func (t token) isNumber() bool { return t.kind == wordToken && !t.isName() }

func (t token) isString() bool { return t.kind == stringToken || t.kind == rawStringToken }

// tokens is a sequence of tokens at one level of brackets.
type tokens []token

// at returns ts[i], or the zero token if i is out of range.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

// isKeyword reports whether ts[i] is one of some keywords or symbols. A word after AS or
// after a dot is a name, and so does not count.
func (ts tokens) isKeyword(i int, words ...string) bool {
	if !ts.at(i).is(words...) {
		return false
	}
	if ts[i].kind == symbolToken {
		return true
	}
	return !ts.at(i-1).is("AS") && !ts.isQualified(i)
}

// isQualified reports whether ts[i] follows a dot, other than the point of a number such as "1.".
func (ts tokens) isQualified(i int) bool {
	return ts.at(i-1).is(".") && (ts.at(i-2).kind != wordToken || ts.at(i-2).isName())
}

// index returns the position of the first of some keywords outside brackets, or -1.
func (ts tokens) index(words ...string) int {
	for i := range ts {
		if ts.isKeyword(i, words...) {
			return i
		}
	}
	return -1
}

// cut splits ts at the first use of a keyword outside brackets. The FROM of IS DISTINCT FROM does not count.
func (ts tokens) cut(keyword string) (before, after tokens, found bool) {
	for i := range ts {
		isComparison := ts.at(i-1).is("DISTINCT") && ts.at(i-2).is("IS", "NOT")
		if ts.isKeyword(i, keyword) && !isComparison {
			return ts[:i], ts[i+1:], true
		}
	}
	return ts, nil, false
}

// consume removes a sequence of keywords from the start of ts, and reports whether it was there.
func (ts *tokens) consume(words ...string) bool {
	for i, w := range words {
		if !ts.at(i).is(w) {
			return false
		}
	}
	*ts = (*ts)[len(words):]
	return true
}

// split cuts ts at each separator outside brackets, and returns nil if ts is empty. A trailing
// comma is ignored, whereas any other trailing separator is followed by an empty part.
func (ts tokens) split(separator string) (parts []tokens) {
	for len(ts) > 0 {
		i := ts.index(separator)
		if i < 0 {
			return append(parts, ts)
		}
		parts = append(parts, ts[:i])
		ts = ts[i+1:]
		if len(ts) == 0 && separator != "," {
			return append(parts, nil)
		}
	}
	return parts
}

// cutDottedName reads a.b.c from the start of ts, and returns its parts and what follows.
func (ts tokens) cutDottedName() (names []string, rest tokens) {
	for ts.at(0).isName() {
		names, ts = append(names, ts[0].text), ts[1:]
		if !ts.at(1).isName() || !ts.consume(".") {
			break
		}
	}
	return names, ts
}

// cutAlias splits "expression AS name". Without an alias, it returns ts and "".
func (ts tokens) cutAlias() (expression tokens, alias string) {
	if n := len(ts); n > 2 && ts[n-2].is("AS") && ts[n-1].isName() {
		return ts[:n-2], ts[n-1].text
	}
	return ts, ""
}

// walk visits every token, including those in brackets.
func (ts tokens) walk(visit func(ts tokens, i int)) {
	for i, t := range ts {
		visit(ts, i)
		t.inner.walk(visit)
	}
}

// isQuery reports whether t is a query in parentheses.
func (t token) isQuery() bool { return t.isParens() && t.inner.at(0).is(queryKeywords...) }

// walkScope is like walk, but does not enter subqueries.
func (ts tokens) walkScope(visit func(ts tokens, i int)) {
	for i, t := range ts {
		visit(ts, i)
		if !t.isQuery() {
			t.inner.walkScope(visit)
		}
	}
}

// bareNames returns, in lower case, the words of an expression that may be unqualified column names.
func (ts tokens) bareNames() (names []string) {
	ts.walkScope(func(ts tokens, i int) {
		if ts[i].isName() && !ts.isQualified(i) && !ts.at(i-1).is("AS") && !ts.at(i+1).isParens() {
			names = append(names, strings.ToLower(ts[i].text))
		}
	})
	return names
}

// hasWindow reports whether an expression calls a window function.
func (ts tokens) hasWindow() (found bool) {
	ts.walkScope(func(ts tokens, i int) { found = found || ts[i].is("OVER") && ts.at(i-1).isParens() })
	return found
}

// mentions reports whether a keyword or a name occurs anywhere.
func (ts tokens) mentions(w string) (found bool) {
	ts.walk(func(ts tokens, i int) { found = found || ts[i].isName() && strings.EqualFold(ts[i].text, w) })
	return found
}

// QuoteName quotes an identifier for DuckDB.
func QuoteName(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }

// QuoteString returns a SQL string literal.
func QuoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
