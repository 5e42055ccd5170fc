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

	// reserved words name a column only in quotes.
	reserved = map[string]bool{
		"AND": true, "OR": true, "NOT": true, "IN": true, "IS": true, "NULL": true,
		"TRUE": true, "FALSE": true, "LIKE": true, "ILIKE": true, "BETWEEN": true,
	}
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenName // a quoted identifier
	tokenString
	tokenNumber
	tokenSymbol
)

type token struct {
	kind  tokenKind
	text  string // without quotes
	start int
}

// A filterScanner cuts a filter into tokens. After its first error it yields
// only the end, so that the parser unwinds without checking at each step.
type filterScanner struct {
	source string
	end    int // of the current token
	token  token
	err    error
}

// next returns the current token and moves past it.
func (s *filterScanner) next() token {
	current := s.token
	if s.err != nil {
		return current
	}
	rest := strings.TrimLeftFunc(s.source[s.end:], unicode.IsSpace)
	s.token = token{start: len(s.source) - len(rest)}
	s.end = s.token.start
	switch {
	case rest == "":
	case rest[0] == '\'':
		s.quoted(tokenString, rest)
	case rest[0] == '"' || rest[0] == '`':
		s.quoted(tokenName, rest)
	case s.plain(tokenSymbol, symbolToken, rest), s.plain(tokenNumber, numberToken, rest), s.plain(tokenWord, wordToken, rest):
	case (rest[0] == '.' || rest[0] == '[' || strings.HasPrefix(rest, "->")) && (current.kind == tokenWord || current.kind == tokenName):
		s.fail(s.token, "unexpected %.1q: a filter takes only top-level columns, and a name that has such a character goes in double quotes; "+
			"to test a nested field, use a query, and to delete by one, take the keys from it, as in "+
			"FROM local.t |> WHERE o.email = '…' |> EFFECT DELETE local.t ID id, or save its keys for delete --keys", rest)
	default:
		s.fail(s.token, "unexpected %.1q", rest)
	}
	return current
}

func (s *filterScanner) plain(kind tokenKind, syntax *regexp.Regexp, rest string) bool {
	text := syntax.FindString(rest)
	if text != "" {
		s.token.kind, s.token.text = kind, text
		s.end += len(text)
	}
	return text != ""
}

// quoted reads up to the closing quote. A doubled quote stands for itself.
func (s *filterScanner) quoted(kind tokenKind, rest string) {
	mark := rest[:1]
	for i := 1; i < len(rest); i++ {
		if rest[i] != rest[0] {
			continue
		}
		if i++; !strings.HasPrefix(rest[i:], mark) {
			s.token.kind, s.token.text = kind, strings.ReplaceAll(rest[1:i-1], mark+mark, mark)
			s.end += i
			return
		}
	}
	s.fail(s.token, "this quote is never closed")
}

// accept moves past the current token if it is this keyword or symbol.
func (s *filterScanner) accept(text string) bool {
	ok := (s.token.kind == tokenWord || s.token.kind == tokenSymbol) && strings.ToUpper(s.token.text) == text
	if ok {
		s.next()
	}
	return ok
}

func (s *filterScanner) expect(text string) {
	if !s.accept(text) {
		s.expected(text)
	}
}

func (s *filterScanner) expected(what string) {
	if s.token.kind == tokenEnd {
		s.fail(s.token, "expected %s, found the end", what)
	} else {
		s.fail(s.token, "expected %s, found %.40q", what, s.source[s.token.start:s.end])
	}
}

func (s *filterScanner) fail(at token, format string, args ...any) {
	if s.err == nil {
		position := utf8.RuneCountInString(s.source[:at.start]) + 1
		s.err = Errorf(ErrInvalid, "filter: position %d: %s", position, fmt.Sprintf(format, args...))
	}
	s.token = token{}
}
