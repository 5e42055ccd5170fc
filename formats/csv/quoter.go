package csv

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/internal/text/render"
)

// A quoter renders values as fields. It quotes or escapes those that would otherwise read back as
// something else, and fails if the dialect has no way to do so.
type quoter struct {
	syntax
	null []byte // the text of a NULL field

	specials  []byte    // the bytes that make a field need quotes
	isSpecial [256]bool // the same, as a table
	// checksAllTypes says that even a number or a date may need quotes, as when the separator is a point.
	checksAllTypes bool
}

func newQuoter(s syntax) *quoter {
	q := &quoter{syntax: s, specials: []byte{s.separator, s.quote, '\r', '\n'}}
	if s.escape != s.quote && (s.quote != 0 || s.unquotedEscapes) {
		// Quoting the escape character makes the value read back under either setting of unquoted_escapes.
		q.specials = append(q.specials, s.escape)
	}
	if s.fields == 1 && s.quote != 0 {
		// With one column, the header does not show the separator, so any of these could be taken for it.
		q.specials = append(q.specials, commonSeparators...)
	}
	for _, c := range q.specials {
		q.isSpecial[c] = true
	}

	hasCommonSeparator := strings.IndexByte(commonSeparators, s.separator) >= 0
	hasCommonQuote := s.quote == 0 || s.quote == '"' || s.quote == '\''
	q.checksAllTypes = s.quotedNulls || !hasCommonSeparator || !hasCommonQuote

	switch {
	case s.escapesOnly():
		q.null = []byte(s.nullWord())
	case s.quotedNulls && s.quote != 0:
		q.null = q.appendQuoted(nil, nil)
	}
	return q
}

// renderColumn renders the values of arr as the fields of new records.
func (q *quoter) renderColumn(arr arrow.Array) (render.Column, error) {
	unquoted, err := render.TextColumn(arr)
	if err != nil {
		return unquoted, err
	}
	custom, err := q.customRenderer(arr, unquoted.Cell)
	if custom == nil {
		return unquoted, err
	}
	return render.CustomColumn(arr, custom), nil
}

// renderCells renders the values of arr as replacements for single fields.
func (q *quoter) renderCells(arr arrow.Array) (render.Func, error) {
	c, err := q.renderColumn(arr)
	if err != nil || !q.escapesOnly() {
		return c.Cell, err
	}
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return append(dst, q.null...)
		}
		return c.Cell(dst, row)
	}, nil
}

// customRenderer returns nil if every value of arr can be written as unquoted renders it.
func (q *quoter) customRenderer(arr arrow.Array, unquoted render.Func) (render.Func, error) {
	if arr, ok := arr.(*array.String); ok {
		mayHaveSpecial := q.hasSpecial(arr.ValueBytes())
		if !mayHaveSpecial && !q.quotedNulls && q.nullValues == nil && !hasPaddedValue(arr) {
			return nil, nil
		}
		return q.protect(arr, render.Bytes(arr), mayHaveSpecial)
	}
	if arr.DataType().ID() == arrow.NULL { // It has no bitmap to say that its rows are NULL.
		return func(dst []byte, _ int) []byte { return append(dst, q.null...) }, nil
	}

	switch typ, _ := connector.TypeOf(arr.DataType()); typ.Kind() {
	case connector.KindString, connector.KindBytes, connector.KindJSON, connector.KindArray, connector.KindContentRef:
	default:
		if !q.checksAllTypes {
			return nil, nil
		}
	}
	var scratch []byte
	valueAt := func(row int) []byte {
		scratch = unquoted(scratch[:0], row)
		return scratch
	}
	return q.protect(arr, valueAt, true)
}

// protect returns a renderer that protects values in the way that the dialect allows.
// If mayHaveSpecial is false, no value has a special byte.
func (q *quoter) protect(arr arrow.Array, valueAt func(row int) []byte, mayHaveSpecial bool) (render.Func, error) {
	switch {
	case q.quotedNulls && q.quote != 0:
		return q.quoteAll(arr, valueAt)
	case q.escapesOnly():
		return q.escapeAll(arr, valueAt)
	case q.quote == 0:
		needsQuotes := func(value []byte) bool {
			return len(bytes.TrimSpace(value)) == 0 || q.hasSpecial(value) || raw.IsNullValue(q.nullValues, value)
		}
		if value, found := findValue(arr, valueAt, needsQuotes); found {
			return nil, fmt.Errorf("%.40q needs quotes, and the option quote is none", value)
		}
	}

	hasNulls := arr.NullN() > 0
	return func(dst []byte, row int) []byte {
		if hasNulls && arr.IsNull(row) {
			return append(dst, q.null...)
		}
		value := valueAt(row)
		if q.quote != 0 && (isPadded(value) || mayHaveSpecial && q.hasSpecial(value) || q.nullValues != nil && raw.IsNullValue(q.nullValues, value)) {
			return q.appendQuoted(dst, value)
		}
		return append(dst, value...)
	}, nil
}

// quoteAll renders the values for a file in which every field is quoted, so that quotes cannot
// keep a value from being read as NULL.
func (q *quoter) quoteAll(arr arrow.Array, valueAt func(row int) []byte) (render.Func, error) {
	if value, found := findValue(arr, valueAt, q.readsAsNull); found {
		return nil, fmt.Errorf("%q would read back as NULL, because the option quoted_nulls is set", value)
	}
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return append(dst, q.null...)
		}
		return q.appendQuoted(dst, valueAt(row))
	}, nil
}

// escapeAll renders the values for a dialect that has escapes in place of quotes.
func (q *quoter) escapeAll(arr arrow.Array, valueAt func(row int) []byte) (render.Func, error) {
	if q.nullValues != nil || q.quotedNulls {
		if value, found := findValue(arr, valueAt, q.readsAsNull); found {
			return nil, fmt.Errorf("%.40q would read back as NULL, and cannot be quoted because the option quote is none", value)
		}
	}
	return func(dst []byte, row int) []byte {
		if arr.IsNull(row) {
			return append(dst, q.null...)
		}
		return q.appendEscaped(dst, valueAt(row))
	}, nil
}

// readsAsNull reports whether a value is read as NULL where quotes cannot prevent that.
func (q *quoter) readsAsNull(value []byte) bool {
	return q.quotedNulls && len(value) == 0 || raw.IsNullValue(q.nullValues, value)
}

// findValue returns the first value of arr that matches, ignoring NULLs.
func findValue(arr arrow.Array, valueAt func(row int) []byte, matches func([]byte) bool) (value []byte, found bool) {
	for row := range arr.Len() {
		if arr.IsValid(row) {
			if value := valueAt(row); matches(value) {
				return value, true
			}
		}
	}
	return nil, false
}

// appendName appends the name of a column as a field of the header.
func (q *quoter) appendName(dst []byte, name string) ([]byte, error) {
	isTrimmed, hasSpecial := strings.TrimSpace(name) == name, q.hasSpecial([]byte(name))
	switch {
	case q.escapesOnly() && isTrimmed:
		return q.appendEscaped(dst, []byte(name)), nil
	case q.quote == 0 && (hasSpecial || !isTrimmed):
		return nil, connector.Errorf(connector.ErrInvalid, "the column name %q needs quotes, and the option quote is none", name)
	case q.quote != 0 && (q.quotedNulls || hasSpecial || !isPlainName(name)):
		return q.appendQuoted(dst, []byte(name)), nil
	}
	return append(dst, name...), nil
}

// isPlainName reports whether a name is written without quotes.
func isPlainName(name string) bool {
	isUnusual := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_ .-()", r)
	}
	return name != "" && strings.TrimSpace(name) == name && !strings.ContainsFunc(name, isUnusual)
}

func (q *quoter) hasSpecial(value []byte) bool {
	const longValue = 48 // Beyond this length, several vector searches beat one loop.
	if len(value) > longValue {
		for _, c := range q.specials {
			if bytes.IndexByte(value, c) >= 0 {
				return true
			}
		}
		return false
	}
	for _, c := range value {
		if q.isSpecial[c] {
			return true
		}
	}
	return false
}

func (q *quoter) appendQuoted(dst, value []byte) []byte {
	dst = append(dst, q.quote)
	for {
		i := bytes.IndexByte(value, q.quote)
		if q.escape != q.quote {
			i = bytes.IndexAny(value, string([]byte{q.quote, q.escape}))
		}
		if i < 0 {
			return append(append(dst, value...), q.quote)
		}
		dst = append(append(dst, value[:i]...), q.escape, value[i])
		value = value[i+1:]
	}
}

// appendEscaped uses only the sequences that both PostgreSQL and MySQL read.
func (q *quoter) appendEscaped(dst, value []byte) []byte {
	for _, c := range value {
		switch c {
		case '\t':
			dst = append(dst, q.escape, 't')
		case '\n':
			dst = append(dst, q.escape, 'n')
		case '\r':
			dst = append(dst, q.escape, 'r')
		case q.escape, q.separator:
			dst = append(dst, q.escape, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
