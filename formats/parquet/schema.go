package parquet

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// A schema relates Arrow fields to the leaf columns that store them.
type schema struct {
	fields []*schemaNode // the top-level fields
	leaves []*leafColumn // in the order of a row group's column chunks
}

// A levelInfo says how the levels of an entry relate to one node of the schema. For a leaf
// column, defLevel and repLevel are the specification's maximum definition and repetition levels.
type levelInfo struct {
	// defLevel is the definition level at and above which this node is not NULL.
	defLevel uint32

	// ancestorDefLevel is the definition level at and above which the nearest enclosing list has
	// an element. An entry below it takes no slot in this node's array, not even for a NULL.
	ancestorDefLevel uint32

	repLevel uint32 // the number of lists that enclose this node
	depth    int    // the number of lists and structs that enclose it
}

// insideList returns the levels of the element of a list that has the levels li.
func (li levelInfo) insideList() levelInfo {
	return levelInfo{defLevel: li.defLevel + 1, ancestorDefLevel: li.defLevel + 1, repLevel: li.repLevel + 1, depth: li.depth + 1}
}

// insideStruct returns the levels of a required field of a struct that has the levels li.
func (li levelInfo) insideStruct() levelInfo {
	li.depth++
	return li
}

// A schemaNode is an Arrow field at any depth. A list or a map has one child, and a primitive
// field has none.
type schemaNode struct {
	levelInfo
	field    arrow.Field
	children []*schemaNode
	leaves   []*leafColumn // all the leaf columns at or below this node
}

// A leafColumn is a column of primitive values. Each row group has one column chunk for it.
type leafColumn struct {
	levelInfo
	index     int // among the leaves of the schema
	path      []string
	physical  meta.Type
	width     int // the bytes of a decoded physical value, or 0 if values vary in length
	arrowType arrow.DataType

	hasUnknownAnnotation bool // its logical type is unknown, or does not fit its physical type
	hasStoredType        bool // arrowType comes from the stored Arrow schema, and the values are in that type's unit
	hasLegacyCalendar    bool // its dates and timestamps follow Spark's legacy calendar
	truncateInt96        bool // INT96 values are read in microseconds, and finer digits are dropped
}

func (l *leafColumn) name() string { return strings.Join(l.path, ".") }

// isFlat reports whether l is a top-level field, whose levels only say which values are NULL.
func (l *leafColumn) isFlat() bool { return l.depth == 0 }

func (l *leafColumn) isInteger() bool { return l.physical == meta.Int32 || l.physical == meta.Int64 }

func (l *leafColumn) isByteArray() bool {
	return l.physical == meta.ByteArray || l.physical == meta.FixedLenByteArray
}

func (l *leafColumn) isText() bool { return storageType(l.arrowType).ID() == arrow.STRING }

func (l *leafColumn) isInt96() bool { return l.physical == meta.Int96 }

// decodedWidth returns the most bytes that a value takes while it is decoded and converted to
// Arrow, or 0 if values vary in length.
func (l *leafColumn) decodedWidth() int { return max(l.width, arrowWidth(l.arrowType)) }

func arrowFields(nodes []*schemaNode) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.field
	}
	return fields
}
