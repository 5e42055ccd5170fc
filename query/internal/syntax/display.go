package syntax

import (
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
)

// maxDisplayBytes limits the text of a clause in a plan. A parameter may be a list of any length.
const maxDisplayBytes = 4000

// display returns a clause for people to read: on one line, without comments, and with the value of each parameter.
func (p *parameters) display(ts tokens) string {
	text := strings.TrimSpace(p.withValues(ts).String())
	if len(text) <= maxDisplayBytes {
		return text
	}
	end := maxDisplayBytes
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// withValues returns ts with a literal in place of each parameter.
func (p *parameters) withValues(ts tokens) tokens {
	filled := make(tokens, len(ts))
	for i, t := range ts {
		switch t.kind {
		case parameterToken:
			t.kind, t.text = sqlToken, p.literal(t.text, p.value(t.text))
		case stringToken:
			t.text = p.expand(t.text, unescaped)
		case groupToken:
			t.inner = p.withValues(t.inner)
		}
		filled[i] = t
	}
	return filled
}

// literal returns the [plainValue] of a parameter as a person would write it in SQL.
func (p *parameters) literal(name string, value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case []any:
		items := make([]string, min(len(value), maxDisplayBytes))
		for i := range items {
			items[i] = p.literal(name, value[i])
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	text, _ := p.formatScalar(name, value)
	switch value.(type) {
	case connector.Number:
		return text
	case []byte:
		return "from_hex(" + QuoteString(text) + ")"
	case time.Time, time.Duration:
		return QuoteString(text)
	}
	if reflect.ValueOf(value).Kind() == reflect.String {
		return QuoteString(text)
	}
	return text
}
