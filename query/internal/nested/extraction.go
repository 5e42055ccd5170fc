package nested

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/query/internal/syntax"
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
		operator, path := "->", syntax.QuoteString(s.path)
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

// UnsafeExtractions lists the extractions from values of type t whose result may differ between
// a struct and the JSON text from which it was inferred. For example, the struct has a null for
// each absent key, and formats the 2 of a float field as 2.0.
func (p *Plan) UnsafeExtractions(t connector.Type) (unsafe []Extraction) {
	signature, isList := signatureOf(t), t.Kind() == connector.KindArray
	p.root.find(nil, func(n, parent node) bool { // It always returns false, so that it visits every node.
		endsChain := n.isExtractor() && !parent.isExtractor()
		isCastToNumber := parent.isCast() && slices.Contains(numericTypes, parent.object("return_type").text("id"))
		if !endsChain || isCastToNumber {
			return false
		}
		chain, operand := extractionEndingAt(n)
		// DuckDB casts a struct to JSON before it extracts from it.
		typeBeforeCast := operand.operand(0).object("return_type")
		operandIsList := typeBeforeCast.text("id") == "LIST"
		extractsFromType := operand.isCast() && signatureOfPlanned(typeBeforeCast) == signature && operandIsList == isList
		isDuplicate := slices.ContainsFunc(unsafe, func(other Extraction) bool { return slices.Equal(other, chain) })
		if extractsFromType && !isDuplicate && !chain.givesVerbatimText(t) {
			unsafe = append(unsafe, chain)
		}
		return false
	})
	return unsafe
}

// extractionEndingAt returns the chain of operators whose outermost one is n, and the expression that the chain starts from.
func extractionEndingAt(n node) (chain Extraction, operand node) {
	for ; n.isExtractor(); n = n.operand(0) {
		if inner, isConstant := stepFrom(n); isConstant {
			chain = slices.Insert(chain, 0, inner)
		} else { // A computed path may reach any part of its operand, so all of the operand is compared.
			chain = Extraction{{path: "$"}}
		}
	}
	return chain, n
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

// givesVerbatimText reports whether the extraction is known to return the text of a field whose
// values can be written in only one way.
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
				t = fieldType(t, key)
			} else {
				t = t.Elem()
			}
		}
	}
	return e[len(e)-1].asText && slices.Contains([]connector.Type{connector.String, connector.Int64, connector.Bool, connector.Date}, t)
}
