package nested

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query/internal/syntax"
)

// DuckDB binds s.n and s[1] on JSON as calls of json_extract, just as it does s->'n'. Their
// result is JSON too, which sorts as text and whose null is not NULL, and the index counts
// from 0 where that of a list counts from 1. The query would run and give wrong answers.

const accessAdvice = "->> gives text, so cast it where a number is meant, and it counts the elements of an array from 0"

// CheckJSONAccess refuses dot and index syntax on a JSON value, and says what to write in its place.
func (p *Plan) CheckJSONAccess() error {
	access := p.root.find(nil, func(n, _ node) bool { return p.isJSONAccess(n) })
	if access == nil {
		return nil
	}
	path := ""
	for ; p.isJSONAccess(access); access = withoutCast(access.operand(0)) {
		path = pathStepOf(access) + path
	}
	name := "the value"
	operand := "(…)"
	if access.text("type") == "BOUND_REF" && access.text("alias") != "" {
		name, operand = fmt.Sprintf("%q", access.text("alias")), quoteIfNeeded(access.text("alias"))
	}
	return connector.Errorf(connector.ErrInvalid, "%s is JSON and not a struct or a list, so dot and index syntax do not apply to it; write %s->>%s (%s)",
		name, operand, arrowOperand(path), accessAdvice)
}

// isJSONAccess reports whether an expression is dot, index or slice syntax on JSON. The plan
// looks the same for -> and for a call of json_extract, so this also examines the text of the query.
func (p *Plan) isJSONAccess(n node) bool {
	switch n.function() {
	case "json_extract":
		operand := n.operand(0)
		if !operand.isJSON() || p.isImplicitCast(operand) {
			return false // DuckDB adds a cast only for -> and for a call, never for dot or index syntax.
		}
		path := n.operand(1)
		written, located := p.textOf(path)
		isKey := strings.HasPrefix(path.object("value").text("value"), `$."`)
		isDotAccess := isKey && (!located || strings.HasPrefix(written, "."))
		return isDotAccess || p.followsBracket(path) || p.isBracketed(n)
	case "array_slice":
		if !p.isBracketed(n) {
			return false
		}
		sliced := n.operand(0)
		isCastFromJSON := p.isImplicitCast(sliced) && sliced.operand(0).isJSON()
		return sliced.isJSON() || isCastFromJSON
	}
	return false
}

// span returns the offsets of an expression in the query, if the plan has them.
func (p *Plan) span(n node) (start, end int, ok bool) {
	offset, located := n["query_location"].(float64)
	length, _ := n["query_location_length"].(float64)
	if !located || offset+length > float64(len(p.sql)) {
		return 0, 0, false
	}
	return int(offset), int(offset + length), true
}

func (p *Plan) textOf(n node) (string, bool) {
	start, end, ok := p.span(n)
	return p.sql[start:end], ok
}

// isBracketed reports whether the whole text of an expression is a subscript, such as [i + 1].
func (p *Plan) isBracketed(n node) bool {
	text, _ := p.textOf(n)
	return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") && !strings.Contains(text, "]->") && !strings.Contains(text, "] ->")
}

// followsBracket reports whether an expression is the first thing in square brackets.
func (p *Plan) followsBracket(n node) bool {
	start, _, ok := p.span(n)
	return ok && strings.HasSuffix(strings.TrimRight(p.sql[:start], " ("), "[")
}

// isImplicitCast reports whether n is a cast that DuckDB added, as opposed to one written in the query.
func (p *Plan) isImplicitCast(n node) bool {
	if !n.isCast() {
		return false
	}
	text, _ := p.textOf(n)
	return !strings.Contains(text, "::") && !strings.Contains(strings.ToLower(text), "cast")
}

func withoutCast(n node) node {
	if n.isCast() && n.operand(0).isJSON() {
		return n.operand(0)
	}
	return n
}

var (
	plainName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	plainKey  = regexp.MustCompile(`\."([\pL_][\pL\pN_]*)"`)
	oneStep   = regexp.MustCompile(`^(?:\.([\pL_][\pL\pN_]*)|\[(\d+)\])$`)
)

// pathStepOf returns the part of a JSON path that one access stands for.
func pathStepOf(access node) string {
	step, constant := strings.CutPrefix(access.operand(1).object("value").text("value"), "$")
	if !constant { // The index is an expression or a slice, and the first element serves as an example.
		return "[0]"
	}
	return plainKey.ReplaceAllString(step, ".$1")
}

// arrowOperand returns the right operand of ->> for a path: a key, an index or a JSON path.
func arrowOperand(path string) string {
	switch step := oneStep.FindStringSubmatch(path); {
	case step == nil:
		return syntax.QuoteString("$" + path)
	case step[1] != "":
		return syntax.QuoteString(step[1])
	default:
		return step[2]
	}
}

func quoteIfNeeded(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return syntax.QuoteName(name)
}
