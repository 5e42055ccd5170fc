package nested

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// NeedsStructs reports whether the query would mean something else if the values of some nested
// types were JSON. It would not if it only selects them, counts them, tests them for NULL or
// casts them to JSON, as -> and ->> do.
//
// A value is recognized by the names of its fields, and is not traced to its source. The only
// possible mistake is therefore a false positive, for a query that builds a struct with the same names.
func (p *Plan) NeedsStructs(types []connector.Type) bool {
	signatures := map[string]bool{}
	for _, t := range types {
		signatures[signatureOf(t)] = true
	}
	use := p.root.find(nil, func(n, parent node) bool {
		isExpression := n.text("expression_class") != ""
		isNestedValue := isExpression && signatures[signatureOfPlanned(n.object("return_type"))]
		return comparesWholeRows(n) || (isNestedValue && !treatsLikeJSON(parent))
	})
	return use != nil
}

// comparesWholeRows reports whether an operator compares all its columns without an expression that shows it.
func comparesWholeRows(operator node) bool {
	switch operator.text("type") {
	case "LOGICAL_EXCEPT", "LOGICAL_INTERSECT", "LOGICAL_RECURSIVE_CTE":
		return true
	case "LOGICAL_UNION":
		return operator["setop_all"] == false
	}
	return false
}

// treatsLikeJSON reports whether an operator or expression treats a struct among its operands as it would treat its JSON.
func treatsLikeJSON(parent node) bool {
	selectsOrTestsNull := slices.Contains([]string{"LOGICAL_PROJECTION", "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"}, parent.text("type"))
	castsToJSON := parent.isCast() && parent.isJSON()
	counts := parent.function() == "count" && parent.text("aggregate_type") != "DISTINCT"
	return selectsOrTestsNull || castsToJSON || counts
}

// mapSignature stands for every map. No struct has it, since a field's name is never empty.
const mapSignature = "\x00"

// signatureOf returns a string that identifies a struct by the names of its fields. A list has
// the signature of its elements, and all maps have the same one.
func signatureOf(t connector.Type) string {
	for t.Kind() == connector.KindArray {
		t = t.Elem()
	}
	if t.Kind() == connector.KindMap {
		return mapSignature
	}
	return strings.Join(t.Fields().Names(), "\x00")
}

// signatureOfPlanned is like signatureOf, for a type in a plan. It returns "" for a type that is not nested.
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
