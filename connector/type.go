package connector

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Kind is the family of a [Type].
type Kind uint8

// The kinds. Their names in a configuration file are in [Type.String].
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
	KindMap    // likewise
)

var kindNames = [...]string{
	"invalid", "string", "int64", "float64", "decimal", "bool", "date", "time",
	"timestamp", "datetime", "bytes", "json", "array", "content_ref", "struct", "map",
}

// MaxPrecision is the most digits that a decimal can have.
const MaxPrecision = 76

// A Type is the type of a column. Types can be compared with ==.
type Type struct {
	kind      Kind // of the innermost element
	depth     int  // how many arrays enclose it
	precision int
	scale     int
	members   string // of a struct or map: what its name has between the angle brackets
}

// The types that take no parameters. Time, Timestamp and Datetime leave the
// unit to the data; see [Type.WithDigits].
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

// Decimal is the type of exact numbers with precision digits, of which scale
// follow the point.
func Decimal(precision, scale int) Type {
	return Type{kind: KindDecimal, precision: precision, scale: scale}
}

// Array is the type of lists of elem.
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

// Kind returns the family of t, or 0 for the zero Type.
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

// Precision returns the total digits of a decimal.
func (t Type) Precision() int { return t.precision }

// Scale returns the digits after the point of a decimal, or those of a second
// in a time, timestamp or datetime, where 0 leaves the choice to the data.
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

var typeSyntax = regexp.MustCompile(`^((?:array<)*)(\w+)(?:\((\d{1,3})(?:,(\d{1,3}))?\))?(>*)$`)

// ParseType reads the name of a type, in any case and with any spaces.
func ParseType(name string) (Type, error) {
	if hasMembers.MatchString(name) {
		return parseNestedType(name)
	}
	return parseFlatType(name)
}

// parseFlatType reads the name of a type that contains no struct or map.
func parseFlatType(name string) (Type, error) {
	m := typeSyntax.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(name), "")))
	for kind := KindString; m != nil && kind <= KindContentRef; kind++ {
		if kindNames[kind] != m[2] || kind == KindArray || strings.Count(m[1], "<") != len(m[5]) {
			continue
		}
		first, _ := strconv.Atoi(m[3]) // An absent parameter is 0.
		second, _ := strconv.Atoi(m[4])
		t := Type{kind: kind, depth: len(m[5]), precision: second, scale: first}
		if kind == KindDecimal {
			t.precision, t.scale = first, second
		}
		return t, t.Validate()
	}
	return Type{}, Errorf(ErrInvalid, "unknown type %q: the types are string, int64, float64, decimal(p,s), "+
		"bool, date, time, timestamp, datetime, bytes, json, array<T>, struct<name: T>, map<K, V> and content_ref", name)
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

// UnmarshalText reads the name of a type.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}
