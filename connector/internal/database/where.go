package database

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/predicate"
)

// MaxListBytes returns the most bytes that the values of an IN list may take, given [Dialect.MaxStatement]. A
// condition on an indexed column has its list twice, so a quarter leaves half of the statement for the rest.
func MaxListBytes(maxStatement int) int {
	const usual = 1 << 20
	if maxStatement == 0 {
		return usual
	}
	return min(usual, maxStatement/4)
}

// A translator turns a validated filter into SQL that is true, false and NULL for exactly the same rows. Its
// methods return "" for a filter that has no such SQL. The SQL refers to the table by the alias t, which the
// enclosing statement must give it.
type translator struct {
	ctx     context.Context
	session Session
	table   *Table
	err     error // the first error from the session
}

// pushdown returns the SQL condition to push down, which matches at least the rows of f, and whether it
// matches exactly those.
func (tr *translator) pushdown(f connector.Filter) (sql string, whole bool) {
	terms, ok := f.(connector.Conjunction)
	if !ok {
		terms = connector.Conjunction{f}
	}
	kept := slices.DeleteFunc(mapSlice(terms, tr.sql), func(term string) bool { return term == "" })
	return sqlAnd(kept), len(kept) == len(terms)
}

func (tr *translator) sql(f connector.Filter) string {
	switch f := f.(type) {
	case nil:
		return sqlAnd(nil)
	case connector.Conjunction:
		return tr.junction(f, " AND ", "1 = 1")
	case connector.Disjunction:
		return tr.junction(f, " OR ", "1 = 0")
	case connector.Negation:
		if operand := tr.sql(f.Operand); operand != "" {
			return "(NOT " + operand + ")"
		}
	case connector.NullTest:
		if c := tr.table.column(f.Column); !c.IsAllNull {
			return c.isNull("t")
		}
		return sqlAnd(nil)
	case connector.Comparison:
		return tr.comparison(tr.table.column(f.Column), f.Op, f.Value)
	case connector.Membership:
		return tr.membership(tr.table.column(f.Column), f.Values)
	case connector.Match:
		return tr.match(tr.table.column(f.Column), f)
	}
	return ""
}

// column returns the column with a name that is known to exist.
func (t *Table) column(name string) Column {
	return t.Columns[slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })]
}

func (tr *translator) junction(terms []connector.Filter, operator, identity string) string {
	parts := mapSlice(terms, tr.sql)
	if slices.Contains(parts, "") {
		return ""
	}
	return "(" + strings.Join(append(parts, identity), operator) + ")"
}

const unknown = "(1 = NULL)"

// constant returns SQL that has a fixed boolean value, except that it is NULL where the column is NULL.
func constant(c Column, truth bool) string {
	return fmt.Sprintf("(CASE WHEN NOT %s THEN %t END)", c.isNull("t"), truth)
}

func (tr *translator) comparison(c Column, op connector.Op, l connector.Literal) string {
	if op == connector.OpEq || l.Kind == 0 || c.IsAllNull { // A literal whose Kind is 0 is NULL.
		return tr.membership(c, []connector.Literal{l})
	}
	value, nearestIs := tr.literal(c, l)
	if value == "" {
		return ""
	}
	// If no value of the type equals l, compare with the nearest value instead. nearestIs is then OpLt or OpGt, as
	// that value is below or above l. An Op is a set of the bits <, = and >, and the new one has = exactly if
	// the nearest value itself passes. So for integers, x < 2.5 becomes x <= 2, and x >= 2.5 becomes x > 2.
	if nearestIs != connector.OpEq {
		if op &^= connector.OpEq; op&nearestIs != 0 {
			op |= connector.OpEq
		}
	}
	if op == connector.OpLt|connector.OpEq|connector.OpGt {
		return constant(c, true)
	}
	return fmt.Sprintf("(%s %s %s)", c.exact("t"), op, value)
}

func (tr *translator) membership(c Column, literals []connector.Literal) string {
	if len(literals) == 0 {
		return "(1 = 0)"
	} else if c.IsAllNull {
		return unknown
	}
	var texts []string
	literalColumn, canCompare := tr.plain(c)
	orNull := ""
	for _, l := range literals {
		if l.Kind == 0 { // NULL
			orNull = " OR NULL"
		} else if !canCompare {
			return ""
		} else if text, side := predicate.Nearest(c.Type, l); side == connector.OpEq {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return "(" + constant(c, false) + orNull + ")"
	} else if !literalColumn.formatLiterals(c.Type, texts) {
		return ""
	}
	values, err := tr.session.Loader().Values(tr.ctx, literalColumn, texts)
	if tr.err = cmp.Or(tr.err, err); values == "" {
		return ""
	}
	in := " IN (" + values + ")"
	// The exact comparison is an expression (see [Column.Exact]), which cannot use an index. So repeat the list
	// for the bare column, which can. Values that were too many for a list come as a subquery, and are not repeated.
	if c.Indexed && len(values) <= MaxListBytes(tr.session.Dialect().MaxStatement) && !strings.HasPrefix(values, "SELECT") {
		in += " AND " + c.qualifiedBy("t") + in
	}
	return "(" + c.exact("t") + in + orNull + ")"
}

// match translates a LIKE, rewriting its pattern to use ! as the escape character. It does not translate ILIKE,
// since each database folds case in its own way.
func (tr *translator) match(c Column, m connector.Match) string {
	if c.IsAllNull {
		return unknown
	} else if m.IgnoreCase || c.Type != connector.String || c.Exact == "" || !isText(m.Pattern) {
		return ""
	}
	var pattern strings.Builder
	escaped := false
	for _, r := range m.Pattern {
		if !escaped && r == m.Escape {
			escaped = true
			continue
		}
		if r == '!' || escaped && (r == '%' || r == '_') {
			pattern.WriteByte('!')
		}
		pattern.WriteRune(r)
		escaped = false
	}
	return "(" + c.exact("t") + " LIKE " + QuoteText(pattern.String()) + " ESCAPE '!')"
}
