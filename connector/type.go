package connector

import (
	"fmt"
	"strings"
)

// A Kind is a [Type] without its parameters. For example, all decimals have the same Kind.
type Kind uint8

// The kinds. [Type.String] shows how each is written in a configuration file.
const (
	KindString Kind = iota + 1
	KindInt64
	KindFloat64
	KindDecimal
	KindBool
	KindDate
	KindTime
	KindTimestamp // an instant
	KindDatetime  // a date and time with no zone
	KindBytes
	KindJSON
	KindArray
	KindContentRef
	KindStruct // only in a [Scan] with Nested set, or as a declared type
	KindMap    // only where KindStruct is allowed
)

var kindNames = [...]string{
	"invalid", "string", "int64", "float64", "decimal", "bool", "date", "time",
	"timestamp", "datetime", "bytes", "json", "array", "content_ref", "struct", "map",
}

// MaxPrecision is the most digits that a decimal can have.
const MaxPrecision = 76

// A Type is the type of a column. Types can be compared with ==.
type Type struct {
	// An array is represented as its innermost element type, with depth counting the arrays around it.
	kind      Kind
	depth     int
	precision int
	scale     int

	// members is the text between the angle brackets in the name of a struct or a map.
	// It is kept as text, and not as a slice, so that Type stays comparable.
	members string
}

// The types that need no parameters. Time, Timestamp and Datetime leave their unit open, to be
// chosen from the data. [Type.WithDigits] fixes it.
var (
	String    = Type{kind: KindString}
	Int64     = Type{kind: KindInt64}
	Float64   = Type{kind: KindFloat64}
	Bool      = Type{kind: KindBool}
	Date      = Type{kind: KindDate}
	Time      = Type{kind: KindTime}
	Timestamp = Type{kind: KindTimestamp}
	Datetime  = Type{kind: KindDatetime}
	Bytes     = Type{kind: KindBytes}
	JSON      = Type{kind: KindJSON}
	Content   = Type{kind: KindContentRef}
)

// Decimal returns the type of exact numbers that have precision digits in all, and scale digits
// after the point.
func Decimal(precision, scale int) Type {
	return Type{kind: KindDecimal, precision: precision, scale: scale}
}

// Array returns the type of lists of elem.
func Array(elem Type) Type {
	elem.depth++
	return elem
}

// WithDigits returns a time, timestamp or datetime that keeps 3, 6 or 9 digits
// of a second.
func (t Type) WithDigits(digits int) Type {
	t.scale = digits
	return t
}

// Kind returns the kind of t, or 0 for the zero Type.
func (t Type) Kind() Kind {
	if t.depth > 0 {
		return KindArray
	}
	return t.kind
}

// Elem returns the element type of an array.
func (t Type) Elem() Type {
	t.depth = max(t.depth-1, 0)
	return t
}

// innermost returns t without the arrays around it.
func (t Type) innermost() Type {
	t.depth = 0
	return t
}

// Precision returns the total digits of a decimal.
func (t Type) Precision() int { return t.precision }

// Scale returns the digits after the point of a decimal. For a time, timestamp or datetime it
// returns the digits of a second, or 0 if the unit is open.
func (t Type) Scale() int { return t.scale }

// String returns the name that [ParseType] reads, such as "decimal(10,2)",
// "timestamp", "timestamp(9)", "array<string>" or "struct<id: int64, tags: map<string, bool>>".
func (t Type) String() string {
	name := kindNames[t.kind]
	switch {
	case t.IsNested():
		name += "<" + t.members + ">"
	case t.kind == KindDecimal:
		name += fmt.Sprintf("(%d,%d)", t.precision, t.scale)
	case t.scale != 0:
		name += fmt.Sprintf("(%d)", t.scale)
	}
	return strings.Repeat("array<", t.depth) + name + strings.Repeat(">", t.depth)
}

// Validate fails with [ErrInvalid] if t is zero or its parameters are out of range.
func (t Type) Validate() error {
	switch t.kind {
	case 0:
		return Errorf(ErrInvalid, "no type is given")
	case KindStruct, KindMap:
		return t.validateMembers()
	case KindDecimal:
		if t.precision < 1 || t.precision > MaxPrecision || t.scale < 0 || t.scale > t.precision {
			return Errorf(ErrInvalid, "%s: decimal(p,s) needs p from 1 to %d and s from 0 to p", t, MaxPrecision)
		}
	case KindTime, KindTimestamp, KindDatetime:
		if t.precision != 0 || t.scale < 0 || t.scale > 9 || t.scale%3 != 0 {
			return Errorf(ErrInvalid, "%s keeps 3, 6 or 9 digits of a second", kindNames[t.kind])
		}
	default:
		if t.precision != 0 || t.scale != 0 {
			return Errorf(ErrInvalid, "%s takes no parameters", kindNames[t.kind])
		}
	}
	return nil
}

// MarshalText returns the name of t.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), t.Validate() }

// UnmarshalText parses the name of a type.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}
