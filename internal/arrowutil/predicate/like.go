package predicate

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
)

// A like is a compiled LIKE pattern.
type like struct {
	pieces  []string       // the plain text around each %
	regexp  *regexp.Regexp // used in place of pieces if they cannot express the pattern
	prefix  string         // what every match begins with
	negated bool
}

func bindMatch(builder testBuilder, columnIndex int, f connector.Match, negated bool) (node, error) {
	order, ok := builder.(*ordering[string])
	if !ok || !order.text { // Bytes have keys that are strings too, but are not text.
		return nil, errors.New("LIKE needs a string")
	}
	l, err := compileLike(f)
	l.negated = negated
	return leaf[string]{order, l, columnIndex}, err
}

func compileLike(f connector.Match) (l like, err error) {
	if !utf8.ValidString(f.Pattern) {
		return l, errors.New("the pattern is not UTF-8")
	}
	var piece, expr strings.Builder
	plain, escaped := !f.IgnoreCase, false
	// endPiece is called at each wildcard, and at the end of the pattern.
	endPiece := func() {
		if plain && l.pieces == nil {
			l.prefix = piece.String()
		}
		l.pieces = append(l.pieces, piece.String())
		piece.Reset()
	}
	for _, r := range f.Pattern {
		switch {
		case !escaped && r == f.Escape && r != 0:
			escaped = true
		case !escaped && r == '%':
			endPiece()
			expr.WriteString(".*")
		case !escaped && r == '_':
			endPiece()
			expr.WriteString(".")
			plain = false
		default:
			piece.WriteRune(r)
			expr.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		}
	}
	endPiece()
	if escaped {
		return l, errors.New("the pattern ends in its escape character")
	}
	if f.IgnoreCase {
		l.regexp, err = regexp.Compile("(?si)^" + expr.String() + "$")
	} else if !plain {
		l.regexp, err = regexp.Compile("(?s)^" + expr.String() + "$")
	}
	return l, err
}

func (l like) apply(out []byte, texts []string) {
	for i, text := range texts {
		out[i] = bit(l.matches(text) != l.negated)
	}
}

func (l like) matches(text string) bool {
	if l.regexp != nil {
		return l.regexp.MatchString(text)
	}
	text, ok := strings.CutPrefix(text, l.pieces[0])
	last := len(l.pieces) - 1
	if !ok || last == 0 {
		return ok && text == ""
	}
	for _, piece := range l.pieces[1:last] { // The earliest match leaves the most text for the remaining pieces.
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, l.pieces[last])
}

// mayPass reports whether some string from low to high may match. Those are the least and the greatest value in
// a part of a file, or nil where unknown. It compares them only with the pattern's prefix.
func (l like) mayPass(low, high *string) bool {
	if l.negated {
		return true
	}
	allBelowPrefix := high != nil && *high < l.prefix
	allAbovePrefix := low != nil && *low > l.prefix && !strings.HasPrefix(*low, l.prefix)
	return !allBelowPrefix && !allAbovePrefix
}
