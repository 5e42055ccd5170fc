package syntax

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxDepth limits the nesting of brackets, and with it all recursion in this package.
const maxDepth = 200

const paramName = `([\pL_][\pL\pN_]*)`

var (
	templatePattern    = regexp.MustCompile(`\{\{\s*` + paramName + `\s*\}\}`)
	paramAtStart       = regexp.MustCompile(`^(?:[@$]` + paramName + `|` + templatePattern.String() + `)`)
	dollarQuoteAtStart = regexp.MustCompile(`^\$(?:` + paramName + `)?\$`)
	closingBracket     = map[string]string{"(": ")", "[": "]", "{": "}"}
)

// A lexer splits a program into tokens. It drops comments, and the rewriter later quotes strings
// and names anew. DuckDB therefore cannot disagree with the lexer about where a comment, a string
// or a name ends.
type lexer struct {
	text string
	pos  int // the offset of the next byte to read
}

func lex(text string) (tokens, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, invalid("a program must be UTF-8 text")
	}
	l := &lexer{text: text, pos: len(text) - len(strings.TrimPrefix(text, "\ufeff"))}
	return l.readUntil("", 0, 0)
}

func (l *lexer) errorAt(at int, problem string) error {
	return atLine(1+strings.Count(l.text[:at], "\n"), invalid("%s", problem))
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

// readUntil reads tokens up to closer, which closes the bracket at the offset openedAt.
// If closer is empty, it reads to the end of the program.
func (l *lexer) readUntil(closer string, openedAt, depth int) (all tokens, err error) {
	if depth > maxDepth {
		return nil, l.errorAt(openedAt, "brackets are nested too deeply")
	}
	for {
		before := l.pos
		if err := l.skipSpace(); err != nil {
			return nil, err
		}
		start := l.pos
		if start == len(l.text) {
			if closer != "" {
				return nil, l.errorAt(openedAt, "a bracket is never closed with "+closer)
			}
			return all, nil
		}
		t, ok := l.readToken()
		t.spaceBefore, t.offset = start > before, start
		switch {
		case !ok:
			return nil, l.errorAt(start, "a quote is never closed")
		case t.kind != symbolToken: // Only symbols need more work.
		case t.text == closer:
			return all, nil
		case strings.Contains(")]}", t.text):
			return nil, l.errorAt(start, t.text+" closes nothing")
		case t.text == ";" && depth > 0:
			return nil, l.errorAt(start, "a semicolon ends a statement, and so cannot stand inside brackets")
		case closingBracket[t.text] != "":
			t.kind = groupToken
			if t.inner, err = l.readUntil(closingBracket[t.text], start, depth+1); err != nil {
				return nil, err
			}
		}
		all = append(all, t)
	}
}

// skipSpace skips white space and comments.
func (l *lexer) skipSpace() error {
	for {
		rest := strings.TrimLeftFunc(l.text[l.pos:], unicode.IsSpace)
		l.pos = len(l.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			afterComment := strings.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
			l.pos = len(l.text) - len(afterComment)
		case strings.HasPrefix(rest, "/*"):
			if !l.skipComment() {
				return l.errorAt(len(l.text)-len(rest), "a comment is never closed")
			}
		default:
			return nil
		}
	}
}

// skipComment skips a block comment, which may contain others. It returns false if the comment is never closed.
func (l *lexer) skipComment() bool {
	for depth := 0; l.pos+1 < len(l.text); {
		switch l.text[l.pos : l.pos+2] {
		case "/*":
			depth++
			l.pos += 2
		case "*/":
			depth--
			l.pos += 2
			if depth == 0 {
				return true
			}
		default:
			l.pos++
		}
	}
	return false
}

// readToken reads one token. It returns false if a quote is never closed.
func (l *lexer) readToken() (token, bool) {
	rest := l.text[l.pos:]
	prefix := strings.ToLower(rest[:min(2, len(rest))]) // Two bytes tell the kinds of token apart.
	switch {
	case prefix[0] == '\'':
		return l.readQuoted(stringToken)
	case prefix[0] == '"', prefix[0] == '`':
		return l.readQuoted(quotedNameToken)
	case prefix == "r'", prefix == `r"`:
		return l.readRaw(len(prefix), prefix[1:])
	case prefix == "e'":
		return l.readEscaped()
	case prefix == "|>":
		l.pos += 2
		return token{kind: symbolToken, text: prefix}, true
	case strings.ContainsAny(prefix[:1], "@${"):
		if tag := dollarQuoteAtStart.FindString(rest); tag != "" {
			return l.readRaw(len(tag), tag)
		}
		if m := paramAtStart.FindStringSubmatch(rest); m != nil {
			l.pos += len(m[0])
			return token{kind: parameterToken, text: m[1] + m[2]}, true // Only one of the two groups has matched.
		}
	}
	size := len(rest) - len(strings.TrimLeftFunc(rest, isWordRune))
	if size == 0 {
		l.pos++
		return token{kind: symbolToken, text: rest[:1]}, true
	}
	l.pos += size
	return token{kind: wordToken, text: rest[:size]}, true
}

func isWordRune(r rune) bool {
	if r >= utf8.RuneSelf {
		return !unicode.IsSpace(r)
	}
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// readQuoted reads a string or a name, in which a doubled quote stands for one.
func (l *lexer) readQuoted(kind tokenKind) (token, bool) {
	quote := l.text[l.pos : l.pos+1]
	var parts []string
	for strings.HasPrefix(l.text[l.pos:], quote) {
		part, ok := l.readRaw(1, quote)
		if !ok {
			return token{}, false
		}
		parts = append(parts, part.text)
	}
	return token{kind: kind, text: strings.Join(parts, quote)}, true
}

// readRaw skips an opening quote of skip bytes, and reads a raw string up to end.
func (l *lexer) readRaw(skip int, end string) (token, bool) {
	value, _, ok := strings.Cut(l.text[l.pos+skip:], end)
	l.pos += skip + len(value) + len(end)
	return token{kind: rawStringToken, text: value}, ok
}

// readEscaped reads E'…' as a token that is copied to DuckDB unchanged, so that DuckDB decodes
// the backslash escapes.
func (l *lexer) readEscaped() (token, bool) {
	for i := l.pos + 2; i < len(l.text); i++ {
		if l.text[i] == '\\' || strings.HasPrefix(l.text[i:], "''") {
			i++
		} else if l.text[i] == '\'' {
			// The space keeps the E from joining the token before it.
			t := token{kind: sqlToken, text: " " + l.text[l.pos:i+1]}
			l.pos = i + 1
			return t, true
		}
	}
	return token{}, false
}
