package union

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// ambiguousPointReason explains why it is unclear whether 3.000 means three or three thousand.
const ambiguousPointReason = "has both whole numbers and numbers like 3.000 in the table's files, so its point may be a thousands mark; set decimal_mark"

// A sampledColumn merges the types that one column has in the sampled members (files).
//
// A text member proves a decimal mark if it has a number that can be read in only one way.
type sampledColumn struct {
	field       arrow.Field // as the first member has it, but nullable if it is in any member
	firstMember int
	numMembers  int // how many members have the column

	// A type is explicit if a file stores it or the user declares it, and is otherwise inferred
	// from text. Each of these types is the widest so far, or nil if there has been none.
	explicitType   arrow.DataType
	explicitMember int // the first member with an explicit type
	inferredType   arrow.DataType
	nestedType     arrow.DataType // with the structs of all members merged; only under Options.Nested

	inferredInText bool // some text member leaves the type to inference
	hasNonStrings  bool // some member has values of a type other than string

	numbers              formats.NumberHints // from the text members that prove no decimal mark
	firstAmbiguousMember int                 // the first member with a number like 3.000
	hasDecimalMark       bool                // some text member proves its decimal mark
	decimalCommas        bool                // some text member proves that the mark is a comma
}

// merge adds the field that one member has for the column. The evidence is zero for a
// self-describing file. It fails if no type holds both this explicit type and the earlier ones.
func (c *sampledColumn) merge(in *Input, member int, field arrow.Field, evidence formats.Evidence) error {
	hasValues := !evidence.Empty && field.Type.ID() != arrow.NULL
	c.numMembers++
	c.field.Nullable = c.field.Nullable || field.Nullable
	c.inferredInText = c.inferredInText || evidence.Inferred
	c.hasNonStrings = c.hasNonStrings || (hasValues && field.Type.ID() != arrow.STRING)
	c.mergeNumbers(member, evidence)
	if in.Options.Nested && !evidence.Empty {
		c.mergeNested(cmp.Or(evidence.NestedType, field.Type))
	}

	switch {
	case !hasValues || evidence.Ambiguous:
		// This member has no say in the type.
	case evidence.Inferred && c.inferredType == nil:
		c.inferredType = field.Type
	case evidence.Inferred:
		c.inferredType = column.WiderInferred(c.inferredType, field.Type)
	case c.explicitType == nil:
		c.explicitType, c.explicitMember = field.Type, member
	default:
		wider := column.Wider(c.explicitType, field.Type)
		if declared, isDeclared := typeIn(in.Options.Columns, field.Name); wider == nil && isDeclared {
			wider = column.Declared(declared, c.explicitType)
		}
		if wider == nil {
			return in.Members[member].errorf(field.Name, "has the type %s, and in %s %s; declare its type in columns",
				typeName(field.Type), in.Members[c.explicitMember].Path, typeName(c.explicitType))
		}
		c.explicitType = wider
	}
	return nil
}

func (c *sampledColumn) mergeNumbers(member int, evidence formats.Evidence) {
	if !c.numbers.PaddedDecimals {
		c.firstAmbiguousMember = member
	}
	c.numbers = c.numbers.Merge(evidence.Numbers)
	c.hasDecimalMark = c.hasDecimalMark || evidence.DecimalMark != ""
	c.decimalCommas = c.decimalCommas || evidence.DecimalMark == ","
}

// mergeNested merges one member's type into nestedType, which becomes json if they conflict.
func (c *sampledColumn) mergeNested(typ arrow.DataType) {
	if c.nestedType == nil {
		c.nestedType = typ
	}
	if c.nestedType = column.MergeNested(c.nestedType, typ); c.nestedType == nil {
		c.nestedType = connector.JSON.Arrow()
	}
}

// checkNumbers checks a text member that proves no decimal mark for the column. It fails if the
// sampled members suggest that a point in this member's numbers may be a thousands mark.
func (c *sampledColumn) checkNumbers(member Member, hints formats.NumberHints) error {
	switch {
	case hints == formats.NumberHints{}:
		return nil
	case hints.Points && c.decimalCommas:
		return member.errorf(c.field.Name, "has numbers like 1.234, but other files have decimal commas; set decimal_mark")
	case !c.hasDecimalMark && c.numbers.Merge(hints).Ambiguous():
		return member.errorf(c.field.Name, "%s", ambiguousPointReason)
	}
	return nil
}

// commonType returns the type that holds the values of every member. An explicit type wins over
// an inferred one, unless the inferred type holds all its values and more.
func (c *sampledColumn) commonType() arrow.DataType {
	switch {
	case c.explicitType != nil && c.inferredType != nil && !arrow.IsDecimal(c.explicitType.ID()):
		return cmp.Or(column.WiderValues(c.explicitType, c.inferredType), c.explicitType)
	case c.explicitType != nil:
		return c.explicitType
	case c.inferredType != nil:
		return c.inferredType
	case c.inferredInText:
		return arrow.BinaryTypes.String
	}
	return c.field.Type
}

// typeIn looks up the type of a column by its name.
func typeIn(columns connector.Columns, name string) (_ connector.Type, found bool) {
	i := slices.IndexFunc(columns, func(c connector.Column) bool { return c.Name == name })
	if i < 0 {
		return connector.Type{}, false
	}
	return columns[i].Type, true
}

// typeName names a type for a message. Nested types keep their Arrow names, since "json" would
// hide how two of them differ.
func typeName(dt arrow.DataType) string {
	if t, err := connector.TypeOf(dt); err == nil && t != connector.JSON {
		return t.String()
	}
	return dt.String()
}
