// Package nested finds in DuckDB's plan of a query how the query uses nested values:
// whether it reaches into JSON with dot or index syntax, and whether it needs the structs
// and maps of its sources to be anything more than JSON.
//
// It works on the plan before optimization, as json_serialize_plan writes it. Expressions
// appear there under many keys, so the plan is walked as a tree of untyped JSON.
package nested

import (
	"maps"
	"slices"

	"github.com/berthdata/berth/query/internal/planjson"
)

// A Plan is the unoptimized plan of one query, together with its SQL.
type Plan struct {
	sql  string
	root node
}

// Parse decodes the plan of sql. It returns false if DuckDB could not make one.
func Parse(sql, plan string) (*Plan, bool) {
	root, ok := planjson.Decode[node](plan)
	if !ok {
		return nil, false
	}
	return &Plan{sql: sql, root: root}, true
}

// A node is an object of the plan, such as an operator, an expression or a type.
// Looking into a nil node gives zero values.
type node map[string]any

func (n node) text(key string) string {
	text, _ := n[key].(string)
	return text
}

func (n node) object(key string) node {
	object, _ := n[key].(map[string]any)
	return object
}

// objects returns the objects under a key, however many arrays enclose them.
func (n node) objects(key string) []node { return appendObjects(nil, n[key]) }

func appendObjects(nodes []node, value any) []node {
	switch value := value.(type) {
	case map[string]any:
		return append(nodes, value)
	case []any:
		for _, element := range value {
			nodes = appendObjects(nodes, element)
		}
	}
	return nodes
}

// find returns the first node at or below n for which matches is true, or nil. It tries a node
// before its children. The argument parent is n's parent, or nil for the root.
func (n node) find(parent node, matches func(n, parent node) bool) node {
	if matches(n, parent) {
		return n
	}
	for _, key := range slices.Sorted(maps.Keys(n)) {
		for _, child := range n.objects(key) {
			if found := child.find(n, matches); found != nil {
				return found
			}
		}
	}
	return nil
}

// operand returns the i-th argument of a function or an operator, or nil.
func (n node) operand(i int) node {
	if operands := n.objects("children"); i < len(operands) {
		return operands[i]
	}
	return nil
}

// function returns the name of the function that an expression calls, or "".
func (n node) function() string {
	path, _ := n.object("qname")["path"].([]any)
	if len(path) == 0 {
		return ""
	}
	name, _ := path[len(path)-1].(string)
	return name
}

func (n node) isCast() bool { return n.text("type") == "OPERATOR_CAST" }

// isJSON reports whether an expression has the type JSON. A constant keeps its type inside its value.
func (n node) isJSON() bool {
	return n.object("return_type").object("type_info").text("alias") == "JSON" || n.object("value").object("type").object("type_info").text("alias") == "JSON"
}
