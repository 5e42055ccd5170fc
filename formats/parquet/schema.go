package parquet

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A schema relates Arrow fields to the leaf columns that store them.
type schema struct {
	fields []*schemaNode
	leaves []*leafColumn
}

// A levelInfo is a position in the schema, as the levels of a leaf see it.
type levelInfo struct {
	defLevel         uint32 // the definition level from which a value here is not NULL
	ancestorDefLevel uint32 // the one from which there is a value here, NULL or not
	repLevel         uint32 // the repetition level: how many lists lie around it
	depth            int    // how many lists and structs do
}

// A schemaNode is an Arrow field at any depth. A list or a map has one child.
type schemaNode struct {
	levelInfo
	field    arrow.Field
	children []*schemaNode
	leaves   []*leafColumn
}

// A leafColumn is a column of primitive values.
type leafColumn struct {
	levelInfo
	index                int
	path                 []string
	physical             meta.Type
	width                int // of a decoded value, or 0 if it varies
	arrowType            arrow.DataType
	hasUnknownAnnotation bool // it has an annotation that is not understood
	hasStoredType        bool // its type is from the stored Arrow schema, and its values have that type's unit
	hasLegacyCalendar    bool // its dates and instants follow Spark's legacy calendar

	truncateInt96 bool // if it is an INT96, it is read in microseconds whatever digits it has
}

func (l *leafColumn) name() string { return strings.Join(l.path, ".") }

// isFlat reports whether the levels of l are no more than a validity bitmap.
func (l *leafColumn) isFlat() bool { return l.depth == 0 }

func arrowFields(nodes []*schemaNode) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.field
	}
	return fields
}

// maxDepth keeps levels within 16 bits whatever the limits are.
const maxDepth = 10_000

const errMalformedSchema = encoding.CorruptError("the schema is malformed")

// A schemaParser consumes the elements of a schema in order.
type schemaParser struct {
	remaining  []meta.SchemaElement
	path       []string
	leaves     []*leafColumn
	limits     connector.Limits
	int96Types map[int]*arrow.TimestampType
}

// parseSchema gives INT96 leaves the types that are listed under their indexes.
func parseSchema(elements []meta.SchemaElement, limits connector.Limits, int96 map[int]*arrow.TimestampType) (*schema, error) {
	if len(elements) == 0 {
		return nil, errMalformedSchema
	}
	p := schemaParser{remaining: elements[1:], limits: limits, int96Types: int96}
	fields, err := p.parseChildren(&elements[0], levelInfo{})
	if err == nil && len(p.remaining) > 0 {
		err = errMalformedSchema
	}
	return &schema{fields, p.leaves}, err
}

func (p *schemaParser) parseChildren(e *meta.SchemaElement, at levelInfo) (nodes []*schemaNode, err error) {
	for range e.NumChildren {
		n, err := p.parseField(at)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// enter consumes an element, which is on the path until leave.
func (p *schemaParser) enter() (*meta.SchemaElement, error) {
	if len(p.remaining) == 0 {
		return nil, errMalformedSchema
	}
	e := &p.remaining[0]
	if e.RepetitionType == nil || *e.RepetitionType < meta.Required || *e.RepetitionType > meta.Repeated {
		return nil, errMalformedSchema
	}
	p.remaining, p.path = p.remaining[1:], append(p.path, e.Name)
	return e, nil
}

func (p *schemaParser) leave() { p.path = p.path[:len(p.path)-1] }

// parseField parses the next element together with its repetition.
func (p *schemaParser) parseField(at levelInfo) (n *schemaNode, err error) {
	e, err := p.enter()
	if err != nil {
		return nil, err
	}
	defer p.leave()
	switch *e.RepetitionType {
	case meta.Repeated: // With no LIST around it, it is a list of required values.
		if n, err = p.parseValue(e, at.insideList()); err == nil {
			n.field.Metadata = arrow.Metadata{}
			n = newNode(e, at, arrow.ListOfField(n.field), n)
		}
	case meta.Optional:
		at.defLevel++
		if n, err = p.parseValue(e, at); err == nil {
			n.field.Nullable = true
		}
	default:
		n, err = p.parseValue(e, at)
	}
	return n, err
}

func (at levelInfo) insideList() levelInfo {
	return levelInfo{at.defLevel + 1, at.defLevel + 1, at.repLevel + 1, at.depth + 1}
}

func (at levelInfo) insideStruct() levelInfo {
	return levelInfo{at.defLevel, at.ancestorDefLevel, at.repLevel, at.depth + 1}
}

// parseValue parses what e holds, whatever its repetition.
func (p *schemaParser) parseValue(e *meta.SchemaElement, at levelInfo) (*schemaNode, error) {
	switch meaning := e.Annotation(); {
	case at.depth > min(p.limits.Depth, maxDepth):
		return nil, connector.Errorf(connector.ErrLimit, "column %q nests deeper than the limit of %d", p.path[0], at.depth-1)
	case e.NumChildren <= 0:
		return p.parsePrimitive(e, at)
	case meaning.List != nil || meaning.Map != nil:
		return p.parseListOrMap(e, at)
	}
	return p.parseStruct(e, at, at.insideStruct())
}

func (p *schemaParser) parseStruct(e *meta.SchemaElement, at, inside levelInfo) (*schemaNode, error) {
	children, err := p.parseChildren(e, inside)
	if err != nil {
		return nil, err
	}
	return newNode(e, at, arrow.StructOf(arrowFields(children)...), children...), nil
}

// parseListOrMap parses a LIST or a MAP, by the format's rules for the shapes that
// older writers gave them.
func (p *schemaParser) parseListOrMap(e *meta.SchemaElement, at levelInfo) (*schemaNode, error) {
	inner, err := p.enter()
	if err != nil {
		return nil, err
	}
	defer p.leave()
	if e.NumChildren != 1 || *inner.RepetitionType != meta.Repeated {
		return nil, errMalformedSchema
	}
	isMap := e.Annotation().Map != nil
	var elem *schemaNode
	switch {
	case isMap && inner.NumChildren == 2:
		if elem, err = p.parseStruct(inner, at.insideList(), at.insideList()); err != nil {
			return nil, err
		}
		elem.children[0].field.Nullable = false
		typ := arrow.MapOfFields(elem.children[0].field, elem.children[1].field)
		elem.field = typ.ElemField()
		return newNode(e, at, typ, elem), nil
	case inner.NumChildren == 1 && (isMap || p.isThreeLevelList(inner, e)):
		elem, err = p.parseField(at.insideList())
	default:
		elem, err = p.parseValue(inner, at.insideList())
	}
	if err != nil {
		return nil, err
	}
	return newNode(e, at, arrow.ListOfField(elem.field), elem), nil
}

// isThreeLevelList reports whether the repeated group of a list, which has one field,
// only wraps the element. Otherwise it is the element.
func (p *schemaParser) isThreeLevelList(inner, list *meta.SchemaElement) bool {
	if len(p.remaining) > 0 && p.remaining[0].RepetitionType != nil && *p.remaining[0].RepetitionType == meta.Repeated {
		return false
	}
	return inner.Name != "array" && inner.Name != list.Name+"_tuple"
}

func (p *schemaParser) parsePrimitive(e *meta.SchemaElement, at levelInfo) (*schemaNode, error) {
	if len(p.leaves) == p.limits.Columns {
		return nil, connector.Errorf(connector.ErrLimit, "there are more columns than the limit of %d", p.limits.Columns)
	}
	l := &leafColumn{levelInfo: at, index: len(p.leaves), path: append([]string(nil), p.path...)}
	if err := l.setType(e, p.int96Types[l.index]); err != nil {
		return nil, err
	}
	if l.width > p.limits.PageBytes {
		return nil, connector.Errorf(connector.ErrLimit, "a value of column %q is larger than page_bytes", l.name())
	}
	p.leaves = append(p.leaves, l)
	n := newNode(e, at, l.arrowType)
	n.leaves = []*leafColumn{l}
	return n, nil
}

func newNode(e *meta.SchemaElement, at levelInfo, typ arrow.DataType, children ...*schemaNode) *schemaNode {
	n := &schemaNode{levelInfo: at, field: arrow.Field{Name: e.Name, Type: typ}, children: children}
	if e.FieldID != nil {
		n.field.Metadata = arrow.NewMetadata([]string{FieldIDKey}, []string{strconv.Itoa(int(*e.FieldID))})
	}
	for _, child := range children {
		n.leaves = append(n.leaves, child.leaves...)
	}
	return n
}
