package simd

import (
	"time"

	"github.com/berthdata/berth/formats/internal/datefmt"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A Kind is the type in which parsed values are stored.
type Kind byte

// Every kind is stored in 8 bytes except Date, which is stored in 4.
const (
	None      Kind = iota // no value of the column is plain
	Scaled                // an int64 that is the number times 10^Form.Fraction
	Float                 // a float64
	Date                  // days since 1970
	Datetime              // units of 10^-Form.Fraction seconds since 1970
	Timestamp             // like Datetime, but the text ends in Z
)

// A Form says which plain values fit a column, and how they are stored.
// The zero Form fits no value.
type Form struct {
	Kind  Kind
	Point byte // the decimal mark

	// Whole is the most digits that a number may have before the decimal mark.
	// For a date or a time, it is the exact length of the text without a fraction.
	Whole int64
	// Fraction is the most digits that a value may have after the decimal mark.
	Fraction int64

	Layout *datefmt.Fixed // of a date

	// Long says that any int64 or float64 fits the column, so that longer numbers are parsed too.
	Long bool
	// SkipQuoted says that a quoted cell is never plain.
	SkipQuoted bool
}

// DateForm returns the form of a [Date], [Datetime] or [Timestamp] with up to the given number
// of digits of a second.
func DateForm(kind Kind, layout *datefmt.Fixed, digits int64) Form {
	examples := [...]string{Date: time.DateOnly, Datetime: time.DateTime, Timestamp: time.DateTime + "Z"}
	return Form{Kind: kind, Whole: int64(len(examples[kind])), Fraction: digits, Layout: layout}
}

// CanParse reports whether [Parse] may be called with this form and column.
func (f Form) CanParse(c *raw.Column) bool {
	const loadSize = 16 // The assembly loads this many bytes of text at once.
	return Enabled && f.Kind != None && c.Len > 0 && len(c.Text) >= loadSize
}

// A CopyJob holds the arguments of [CopyStrings] that stay the same for a whole column.
type CopyJob struct {
	Text   []byte  // the source
	Data   []byte  // the destination
	Ends   []int32 // receives the offset in Data at which each row ends
	Cells  []raw.Cell
	Stride int

	// A cell can be copied if it is NULL, or if its Size&FlagMask equals WantFlags.
	FlagMask, WantFlags uint32
}
