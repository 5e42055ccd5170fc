package pushdown

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query/internal/planjson"
)

// FoldingOptimizers lists the optimizers that must be enabled, and no others, in the plan that
// [Simplify] is given. They evaluate constants, and leave the condition where it is.
var FoldingOptimizers = []string{"expression_rewriter"}

// A Selection is what can be said of a SELECT without running it.
type Selection struct {
	// Constants has the value of each item of the select list that is a constant, by its position.
	Constants map[int]connector.Literal

	// IsFilter says that the query reads one table, and returns one row for each row that Where
	// keeps. Unlike the filter of a [Need], Where is then exact. It is nil if it keeps every row.
	IsFilter bool
	Where    connector.Filter
}

// Simplify finds the constants and the exact filter in the plan of a SELECT from the named table.
func Simplify(plan, table string) (s Selection) {
	root, ok := planjson.Decode[operator](plan)
	var items []expression
	if !ok || root.Type != "LOGICAL_PROJECTION" || len(root.Children) != 1 || json.Unmarshal(root.Expressions, &items) != nil {
		return s
	}
	s.Constants = map[int]connector.Literal{}
	for i, item := range items {
		if value, ok := item.Value.literal(); item.Type == "VALUE_CONSTANT" && (ok || item.Value.IsNull) {
			s.Constants[i] = value
		}
	}
	scan := root.Children[0]
	var conditions []expression
	if scan.Type == "LOGICAL_FILTER" && len(scan.Children) == 1 && json.Unmarshal(scan.Expressions, &conditions) == nil {
		scan = scan.Children[0]
	}
	if scan.Type != "LOGICAL_GET" || scan.FunctionData.Table != table || len(scan.TableFilters.Filters) > 0 {
		return s
	}
	if len(conditions) > 0 {
		s.Where = expression{Type: "CONJUNCTION_AND", Children: conditions}.equivalentFilter(scan.outputColumn)
	}
	s.IsFilter = len(conditions) == 0 || s.Where != nil
	return s
}

// mirrored maps a comparison to the one that means the same with its operands swapped.
var mirrored = strings.NewReplacer("LESSTHAN", "GREATERTHAN", "GREATERTHAN", "LESSTHAN")

// equivalentFilter returns a filter that is true, false or NULL just where e is, or nil if there is none.
func (e expression) equivalentFilter(columnAt func(int) string) connector.Filter {
	switch e.Type {
	case "OPERATOR_NOT", "CONJUNCTION_AND", "CONJUNCTION_OR":
		terms := make([]connector.Filter, len(e.Children))
		for i, child := range e.Children {
			terms[i] = child.equivalentFilter(columnAt)
		}
		switch {
		case len(terms) == 0 || slices.ContainsFunc(terms, func(f connector.Filter) bool { return f == nil }):
			return nil
		case e.Type == "OPERATOR_NOT":
			return connector.Not(terms[0])
		case e.Type == "CONJUNCTION_OR":
			return or(terms)
		}
		return and(terms)
	case "BOUND_FUNCTION":
		return e.patternFilter(columnAt)
	}
	if len(e.Children) == 2 && e.Children[0].Type == "VALUE_CONSTANT" && comparisons[e.Type] != 0 {
		e.Type, e.Children = mirrored.Replace(e.Type), []expression{e.Children[1], e.Children[0]}
	}
	switch e.Type {
	case "COMPARE_NOT_IN":
		e.Type = "COMPARE_IN"
		return negate(e.exactFilter(columnAt))
	case "COMPARE_DISTINCT_FROM":
		return negate(e.sameValueFilter(columnAt))
	case "COMPARE_NOT_DISTINCT_FROM":
		return e.sameValueFilter(columnAt)
	}
	return e.exactFilter(columnAt)
}

func negate(f connector.Filter) connector.Filter {
	if f == nil {
		return nil
	}
	return connector.Not(f)
}

// sameValueFilter returns the filter for column IS NOT DISTINCT FROM constant, given those two as e's operands.
func (e expression) sameValueFilter(columnAt func(int) string) connector.Filter {
	e.Type = "COMPARE_EQUAL"
	equal, ok := e.exactFilter(columnAt).(connector.Comparison)
	if !ok {
		return nil
	}
	return connector.And(connector.IsNotNull(equal.Column), equal)
}

// patternFilter returns the filter for LIKE, or for one of the functions into which DuckDB turns it.
func (e expression) patternFilter(columnAt func(int) string) connector.Filter {
	if len(e.Children) != 2 || len(e.Name.Path) == 0 {
		return nil
	}
	e.Type = "COMPARE_EQUAL"
	operands, ok := e.exactFilter(columnAt).(connector.Comparison)
	if !ok || operands.Value.Kind != connector.KindString || e.Children[0].ReturnType.ID != "VARCHAR" {
		return nil
	}
	column, text := operands.Column, operands.Value.Text
	switch function := e.Name.Path[len(e.Name.Path)-1]; {
	case function == "~~":
		return connector.Like(column, text)
	case function == "!~~":
		return connector.Not(connector.Like(column, text))
	case function == "prefix":
		return connector.HasPrefix(column, text)
	case function == "contains":
		return connector.Contains(column, text)
	case function == "suffix" && !strings.ContainsAny(text, "%_"):
		return connector.Like(column, "%"+text)
	}
	return nil
}
