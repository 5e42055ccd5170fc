package formats

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// Siblings is what the other files of a table say of how to read one of them.
type Siblings struct {
	// ShareOptions says that the table may have other files, to which an option applies as well.
	ShareOptions bool

	// Optional are the declared columns that this file may lack.
	Optional []string

	// DecimalCommas says that some have those, so that 1.234 allows two readings.
	DecimalCommas bool

	// Currencies, unless it is nil, is shared by all the files, so that a column of
	// amounts has the same currency in each.
	Currencies *Currencies
}

// Evidence is what the sample of a text file shows of one column.
type Evidence struct {
	Inferred  bool // its type is not declared
	Empty     bool // it is text only for want of values
	Ambiguous bool // it is text only because its values allow two readings

	DecimalMark, DateFormat string // empty unless they were given or proven

	Numbers  NumberHints // zero if there is a DecimalMark
	Currency string      // of the first amount that has one, in a declared column

	// Wider and ExceedsFloat are set under [Options.FindWider]. Wider is the narrowest type for the
	// numbers or dates that the column's type does not hold, and is zero if there are none. For
	// a float64 column it is the narrowest decimal for all of its numbers, if there is one.
	// ExceedsFloat says that a float64 would lose digits of some number of the column.
	Wider        connector.Type
	ExceedsFloat bool

	// Shape is set for a column that is read with structs. It is the column's type, but with
	// Arrow's null type for each field that had no value, and which other files may settle.
	Shape arrow.DataType
}

// A Model is a [Table] that can spare other files the search for their shape and types.
type Model interface {
	// OpenLike returns the table of a whole file that begins as the model does, or
	// else nil. Nothing is sampled, so a fault in it may only mean that it differs
	// further on, and has to be opened for itself.
	OpenLike(name string, content []byte) Table
}
