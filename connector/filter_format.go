package connector

import (
	"fmt"
	"strings"
)

var opNames = map[Op]string{OpLt: "<", OpLe: "<=", OpEq: "=", OpNe: "<>", OpGe: ">=", OpGt: ">"}

// String returns the operator as SQL writes it.
func (op Op) String() string {
	if name, ok := opNames[op]; ok {
		return name
	}
	return fmt.Sprintf("Op(%d)", uint8(op))
}

// String returns the literal as [ParseFilter] reads it.
func (l Literal) String() string {
	switch {
	case l.Kind == 0:
		return "NULL"
	case l.Kind == KindString:
		return quote(l.Text, `'`)
	case l.Kind == KindBytes:
		return fmt.Sprintf("X'%X'", l.Text)
	case l.Kind == KindBool && (l.Text == "true" || l.Text == "false"):
		return strings.ToUpper(l.Text)
	case l.Kind == KindDecimal && l.Text != "" && numberToken.FindString(l.Text) == l.Text:
		return l.Text
	}
	return strings.ToUpper(kindNames[min(l.Kind, KindContentRef)]) + " " + quote(l.Text, `'`)
}

func (c Comparison) String() string {
	return formatColumn(c.Column) + " " + c.Op.String() + " " + c.Value.String()
}

func (m Membership) String() string  { return m.format("") }
func (n NullTest) String() string    { return n.format("") }
func (m Match) String() string       { return m.format("") }
func (c Conjunction) String() string { return formatTerms(c, " AND ", "TRUE") }
func (d Disjunction) String() string { return formatTerms(d, " OR ", "FALSE") }

func (n Negation) String() string {
	// These have their own negated forms: NOT IN, IS NOT NULL and NOT LIKE.
	if f, ok := n.Operand.(interface{ format(not string) string }); ok {
		return f.format("NOT ")
	}
	return "NOT " + formatOperand(n.Operand)
}

func (m Membership) format(not string) string {
	values := make([]string, len(m.Values))
	for i, v := range m.Values {
		values[i] = v.String()
	}
	return formatColumn(m.Column) + " " + not + "IN (" + strings.Join(values, ", ") + ")"
}

func (n NullTest) format(not string) string { return formatColumn(n.Column) + " IS " + not + "NULL" }

func (m Match) format(not string) string {
	text := formatColumn(m.Column) + " " + not
	if m.IgnoreCase {
		text += "I"
	}
	text += "LIKE " + quote(m.Pattern, `'`)
	if m.Escape != 0 {
		text += " ESCAPE " + quote(string(m.Escape), `'`)
	}
	return text
}

func formatTerms(terms []Filter, separator, empty string) string {
	if len(terms) == 0 {
		return empty
	}
	texts := make([]string, len(terms))
	for i, term := range terms {
		texts[i] = formatOperand(term)
	}
	return strings.Join(texts, separator)
}

// formatOperand formats f as the operand of AND, OR or NOT, with parentheses if it needs them.
func formatOperand(f Filter) string {
	var terms []Filter
	switch f := f.(type) {
	case nil:
		return "TRUE"
	case Conjunction:
		terms = f
	case Disjunction:
		terms = f
	}
	if len(terms) > 1 {
		return "(" + f.String() + ")"
	}
	return f.String()
}

func formatColumn(name string) string {
	if name != "" && wordToken.FindString(name) == name && !reservedWords[strings.ToUpper(name)] {
		return name
	}
	return quote(name, `"`)
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }
