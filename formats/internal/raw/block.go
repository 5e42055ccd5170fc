package raw

import (
	"bytes"
	"slices"
	"sort"
	"sync"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Block is a run of consecutive records of a file. It is not safe for concurrent use.
type Block struct {
	Text   []byte
	Final  bool  // the block ends the file
	Line   int64 // the line of the file on which Text starts
	Offset int64 // the distance in bytes from the file's first record to Text

	// Splitting fills in the following fields.

	Cells       []Cell  // in row order, with one cell for each field of the file
	Rows        []Span  // the good records
	Faults      []Fault // the bad records
	UnknownKeys []Fault // JSON keys that are not columns, in records that are otherwise good
	Warning     Fault   // the first good record that may have been split wrongly; unset if its Reason is empty
	EmptyRows   int     // the number of empty records that were skipped
	End         int     // the offset in Text at which splitting stopped

	// Marks is scratch space in which a splitter lists the offsets of separators and quotes.
	Marks []uint32

	// RowNumbers is set for a spreadsheet, whose line numbers cannot be found by counting line ends.
	RowNumbers []RowNumber
	// Note, unless it is empty, is passed on to the user with the other notes of the read.
	Note string
	// Footer is set in the final block. It has the first lines that skip_footer leaves out.
	Footer []Record

	arrays []arrayIndex // by field

	// LineAt remembers that Text[:countedTo] has countedLines line ends.
	countedTo    uint32
	countedLines int64
}

// A RowNumber gives the row number of the record that starts at an offset in a block's text.
type RowNumber struct{ Start, Line uint32 }

var blockPool = sync.Pool{New: func() any { return new(Block) }}

// NewBlock returns an unsplit block. The block takes ownership of text, which must come
// from package pool.
func NewBlock(text []byte, final bool) *Block {
	b := blockPool.Get().(*Block)
	b.Text, b.Final = text, final
	b.Reset()
	return b
}

// Reset discards the results of splitting, and keeps their memory for reuse.
func (b *Block) Reset() {
	*b = Block{
		Text: b.Text, Final: b.Final, Line: b.Line, Offset: b.Offset, Marks: b.Marks,
		Cells: b.Cells[:0], Rows: b.Rows[:0], RowNumbers: b.RowNumbers[:0], arrays: b.arrays[:0],
	}
}

// Release recycles the block and its text. Neither may be used afterwards.
func (b *Block) Release() {
	pool.Put(b.Text)
	b.Text = nil
	blockPool.Put(b)
}

// LineAt returns the line of the file that contains an offset in the block's text.
// It resumes counting from the previous call, so calls in ascending order take one pass in all.
func (b *Block) LineAt(offset uint32) int64 {
	if len(b.RowNumbers) > 0 {
		return b.rowNumberAt(offset)
	}
	if offset < b.countedTo {
		b.countedTo, b.countedLines = 0, 0
	}
	b.countedLines += CountLines(b.Text[b.countedTo:offset])
	b.countedTo = offset
	return b.Line + b.countedLines
}

func (b *Block) rowNumberAt(offset uint32) int64 {
	next := sort.Search(len(b.RowNumbers), func(i int) bool { return b.RowNumbers[i].Start > offset })
	return int64(b.RowNumbers[next-1].Line)
}

// LineOf returns the line on which a record starts. It skips leading white space, because
// the span of an element of a JSON array includes the white space before the element.
func (b *Block) LineOf(record Span) int64 {
	text := record.In(b.Text)
	if trimmed := bytes.TrimLeft(text, " \t\r\n"); len(trimmed) > 0 {
		record.Start += uint32(len(text) - len(trimmed))
	}
	return b.LineAt(record.Start)
}

// RowsBefore returns the number of rows that end at or before offset.
func (b *Block) RowsBefore(offset uint32) int {
	return sort.Search(len(b.Rows), func(i int) bool { return b.Rows[i].End > offset })
}

// Truncate removes the rows, faults and unknown keys from offset on.
func (b *Block) Truncate(offset uint32) {
	isRemoved := func(f Fault) bool { return f.Start >= offset }
	b.Rows = b.Rows[:b.RowsBefore(offset)]
	b.Faults = slices.DeleteFunc(b.Faults, isRemoved)
	b.UnknownKeys = slices.DeleteFunc(b.UnknownKeys, isRemoved)
}
