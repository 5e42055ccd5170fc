package split

import (
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
)

// A Syntax finds the records and cells of one file. It must be safe for concurrent use.
type Syntax interface {
	// Cut returns the likely end of the last whole record in text, or 0 if there seems to be
	// none. It may be wrong.
	Cut(text []byte) int

	// Split fills in the cells, rows, faults and End of b, whose text starts with a record.
	// Unless b is final, Split must stop before a record that may be incomplete.
	Split(b *raw.Block)

	// Unescape is the [raw.UnescapeFunc] of the cells.
	Unescape(dst, text []byte, quoted bool) ([]byte, bool)
}

// A Sheet is a spreadsheet, whose cells have types of their own. In its blocks, a [raw.Quoted]
// cell is text and a [raw.Unreadable] cell has no value. Any other cell is a number, a boolean,
// a date or a time, written as package scalar parses it.
type Sheet interface {
	// Blocks starts a pass over the rows. The function that it returns gives each block in turn,
	// and then io.EOF. If startSmall is true, the caller may need only the first rows.
	Blocks(startSmall bool) (func() (*raw.Block, error), error)

	// WhyUnreadable says what is wrong with an unreadable cell that has the given text.
	WhyUnreadable(cell string) string
}

// A Body describes the rows of a file, which follow its header and anything above that.
// Exactly one of Syntax and Sheet is set.
type Body struct {
	formats.Input

	Syntax Syntax
	// ParseRecord returns the values of one record of a CSV file, however many it has.
	ParseRecord func(line int, text []byte) raw.Record
	// JSON says that the records are JSON objects, and the cells are JSON values.
	JSON bool

	Sheet Sheet
	// SheetBytes is the unpacked size of the sheet's workbook, which counts towards the limit on bytes.
	SheetBytes int64

	Start  int64 // the offset of the first record in the file's text
	Line   int64 // the line of the first record
	Fields int   // the number of cells in each row

	// The remaining fields affect only the size of the blocks.

	BlockSize    int // replaces the default size, unless it is 0
	NestedFields int // the struct fields in a row, each of which takes as much memory as a cell
	RowBytes     int // the mean length of a row; Sample sets it
}

// Column returns the cells of one field of a block.
func (body *Body) Column(b *raw.Block, field int) *raw.Column {
	c := b.Column(field, body.Fields)
	c.JSON = body.JSON
	if body.Sheet != nil {
		c.Unescape = raw.RejectEscaped
	} else {
		c.Unescape = body.Syntax.Unescape
	}
	return c
}

// EndsFile reports whether b is the final block, or only an empty block can follow it.
func (body *Body) EndsFile(b *raw.Block) bool {
	return b.Final || body.Sheet == nil && body.Start+b.Offset+int64(b.End) == body.File.Size()
}
