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
	fields []*node
	leaves []*leaf
}

// A place is a position in the schema, as the levels of a leaf see it.
type place struct {
	def   uint32 // the definition level from which a value here is not NULL
	slot  uint32 // the one from which there is a value here, NULL or not
	rep   uint32 // the repetition level: how many lists lie around it
	depth int    // how many lists and structs do
}

// A node is an Arrow field at any depth. A list or a map has one child.
type node struct {
	place
	field    arrow.Field
	children []*node
	leaves   []*leaf
}

// A leaf is a column of primitive values.
type leaf struct {
	place
	index    int
	path     []string
	physical meta.Type
	width    int // of a decoded value, or 0 if it varies
	typ      arrow.DataType
	opaque   bool // it has an annotation that is not understood
	restored bool // its type is from the stored Arrow schema, and its values have that type's unit
	julian   bool // its dates and instants follow Spark's legacy calendar

	truncated bool // if it is an INT96, it is read in microseconds whatever digits it has
}

func (l *leaf) name() string { return strings.Join(l.path, ".") }

// flat reports whether the levels of l are no more than a validity bitmap.
func (l *leaf) flat() bool { return l.depth == 0 }

func fieldsOf(nodes []*node) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.field
	}
	return fields
}

// maxDepth keeps levels within 16 bits whatever the limits are.
const maxDepth = 10_000

const errSchema = encoding.Damage("the schema is malformed")

// A schemaParser consumes the elements of a schema in order.
type schemaParser struct {
	rest   []meta.Element
	path   []string
	leaves []*leaf
	limits connector.Limits
	int96  map[int]*arrow.TimestampType
}

// parseSchema gives INT96 leaves the types that are listed under their indexes.
func parseSchema(elements []meta.Element, limits connector.Limits, int96 map[int]*arrow.TimestampType) (*schema, error) {
	if len(elements) == 0 {
		return nil, errSchema
	}
	p := schemaParser{rest: elements[1:], limits: limits, int96: int96}
	fields, err := p.children(&elements[0], place{})
	if err == nil && len(p.rest) > 0 {
		err = errSchema
	}
	return &schema{fields, p.leaves}, err
}

func (p *schemaParser) children(e *meta.Element, at place) (nodes []*node, err error) {
	for range e.Children {
		n, err := p.field(at)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// enter consumes an element, which is on the path until leave.
func (p *schemaParser) enter() (*meta.Element, error) {
	if len(p.rest) == 0 {
		return nil, errSchema
	}
	e := &p.rest[0]
	if e.Repetition == nil || *e.Repetition < meta.Required || *e.Repetition > meta.Repeated {
		return nil, errSchema
	}
	p.rest, p.path = p.rest[1:], append(p.path, e.Name)
	return e, nil
}

func (p *schemaParser) leave() { p.path = p.path[:len(p.path)-1] }

// field parses the next element together with its repetition.
func (p *schemaParser) field(at place) (n *node, err error) {
	e, err := p.enter()
	if err != nil {
		return nil, err
	}
	defer p.leave()
	switch *e.Repetition {
	case meta.Repeated: // With no LIST around it, it is a list of required values.
		if n, err = p.value(e, at.inList()); err == nil {
			n.field.Metadata = arrow.Metadata{}
			n = newNode(e, at, arrow.ListOfField(n.field), n)
		}
	case meta.Optional:
		at.def++
		if n, err = p.value(e, at); err == nil {
			n.field.Nullable = true
		}
	default:
		n, err = p.value(e, at)
	}
	return n, err
}

func (at place) inList() place { return place{at.def + 1, at.def + 1, at.rep + 1, at.depth + 1} }

func (at place) inStruct() place { return place{at.def, at.slot, at.rep, at.depth + 1} }

// value parses what e holds, whatever its repetition.
func (p *schemaParser) value(e *meta.Element, at place) (*node, error) {
	switch meaning := e.Meaning(); {
	case at.depth > min(p.limits.Depth, maxDepth):
		return nil, connector.Errorf(connector.ErrLimit, "column %q nests deeper than the limit of %d", p.path[0], at.depth-1)
	case e.Children <= 0:
		return p.primitive(e, at)
	case meaning.List != nil || meaning.Map != nil:
		return p.collection(e, at)
	}
	return p.structure(e, at, at.inStruct())
}

func (p *schemaParser) structure(e *meta.Element, at, inside place) (*node, error) {
	children, err := p.children(e, inside)
	if err != nil {
		return nil, err
	}
	return newNode(e, at, arrow.StructOf(fieldsOf(children)...), children...), nil
}

// collection parses a LIST or a MAP, by the format's rules for the shapes that
// older writers gave them.
func (p *schemaParser) collection(e *meta.Element, at place) (*node, error) {
	inner, err := p.enter()
	if err != nil {
		return nil, err
	}
	defer p.leave()
	if e.Children != 1 || *inner.Repetition != meta.Repeated {
		return nil, errSchema
	}
	isMap := e.Meaning().Map != nil
	var elem *node
	switch {
	case isMap && inner.Children == 2:
		if elem, err = p.structure(inner, at.inList(), at.inList()); err != nil {
			return nil, err
		}
		elem.children[0].field.Nullable = false
		typ := arrow.MapOfFields(elem.children[0].field, elem.children[1].field)
		elem.field = typ.ElemField()
		return newNode(e, at, typ, elem), nil
	case inner.Children == 1 && (isMap || p.isWrapper(inner, e)):
		elem, err = p.field(at.inList())
	default:
		elem, err = p.value(inner, at.inList())
	}
	if err != nil {
		return nil, err
	}
	return newNode(e, at, arrow.ListOfField(elem.field), elem), nil
}

// isWrapper reports whether the repeated group of a list, which has one field,
// only wraps the element. Otherwise it is the element.
func (p *schemaParser) isWrapper(inner, list *meta.Element) bool {
	if len(p.rest) > 0 && p.rest[0].Repetition != nil && *p.rest[0].Repetition == meta.Repeated {
		return false
	}
	return inner.Name != "array" && inner.Name != list.Name+"_tuple"
}

func (p *schemaParser) primitive(e *meta.Element, at place) (*node, error) {
	if len(p.leaves) == p.limits.Columns {
		return nil, connector.Errorf(connector.ErrLimit, "there are more columns than the limit of %d", p.limits.Columns)
	}
	l := &leaf{place: at, index: len(p.leaves), path: append([]string(nil), p.path...)}
	if err := l.setType(e, p.int96[l.index]); err != nil {
		return nil, err
	}
	if l.width > p.limits.PageBytes {
		return nil, connector.Errorf(connector.ErrLimit, "a value of column %q is larger than page_bytes", l.name())
	}
	p.leaves = append(p.leaves, l)
	n := newNode(e, at, l.typ)
	n.leaves = []*leaf{l}
	return n, nil
}

func newNode(e *meta.Element, at place, typ arrow.DataType, children ...*node) *node {
	n := &node{place: at, field: arrow.Field{Name: e.Name, Type: typ}, children: children}
	if e.ID != nil {
		n.field.Metadata = arrow.NewMetadata([]string{FieldIDKey}, []string{strconv.Itoa(int(*e.ID))})
	}
	for _, child := range children {
		n.leaves = append(n.leaves, child.leaves...)
	}
	return n
}
