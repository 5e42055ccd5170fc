package nested

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// Uses tells whether the query would mean something else if values of some nested types
// were JSON. It would not if it only selects them, counts them, tests them for NULL or casts
// them to JSON, as -> and ->> do.
//
// Values are recognized by the names of their fields, and not traced to their source. A
// mistake can therefore only be a true for a query that builds a struct with the same names.
func (p *Plan) Uses(types []connector.Type) bool {
	signatures := map[string]bool{}
	for _, t := range types {
		signatures[signatureOf(t)] = true
	}
	return p.root.find(nil, func(n, parent node) bool {
		if kind := n.text("type"); kind == "LOGICAL_EXCEPT" || kind == "LOGICAL_INTERSECT" || kind == "LOGICAL_RECURSIVE_CTE" ||
			kind == "LOGICAL_UNION" && n["setop_all"] == false {
			return true // These compare whole rows, with no expression to show it.
		}
		return n.text("expression_class") != "" && signatures[signatureOfPlanned(n.object("return_type"))] && !passesOn(parent)
	}) != nil
}

// passesOn tells whether an operator or expression treats a struct among its operands as it would treat its JSON.
func passesOn(user node) bool {
	return slices.Contains([]string{"LOGICAL_PROJECTION", "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"}, user.text("type")) ||
		user.isCast() && user.isJSON() ||
		user.function() == "count" && user.text("aggregate_type") != "DISTINCT"
}

// mapSignature stands for every map. No struct has it, since a field's name is never empty.
const mapSignature = "\x00"

// signatureOf identifies the struct or map that a type is, or is a list of.
func signatureOf(t connector.Type) string {
	for t.Kind() == connector.KindArray {
		t = t.Elem()
	}
	if t.Kind() == connector.KindMap {
		return mapSignature
	}
	return strings.Join(t.Fields().Names(), "\x00")
}

// signatureOfPlanned is signatureOf for a type in a plan. It returns "" for a type that is not nested.
func signatureOfPlanned(t node) string {
	info := t.object("type_info")
	switch t.text("id") {
	case "LIST", "ARRAY":
		return signatureOfPlanned(info.object("child_type"))
	case "MAP":
		return mapSignature
	}
	var names []string
	for _, field := range info.objects("child_types") {
		names = append(names, field.text("first"))
	}
	return strings.Join(names, "\x00")
}
