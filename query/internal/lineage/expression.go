package lineage

import (
	"encoding/json"
	"slices"
	"strings"
)

// An expression is a bound expression, as json_serialize_plan writes it. Its origins are the
// table columns whose values it may return unchanged.
type expression struct {
	Type       string
	Index      int
	Children   []expression
	Child      *expression
	Name       struct{ Path []string } `json:"qname"`
	ReturnType struct{ ID string }     `json:"return_type"`
	Cases      []struct {
		Then expression `json:"then_expr"`
	} `json:"case_checks"`
	Else *expression `json:"else_expr"`
}

// selectingFunctions return values of their first argument unchanged.
var selectingFunctions = strings.Fields(`min max first last any_value arbitrary mode arg_min arg_max argmin argmax min_by max_by
	lag lead first_value last_value nth_value list array_agg median quantile quantile_disc approx_quantile
	reservoir_quantile arg_min_null arg_max_null fill`)

// measuringFunctions take a list, a struct or a map, and return none of its values.
var measuringFunctions = strings.Fields(`len length array_length cardinality count contains list_contains array_contains list_has
	list_has_any list_has_all list_position array_position map_contains typeof`)

// unpacksContainer reports whether e takes a list, a struct or a map, and is not just a cast of it.
func (e expression) unpacksContainer() bool {
	return e.Type != "OPERATOR_CAST" && slices.ContainsFunc(e.Children, expression.isContainer)
}

// isContainer reports whether the value of e holds other values.
func (e expression) isContainer() bool {
	return slices.Contains([]string{"LIST", "ARRAY", "STRUCT", "TUPLE", "MAP", "UNION", "VARIANT"}, e.ReturnType.ID)
}

// These are the values of evaluate's argument feedsSetOperation.
const (
	keepCasts         = false
	unwrapCommonCasts = true
)

// evaluate returns the origins of each expression over input, and marks the columns that the
// expressions compute with. If the expressions feed a set operation, an outermost cast is taken
// to be the one that DuckDB adds to give all inputs a common type.
func (t *tracer) evaluate(input relation, expressions []json.RawMessage, feedsSetOperation bool) relation {
	output := make(relation, len(expressions))
	for i, raw := range expressions {
		var e expression
		if json.Unmarshal(raw, &e) != nil {
			t.incomplete = true
		}
		isCommonCast := feedsSetOperation && e.Type == "OPERATOR_CAST" && len(e.Children) == 1
		switch {
		case e.Type == "BOUND_REF":
			output[i] = t.origins(input, e)
			continue
		case isCommonCast && e.ReturnType.ID == "VARCHAR":
			t.CastToText = append(t.CastToText, t.origins(input, e.Children[0])...)
			if e.Children[0].Type == "BOUND_REF" {
				if t.incomplete { // The reference may lead to any column.
					t.CastToText = append(t.CastToText, t.scannedColumns...)
				}
				continue
			}
		case isCommonCast && strings.HasSuffix(e.ReturnType.ID, "TIME ZONE") && e.Children[0].Type == "BOUND_REF":
			output[i] = t.origins(input, e.Children[0])
			t.CastToTimestamp = append(t.CastToTimestamp, output[i]...)
			continue
		case isCommonCast:
			output[i] = t.origins(input, e.Children[0])
		default:
			output[i] = t.origins(input, e)
		}
		t.markReferenced(input, raw)
	}
	return output
}

// origins returns the columns whose values e may return. Arithmetic, a cast and most
// functions make new values, which have no origins. A function that builds a list, struct or map,
// or takes one apart, may return the values of any of its arguments.
func (t *tracer) origins(input relation, e expression) (origins []Column) {
	var function string
	if path := e.Name.Path; len(path) > 0 {
		function = path[len(path)-1]
	} else if name, isWindow := strings.CutPrefix(e.Type, "WINDOW_"); isWindow {
		function = strings.ToLower(name)
	}
	var operands []expression
	switch {
	case e.Type == "BOUND_REF":
		return t.originsAt(input, e.Index)
	case e.Type == "OPERATOR_COALESCE", function == "least", function == "greatest":
		operands = e.Children
	case e.Type == "BOUND_UNNEST" && e.Child != nil:
		operands = []expression{*e.Child}
	case e.Else != nil:
		for _, c := range e.Cases {
			operands = append(operands, c.Then)
		}
		operands = append(operands, *e.Else)
	case slices.Contains(selectingFunctions, function) && len(e.Children) > 0:
		operands = e.Children[:1]
	case slices.Contains(measuringFunctions, function), strings.HasPrefix(e.Type, "OPERATOR_IS_"), strings.HasPrefix(e.Type, "COMPARE_"):
		return nil
	case e.isContainer() || e.unpacksContainer():
		for _, child := range e.Children {
			if child.Type == "OPERATOR_CAST" && len(child.Children) == 1 { // The elements of a list get a common type.
				child = child.Children[0]
			}
			operands = append(operands, child)
		}
	}
	for _, operand := range operands {
		origins = append(origins, t.origins(input, operand)...)
	}
	return origins
}

func (t *tracer) originsAt(input relation, index int) []Column {
	if index < 0 || index >= len(input) {
		t.incomplete = true
		return nil
	}
	return input[index]
}

// markReferenced marks as computed every column of input that some parts of a plan refer to, at any depth.
func (t *tracer) markReferenced(input relation, parts ...json.RawMessage) {
	var visit func(node any)
	visit = func(node any) {
		switch node := node.(type) {
		case []any:
			for _, element := range node {
				visit(element)
			}
		case map[string]any:
			if node["type"] == "BOUND_REF" {
				index, _ := node["index"].(float64)
				t.markComputed(relation{t.originsAt(input, int(index))})
			}
			for _, member := range node {
				visit(member)
			}
		}
	}
	for _, part := range parts {
		var node any // Each kind of expression keeps its operands under other keys.
		if json.Unmarshal(part, &node) == nil {
			visit(node)
		}
	}
}
