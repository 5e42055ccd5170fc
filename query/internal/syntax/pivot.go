package syntax

import (
	"slices"
	"strings"
)

// PlannableVariants returns substitutes for a query with a PIVOT. DuckDB cannot plan such a
// query, because its columns depend on the rows. In the substitutes, each PIVOT has a fixed
// list of values, which is just NULL.
//
// The first variant is the whole query, which does not bind if it names a pivoted column.
// Each of the others is one PIVOT by itself, under the query's WITH clause. There are no
// variants if the query has no PIVOT.
func PlannableVariants(sql string) (variants []string) {
	ts, err := lex(sql)
	if err != nil || !ts.mentions("PIVOT") {
		return nil
	}
	ts = ts.withFixedPivots()
	with, _ := ts.cutWith()
	variants = []string{ts.String()}
	ts.walk(func(ts tokens, i int) {
		if _, body := ts[i].inner.cutWith(); ts[i].isParens() && body.at(0).is("PIVOT") {
			variants = append(variants, with.String()+" FROM "+ts[i:i+1].String())
		}
	})
	return variants
}

// withFixedPivots gives the value list IN (NULL) to each expression in the ON clause of a PIVOT statement.
func (ts tokens) withFixedPivots() tokens {
	ts = slices.Clone(ts)
	for i := range ts {
		ts[i].inner = ts[i].inner.withFixedPivots()
	}
	pivot := ts.index("PIVOT")
	// The standard form, PIVOT (… FOR column IN (…)), lists its values already.
	isStandardForm := ts.at(pivot+1).isParens() && ts[pivot+1].inner.index("FOR") >= 0
	if pivot < 0 || isStandardForm || ts[pivot:].index("ON") < 0 {
		return ts
	}
	start := pivot + ts[pivot:].index("ON") + 1
	end := len(ts)
	if i := ts[start:].index(append([]string{"USING"}, clauseKeywords...)...); i >= 0 {
		end = start + i
	}
	var fixed []string
	for _, expression := range ts[start:end].split(",") {
		if in := expression.index("IN"); in >= 0 {
			expression = expression[:in]
		}
		fixed = append(fixed, expression.String()+" IN (NULL)")
	}
	return slices.Concat(ts[:start], tokens{{kind: sqlToken, text: strings.Join(fixed, ", "), spaceBefore: true}}, ts[end:].withFixedPivots())
}

// String joins tokens into SQL without rewriting any table or parameter.
func (ts tokens) String() string {
	var b strings.Builder
	for _, t := range ts {
		if t.spaceBefore {
			b.WriteByte(' ')
		}
		switch {
		case t.kind == quotedNameToken:
			b.WriteString(QuoteName(t.text))
		case t.isString():
			b.WriteString(QuoteString(t.text))
		case t.kind == groupToken:
			b.WriteString(t.text + t.inner.String() + closingBracket[t.text])
		default:
			b.WriteString(t.text)
		}
	}
	return b.String()
}
