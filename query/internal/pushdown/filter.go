package pushdown

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

var comparisons = map[string]connector.Op{
	"COMPARE_EQUAL": connector.OpEq, "COMPARE_NOTEQUAL": connector.OpNe,
	"COMPARE_LESSTHAN": connector.OpLt, "COMPARE_LESSTHANOREQUALTO": connector.OpLe,
	"COMPARE_GREATERTHAN": connector.OpGt, "COMPARE_GREATERTHANOREQUALTO": connector.OpGe,
}

// A tableFilter is a condition on one column of a scan.
type tableFilter struct {
	Type       string        `json:"filter_type"`
	Comparison string        `json:"comparison_type"`
	Constant   constant      `json:"constant"`
	Values     []constant    `json:"values"`
	Children   []tableFilter `json:"child_filters"`
	Optional   *tableFilter  `json:"child_filter"` // a hint: the scan may apply it, and DuckDB filters by it later anyway
	Expression expression    `json:"expr"`
}

// toFilter returns a filter on the named column that keeps at least the rows that f keeps, or nil.
func (f tableFilter) toFilter(column string) connector.Filter {
	if column == "" {
		return nil
	}
	var terms []connector.Filter
	for _, child := range f.Children {
		terms = append(terms, child.toFilter(column))
	}
	switch f.Type {
	case "LEGACY_CONSTANT_COMPARISON":
		return compare(column, f.Comparison, f.Constant)
	case "LEGACY_IN_FILTER":
		return membership(column, f.Values)
	case "LEGACY_IS_NULL":
		return connector.IsNull(column)
	case "LEGACY_IS_NOT_NULL":
		return connector.IsNotNull(column)
	case "LEGACY_CONJUNCTION_AND":
		return and(terms)
	case "LEGACY_CONJUNCTION_OR":
		return or(terms)
	case "LEGACY_OPTIONAL_FILTER":
		if f.Optional != nil {
			return f.Optional.toFilter(column)
		}
	case "EXPRESSION_FILTER":
		return f.Expression.filter(func(int) string { return column }, notNegated)
	}
	return nil
}

// An expression is a node of an expression in DuckDB's plan. DuckDB has bound it, which means that it refers to
// columns by index, in nodes of the type BOUND_REF.
//
// Three kinds of leaf become filters: a bare column compared with constants, a bare column tested for NULL, and a
// bare boolean column. NOT, AND and OR may combine them, and an AND drops the terms that have no filter. A bare
// column is safe, because DuckDB wraps one that needs a cast or a collation in a function.
type expression struct {
	Type     string
	Children []expression
	Index    int
	Value    constant

	Name       struct{ Path []string } `json:"qname"` // of a function
	ReturnType struct{ ID string }     `json:"return_type"`
}

// notNegated is the argument of [expression.filter] for an expression that is not inside a NOT.
const notNegated = false

// filter returns a filter that keeps at least the rows for which e is true or, if negated is set,
// those for which e is false. It returns nil if it cannot make one.
func (e expression) filter(columnAt func(int) string, negated bool) connector.Filter {
	switch e.Type {
	case "OPERATOR_NOT":
		if len(e.Children) == 1 {
			return e.Children[0].filter(columnAt, !negated)
		}
	case "CONJUNCTION_AND", "CONJUNCTION_OR":
		var terms []connector.Filter
		for _, child := range e.Children {
			terms = append(terms, child.filter(columnAt, negated))
		}
		if (e.Type == "CONJUNCTION_AND") != negated { // Negation swaps AND and OR.
			return and(terms)
		}
		return or(terms)
	}
	exact := e.exactFilter(columnAt)
	if exact != nil && negated {
		return connector.Not(exact)
	}
	return exact
}

// exactFilter returns a filter that means exactly what e does, or nil.
func (e expression) exactFilter(columnAt func(int) string) connector.Filter {
	if e.Type == "BOUND_REF" && columnAt(e.Index) != "" {
		return connector.Eq(columnAt(e.Index), true) // A column that is a condition by itself is a boolean.
	}
	if len(e.Children) == 0 || e.Children[0].Type != "BOUND_REF" || columnAt(e.Children[0].Index) == "" {
		return nil
	}
	column := columnAt(e.Children[0].Index)
	var constants []constant
	for _, child := range e.Children[1:] {
		if child.Type != "VALUE_CONSTANT" {
			return nil
		}
		constants = append(constants, child.Value)
	}
	switch {
	case e.Type == "OPERATOR_IS_NULL":
		return connector.IsNull(column)
	case e.Type == "OPERATOR_IS_NOT_NULL":
		return connector.IsNotNull(column)
	case e.Type == "COMPARE_IN":
		return membership(column, constants)
	case len(constants) == 1:
		return compare(column, e.Type, constants[0])
	}
	return nil
}

func compare(column, comparison string, c constant) connector.Filter {
	op, known := comparisons[comparison]
	value, ok := c.literal()
	if !known || !ok {
		return nil
	}
	return connector.Comparison{Column: column, Op: op, Value: value}
}

func membership(column string, constants []constant) connector.Filter {
	values := make([]connector.Literal, len(constants))
	for i, c := range constants {
		var ok bool
		if values[i], ok = c.literal(); !ok {
			return nil
		}
	}
	if len(values) == 0 {
		return nil
	}
	// Sorted values make equal conditions print the same, which is how duplicates are found.
	slices.SortFunc(values, func(a, b connector.Literal) int { return strings.Compare(a.Text, b.Text) })
	return connector.Membership{Column: column, Values: values}
}
