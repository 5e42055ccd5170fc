package formats

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// Evidence is what the sample of a text file shows about one column. A table of many files
// combines the evidence of its files to choose one type for the column.
type Evidence struct {
	// Inferred says that the column's type was inferred, and not declared.
	Inferred bool

	// Empty says that the column is a string only because the sample has no values for it.
	Empty bool

	// Ambiguous says that the column is a string only because its values can be read in two
	// ways, as 01/02/2024 can.
	Ambiguous bool

	// DecimalMark and DateFormat are empty unless an option gave them or the sample proved them.
	DecimalMark, DateFormat string

	// Numbers is zero if there is a DecimalMark.
	Numbers NumberHints

	// Currency is that of the first amount that has one. It is set only for a declared column.
	Currency string

	// WiderType is set only under [Options.FindWider]. It is the narrowest type that holds the numbers
	// or dates which do not fit the column's type, or zero if they all fit. For a float64
	// column it is the narrowest decimal that holds all of its numbers, if there is one.
	WiderType connector.Type

	// ExceedsFloat is set only under [Options.FindWider]. It says that a float64 would lose digits
	// of some number in the column.
	ExceedsFloat bool

	// NestedType is set for a column that is read with structs. It is the column's type, except that a
	// field with no value in the sample has Arrow's null type, so that another file can decide it.
	NestedType arrow.DataType
}

// NumberHints describe a column of text whose numbers do not prove which decimal mark it uses.
// Every point in it is followed by exactly three digits, and so could be a thousands separator.
type NumberHints struct {
	Integers       bool `json:"integers,omitempty"`        // some number has no point, such as 12
	Points         bool `json:"points,omitempty"`          // some number has a point, which is assumed to be a decimal point
	PaddedDecimals bool `json:"padded_decimals,omitempty"` // some number with a point ends in a zero, such as 3.000
}

// Ambiguous reports whether the points may well be thousands separators, as in a column that has
// both 12 and 3.000. A program that pads its decimals would have written 12.000, and one that
// does not would have written 3.
func (h NumberHints) Ambiguous() bool { return h.Integers && h.PaddedDecimals }

// Merge returns the hints for a column that has the numbers of both h and other.
func (h NumberHints) Merge(other NumberHints) NumberHints {
	return NumberHints{
		Integers:       h.Integers || other.Integers,
		Points:         h.Points || other.Points,
		PaddedDecimals: h.PaddedDecimals || other.PaddedDecimals,
	}
}
