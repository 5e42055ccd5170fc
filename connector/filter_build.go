package connector

import "strings"

// Eq is column = value.
func Eq[V Value](column string, value V) Filter { return Comparison{column, OpEq, LiteralOf(value)} }

// Ne is column <> value. Like every comparison, it is never true of NULL.
func Ne[V Value](column string, value V) Filter { return Comparison{column, OpNe, LiteralOf(value)} }

// Lt is column < value.
func Lt[V Value](column string, value V) Filter { return Comparison{column, OpLt, LiteralOf(value)} }

// Le is column <= value.
func Le[V Value](column string, value V) Filter { return Comparison{column, OpLe, LiteralOf(value)} }

// Gt is column > value.
func Gt[V Value](column string, value V) Filter { return Comparison{column, OpGt, LiteralOf(value)} }

// Ge is column >= value.
func Ge[V Value](column string, value V) Filter { return Comparison{column, OpGe, LiteralOf(value)} }

// Between is true where column is from low to high, inclusive.
func Between[V Value](column string, low, high V) Filter {
	return And(Ge(column, low), Le(column, high))
}

// In is true where column equals one of values. With no values it is always false.
func In[V Value](column string, values ...V) Filter {
	m := Membership{Column: column}
	for _, v := range values {
		m.Values = append(m.Values, LiteralOf(v))
	}
	return m
}

// IsNull is true where column is NULL.
func IsNull(column string) Filter { return NullTest{column} }

// IsNotNull is true where column has a value.
func IsNotNull(column string) Filter { return Not(IsNull(column)) }

// Like matches column with a pattern in which % is any text and _ is one
// character. For text that may hold those, use [HasPrefix] or [Contains].
func Like(column, pattern string) Filter { return Match{Column: column, Pattern: pattern} }

// HasPrefix is true where column begins with exactly this text.
func HasPrefix(column, text string) Filter {
	return Match{Column: column, Pattern: wildcardEscaper.Replace(text) + "%", Escape: '\\'}
}

// Contains is true where column holds exactly this text.
func Contains(column, text string) Filter {
	return Match{Column: column, Pattern: "%" + wildcardEscaper.Replace(text) + "%", Escape: '\\'}
}

var wildcardEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// And is true where all of terms are.
func And(terms ...Filter) Filter {
	if len(terms) == 1 {
		return terms[0]
	}
	return Conjunction(terms)
}

// Or is true where any of terms is.
func Or(terms ...Filter) Filter {
	if len(terms) == 1 {
		return terms[0]
	}
	return Disjunction(terms)
}

// Not is true where f is false. Where f is NULL, so is Not(f), and the row is left out.
func Not(f Filter) Filter { return Negation{f} }
