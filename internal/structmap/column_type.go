package structmap

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
)

// A TypeSystem describes the column types of package connector.
type TypeSystem interface {
	// Parse returns the type that has a name such as "decimal(10,2)", or an error if none does.
	Parse(name string) (*ColumnType, error)

	// Describe returns the type of a column that is stored as dt. If no column type holds dt,
	// the result has no Kind.
	Describe(dt arrow.DataType) *ColumnType
}

// A ColumnType describes a connector.Type.
type ColumnType struct {
	Kind  Kind
	Name  string         // as it is written in a tag or a message
	Arrow arrow.DataType // the type of the arrays that are read or written
	Elem  *ColumnType    // of an array

	// GoType is the type of the column's values in a row that is a map[string]any or a []any.
	GoType reflect.Type

	// Precision is the total digits of a decimal. Scale is its digits after the point, or the
	// digits of a second in a time, timestamp or datetime, where 0 leaves the unit open.
	Precision, Scale int

	// truncates says that a time with more digits of a second than Scale loses them, and is not refused.
	truncates bool
}

// truncating returns the type as a field's tag means it: if that gives the digits of a second, the
// field's values are cut to them.
func (c *ColumnType) truncating() *ColumnType {
	tagged := *c
	if c.Kind == kindArray {
		tagged.Elem = c.Elem.truncating()
	}
	tagged.truncates = c.Kind.hasSeconds() && c.Scale > 0
	return &tagged
}

// innermost returns the type without the arrays around it.
func (c *ColumnType) innermost() *ColumnType {
	if c.Kind == kindArray {
		return c.Elem.innermost()
	}
	return c
}

func (c *ColumnType) String() string { return c.Name }

// nameInNanoseconds is for a type whose time unit is open, or an array of such a type. It returns the
// name of the same type with nanoseconds, or false for any other type.
func (c *ColumnType) nameInNanoseconds() (name string, isOpen bool) {
	switch c.Kind {
	case kindArray:
		elem, isOpen := c.Elem.nameInNanoseconds()
		return "array<" + elem + ">", isOpen
	case kindTime, kindTimestamp, kindDatetime:
		return string(c.Kind) + "(9)", c.Scale == 0
	}
	return "", false
}

// A Kind is the name of a column type, without its parameters.
type Kind string

const (
	kindString     Kind = "string"
	kindInt64      Kind = "int64"
	kindFloat64    Kind = "float64"
	kindDecimal    Kind = "decimal"
	kindBool       Kind = "bool"
	kindDate       Kind = "date"
	kindTime       Kind = "time"
	kindTimestamp  Kind = "timestamp"
	kindDatetime   Kind = "datetime"
	kindBytes      Kind = "bytes"
	kindJSON       Kind = "json"
	kindArray      Kind = "array"
	kindContentRef Kind = "content_ref"
)

func (k Kind) isNumber() bool { return k == kindInt64 || k == kindFloat64 || k == kindDecimal }

// hasDate reports whether values of the kind are a time.Time in Go.
func (k Kind) hasDate() bool { return k == kindDate || k == kindTimestamp || k == kindDatetime }

// hasSeconds reports whether a type of the kind says how many digits of a second it keeps.
func (k Kind) hasSeconds() bool { return k == kindTime || k == kindTimestamp || k == kindDatetime }

// defaultSecondDigits is how many digits of a second a type keeps if it leaves its unit open.
const defaultSecondDigits = 6

const secondsPerDay = 24 * 60 * 60
