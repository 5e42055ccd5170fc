package syntax

import (
	"slices"
	"strings"
)

// PlannableVariants returns queries that stand in for one with a PIVOT, which DuckDB cannot
// plan because its columns depend on the rows. In each, a PIVOT has the one value NULL.
//
// The first variant is the whole query, which does not bind if it names a pivoted column.
// The others are each PIVOT by itself, under the query's WITH clause. It returns none if
// there is no PIVOT.
func PlannableVariants(sql string) (variants []string) {
	ts, err := lex(sql)
	if err != nil || !ts.mentions("PIVOT") {
		return nil
	}
	ts = ts.withFixedPivots()
	with, _ := ts.cutWith()
	variants = []string{ts.verbatim()}
	ts.walk(func(ts tokens, i int) {
		if _, body := ts[i].inner.cutWith(); ts[i].isParens() && body.at(0).is("PIVOT") {
			variants = append(variants, with.verbatim()+" FROM "+ts[i:i+1].verbatim())
		}
	})
	return variants
}

// withFixedPivots gives each expression after the ON of a PIVOT statement the list IN (NULL).
func (ts tokens) withFixedPivots() tokens {
	ts = slices.Clone(ts)
	for i := range ts {
		ts[i].inner = ts[i].inner.withFixedPivots()
	}
	pivot := ts.index("PIVOT")
	if pivot < 0 || ts.at(pivot+1).isParens() && ts[pivot+1].inner.index("FOR") >= 0 || ts[pivot:].index("ON") < 0 {
		return ts
	}
	start := pivot + ts[pivot:].index("ON") + 1
	end := len(ts)
	if i := ts[start:].index(append([]string{"USING"}, clauses...)...); i >= 0 {
		end = start + i
	}
	var fixed []string
	for _, expression := range ts[start:end].split(",") {
		if in := expression.index("IN"); in >= 0 {
			expression = expression[:in]
		}
		fixed = append(fixed, expression.verbatim()+" IN (NULL)")
	}
	return slices.Concat(ts[:start], tokens{{kind: verbatim, text: strings.Join(fixed, ", "), spaced: true}}, ts[end:].withFixedPivots())
}

// verbatim writes out the tokens of finished SQL, and rewrites nothing.
func (ts tokens) verbatim() string {
	var b strings.Builder
	for _, t := range ts {
		if t.spaced {
			b.WriteByte(' ')
		}
		switch {
		case t.kind == name:
			b.WriteString(Name(t.text))
		case t.isText():
			b.WriteString(literal(t.text))
		case t.kind == group:
			b.WriteString(t.text + t.inner.verbatim() + closers[t.text])
		default:
			b.WriteString(t.text)
		}
	}
	return b.String()
}
