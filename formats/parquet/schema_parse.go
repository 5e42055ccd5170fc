package parquet

import (
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// maxDepth keeps levels within 16 bits, however high the depth limit is set.
const maxDepth = 10_000

const errMalformedSchema = encoding.CorruptError("the schema is malformed")

// A schemaParser builds the tree of a schema from the footer's list of elements, which is in
// depth-first order.
type schemaParser struct {
	remaining  []meta.SchemaElement
	path       []string      // the names from the top-level field down to the current element
	leaves     []*leafColumn // those found so far
	limits     connector.Limits
	int96Types map[int]*arrow.TimestampType
}

// parseSchema builds a schema from its elements. int96Types has the Arrow types of the INT96
// columns by leaf index, and is nil until those are known.
func parseSchema(elements []meta.SchemaElement, limits connector.Limits, int96Types map[int]*arrow.TimestampType) (*schema, error) {
	if len(elements) == 0 {
		return nil, errMalformedSchema
	}
	p := schemaParser{remaining: elements[1:], limits: limits, int96Types: int96Types}
	fields, err := p.parseChildren(&elements[0], levelInfo{})
	if err == nil && len(p.remaining) > 0 {
		err = errMalformedSchema
	}
	return &schema{fields, p.leaves}, err
}

func (p *schemaParser) parseChildren(e *meta.SchemaElement, levels levelInfo) (nodes []*schemaNode, err error) {
	for range e.NumChildren {
		n, err := p.parseField(levels)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// enter consumes the next element and pushes its name onto the path. leave pops it again.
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

// parseField parses the next element, and makes it nullable or a list as its repetition says.
func (p *schemaParser) parseField(levels levelInfo) (n *schemaNode, err error) {
	e, err := p.enter()
	if err != nil {
		return nil, err
	}
	defer p.leave()
	switch *e.RepetitionType {
	case meta.Repeated: // A repeated field without a LIST annotation is a list of required values.
		if n, err = p.parseValue(e, levels.insideList()); err == nil {
			n.field.Metadata = arrow.Metadata{}
			n = newNode(e, levels, arrow.ListOfField(n.field), n)
		}
	case meta.Optional:
		levels.defLevel++
		if n, err = p.parseValue(e, levels); err == nil {
			n.field.Nullable = true
		}
	default:
		n, err = p.parseValue(e, levels)
	}
	return n, err
}

// parseValue parses the type that e describes, and ignores the repetition of e.
func (p *schemaParser) parseValue(e *meta.SchemaElement, levels levelInfo) (*schemaNode, error) {
	switch logical := e.Annotation(); {
	case levels.depth > min(p.limits.Depth, maxDepth):
		return nil, connector.Errorf(connector.ErrLimit, "column %q nests deeper than the limit of %d", p.path[0], levels.depth-1)
	case e.NumChildren <= 0:
		return p.parsePrimitive(e, levels)
	case logical.List != nil || logical.Map != nil:
		return p.parseListOrMap(e, levels)
	}
	return p.parseStruct(e, levels, levels.insideStruct())
}

// parseStruct parses a group that has the given levels, and whose fields start from the levels inside.
func (p *schemaParser) parseStruct(e *meta.SchemaElement, levels, inside levelInfo) (*schemaNode, error) {
	children, err := p.parseChildren(e, inside)
	if err != nil {
		return nil, err
	}
	return newNode(e, levels, arrow.StructOf(arrowFields(children)...), children...), nil
}

// parseListOrMap parses a group that is annotated as LIST or MAP. It follows the specification's
// backward-compatibility rules for the shapes that older writers gave these.
func (p *schemaParser) parseListOrMap(e *meta.SchemaElement, levels levelInfo) (*schemaNode, error) {
	repeated, err := p.enter()
	if err != nil {
		return nil, err
	}
	defer p.leave()
	if e.NumChildren != 1 || *repeated.RepetitionType != meta.Repeated {
		return nil, errMalformedSchema
	}
	isMap := e.Annotation().Map != nil
	var elem *schemaNode
	switch {
	case isMap && repeated.NumChildren == 2:
		if elem, err = p.parseStruct(repeated, levels.insideList(), levels.insideList()); err != nil {
			return nil, err
		}
		elem.children[0].field.Nullable = false
		typ := arrow.MapOfFields(elem.children[0].field, elem.children[1].field)
		elem.field = typ.ElemField()
		return newNode(e, levels, typ, elem), nil
	case repeated.NumChildren == 1 && (isMap || p.isThreeLevelList(repeated, e)):
		elem, err = p.parseField(levels.insideList())
	default:
		elem, err = p.parseValue(repeated, levels.insideList())
	}
	if err != nil {
		return nil, err
	}
	return newNode(e, levels, arrow.ListOfField(elem.field), elem), nil
}

// isThreeLevelList reports whether the repeated group of a list, which has one field, only wraps
// the element. In the older two-level form, the repeated group is itself the element.
func (p *schemaParser) isThreeLevelList(repeated, list *meta.SchemaElement) bool {
	if len(p.remaining) > 0 && p.remaining[0].RepetitionType != nil && *p.remaining[0].RepetitionType == meta.Repeated {
		return false
	}
	return repeated.Name != "array" && repeated.Name != list.Name+"_tuple"
}

func (p *schemaParser) parsePrimitive(e *meta.SchemaElement, levels levelInfo) (*schemaNode, error) {
	if len(p.leaves) == p.limits.Columns {
		return nil, connector.Errorf(connector.ErrLimit, "there are more columns than the limit of %d", p.limits.Columns)
	}
	l := &leafColumn{levelInfo: levels, index: len(p.leaves), path: slices.Clone(p.path)}
	if err := l.setType(e, p.int96Types[l.index]); err != nil {
		return nil, err
	}
	if l.width > p.limits.PageBytes {
		return nil, connector.Errorf(connector.ErrLimit, "a value of column %q is larger than page_bytes", l.name())
	}
	p.leaves = append(p.leaves, l)
	n := newNode(e, levels, l.arrowType)
	n.leaves = []*leafColumn{l}
	return n, nil
}

func newNode(e *meta.SchemaElement, levels levelInfo, typ arrow.DataType, children ...*schemaNode) *schemaNode {
	n := &schemaNode{levelInfo: levels, field: arrow.Field{Name: e.Name, Type: typ}, children: children}
	if e.FieldID != nil {
		n.field.Metadata = arrow.NewMetadata([]string{FieldIDKey}, []string{strconv.Itoa(int(*e.FieldID))})
	}
	for _, child := range children {
		n.leaves = append(n.leaves, child.leaves...)
	}
	return n
}
