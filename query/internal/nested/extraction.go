package nested

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

var (
	textExtractors = []string{"->>", "json_extract_string", "json_extract_path_text"}
	jsonExtractors = []string{"json_extract", "json_extract_path"}
	numericTypes   = []string{"DOUBLE", "FLOAT", "DECIMAL", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"}
)

// An Extraction is a chain of -> and ->> operators, innermost first.
type Extraction []step

// A step is one operator of an [Extraction].
type step struct {
	asText  bool   // it is ->> and not ->
	path    string // a key, a JSON path or an index
	isIndex bool
}

// SQL applies the extraction to an expression.
func (e Extraction) SQL(operand string) string {
	for _, s := range e {
		operator, path := "->", quote(s.path)
		if s.asText {
			operator = "->>"
		}
		if s.isIndex {
			path = s.path
		}
		operand = "(" + operand + operator + path + ")"
	}
	return operand
}

// UnsafeExtractions lists the extractions from values of type t that may give one result
// for a struct and another for the JSON text that it was inferred from. The struct has a null
// for each absent key, and formats the 2 of a float field as 2.0.
func (p *Plan) UnsafeExtractions(t connector.Type) (unsafe []Extraction) {
	signature := signatureOf(t)
	p.root.find(nil, func(n, parent node) bool {
		if !n.isExtractor() || parent.isExtractor() || parent.isCast() && slices.Contains(numericTypes, parent.object("return_type").text("id")) {
			return false
		}
		var chain Extraction
		for ; n.isExtractor(); n = n.operand(0) {
			next, constant := stepFrom(n)
			if chain = slices.Insert(chain, 0, next); !constant { // It may reach any part of its operand.
				chain = Extraction{{path: "$"}}
			}
		}
		operand := n.operand(0).object("return_type")
		fromStruct := n.isCast() && signatureOfPlanned(operand) == signature && (operand.text("id") == "LIST") == (t.Kind() == connector.KindArray)
		isListed := slices.ContainsFunc(unsafe, func(e Extraction) bool { return slices.Equal(e, chain) })
		if fromStruct && !isListed && !chain.givesVerbatimText(t) {
			unsafe = append(unsafe, chain)
		}
		return false
	})
	return unsafe
}

func (n node) isExtractor() bool {
	return slices.Contains(textExtractors, n.function()) || slices.Contains(jsonExtractors, n.function())
}

// stepFrom returns the step of one operator, and whether its path is a constant.
func stepFrom(extractor node) (s step, constant bool) {
	s.asText = slices.Contains(textExtractors, extractor.function())
	path := extractor.operand(1)
	if path.isCast() {
		path = path.operand(0)
	}
	switch value := path.object("value")["value"].(type) {
	case string:
		s.path = value
	case float64:
		s.path, s.isIndex = fmt.Sprintf("%.0f", value), true
	default:
		return s, false
	}
	return s, true
}

var pathElement = regexp.MustCompile(`\.[^.\[]*|\[[^\]]*\]`)

// givesVerbatimText tells whether the extraction is known to end in the text of a field that has only one spelling.
func (e Extraction) givesVerbatimText(t connector.Type) bool {
	for _, s := range e {
		elements := []string{"." + s.path}
		if s.isIndex {
			elements = []string{"[" + s.path + "]"}
		} else if strings.HasPrefix(s.path, "$") {
			elements = pathElement.FindAllString(s.path, -1)
		}
		for _, element := range elements {
			if key, isKey := strings.CutPrefix(element, "."); isKey {
				t = FieldType(t, key)
			} else {
				t = t.Elem()
			}
		}
	}
	return e[len(e)-1].asText && slices.Contains([]connector.Type{connector.String, connector.Int64, connector.Bool, connector.Date}, t)
}
