package connector

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	wordToken   = regexp.MustCompile(`^[\pL_][\pL\pM\pN_]*`)
	numberToken = regexp.MustCompile(`^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)
	symbolToken = regexp.MustCompile(`^(?:[<>!=]=|<>|[<>=(),])`)

	// reservedWords can name a column only in quotes.
	reservedWords = map[string]bool{
		"AND": true, "OR": true, "NOT": true, "IN": true, "IS": true, "NULL": true,
		"TRUE": true, "FALSE": true, "LIKE": true, "ILIKE": true, "BETWEEN": true,
	}
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenQuotedName
	tokenString
	tokenNumber
	tokenSymbol
)

type token struct {
	kind  tokenKind
	text  string // without quotes
	start int    // the byte offset in the source
}

// A filterLexer splits the text of a filter into tokens. After the first error its token is always
// tokenEnd, so that the parser finishes without having to check for an error at each step.
type filterLexer struct {
	source string
	token  token // the current one
	end    int   // the byte offset after it
	err    error
}

// next returns the current token and moves past it.
func (l *filterLexer) next() token {
	current := l.token
	if l.err != nil {
		return current
	}
	rest := strings.TrimLeftFunc(l.source[l.end:], unicode.IsSpace)
	l.token = token{start: len(l.source) - len(rest)}
	l.end = l.token.start
	afterName := current.kind == tokenWord || current.kind == tokenQuotedName
	switch {
	case rest == "":
	case rest[0] == '\'':
		l.lexQuoted(tokenString, rest)
	case rest[0] == '"' || rest[0] == '`':
		l.lexQuoted(tokenQuotedName, rest)
	case l.lexPattern(tokenSymbol, symbolToken, rest), l.lexPattern(tokenNumber, numberToken, rest), l.lexPattern(tokenWord, wordToken, rest):
		// One of them has set the token.
	case afterName && (rest[0] == '.' || rest[0] == '[' || strings.HasPrefix(rest, "->")):
		l.fail(l.token, "unexpected %.1q: a filter takes only top-level columns, and a name that has such a character goes in double quotes; "+
			"to test a nested field, use a query, and to delete by one, take the keys from it, as in "+
			"FROM local.t |> WHERE o.email = '…' |> EFFECT DELETE local.t ID id, or save its keys for delete --keys", rest)
	default:
		l.fail(l.token, "unexpected %.1q", rest)
	}
	return current
}

// lexPattern makes the start of rest the current token, if it matches syntax.
func (l *filterLexer) lexPattern(kind tokenKind, syntax *regexp.Regexp, rest string) bool {
	text := syntax.FindString(rest)
	if text != "" {
		l.token.kind, l.token.text = kind, text
		l.end += len(text)
	}
	return text != ""
}

// lexQuoted reads a token up to its closing quote. Two quotes in a row stand for one.
func (l *filterLexer) lexQuoted(kind tokenKind, rest string) {
	mark := rest[:1]
	for i := 1; i < len(rest); i++ {
		if rest[i] != rest[0] {
			continue
		}
		if strings.HasPrefix(rest[i+1:], mark) {
			i++
			continue
		}
		l.token.kind, l.token.text = kind, strings.ReplaceAll(rest[1:i], mark+mark, mark)
		l.end += i + 1
		return
	}
	l.fail(l.token, "this quote is never closed")
}

// accept moves past the current token if it is this keyword or symbol.
func (l *filterLexer) accept(text string) bool {
	ok := (l.token.kind == tokenWord || l.token.kind == tokenSymbol) && strings.ToUpper(l.token.text) == text
	if ok {
		l.next()
	}
	return ok
}

func (l *filterLexer) expect(text string) {
	if !l.accept(text) {
		l.failExpected(text)
	}
}

func (l *filterLexer) failExpected(what string) {
	if l.token.kind == tokenEnd {
		l.fail(l.token, "expected %s, found the end", what)
	} else {
		l.fail(l.token, "expected %s, found %.40q", what, l.source[l.token.start:l.end])
	}
}

// fail records an error at a token, unless there is one already.
func (l *filterLexer) fail(at token, format string, args ...any) {
	if l.err == nil {
		position := utf8.RuneCountInString(l.source[:at.start]) + 1
		l.err = Errorf(ErrInvalid, "filter: position %d: %s", position, fmt.Sprintf(format, args...))
	}
	l.token = token{}
}
