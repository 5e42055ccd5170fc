// Package text is what the text formats share: everything but their syntax.
//
// A file is decoded to UTF-8 and cut into blocks. On each core, a [Syntax]
// splits a block into a grid of cells, and each wanted column of the grid is
// then parsed straight into its Arrow buffer, by a loop made for its type.
package text

import (
	"bytes"
	"slices"
	"sync"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A Syntax finds the records and cells of one file.
type Syntax interface {
	// Cut guesses where the last whole record of text ends, or returns 0. A wrong
	// guess costs only time.
	Cut(text []byte) int

	// Split fills in the cells, rows, faults and End of b, whose text starts at a
	// record. Unless b is final, it stops before a record that may be incomplete.
	Split(b *Block)

	// Unescape appends what the text of an escaped cell stands for, which is never longer.
	Unescape(dst, text []byte, quoted bool) ([]byte, bool)

	// Encoder writes further records like the file's own.
	Encoder(lineEnd string) Encoder
}

// A Cell is a stretch of a block's text, without its quotes. The zero Cell, and
// any other that is empty and has no flags, is NULL.
type Cell struct {
	Start uint32
	Size  uint32 // with the flags below
}

// The flags in the Size of a [Cell].
const (
	Quoted  = 1 << 31
	Escaped = 1 << 30
)

// Len returns the length of the cell's text.
func (c Cell) Len() uint32 { return c.Size &^ (Quoted | Escaped) }

// In returns the cell's text, still escaped.
func (c Cell) In(text []byte) []byte { return text[c.Start : c.Start+c.Len()] }

// A Span is a record's stretch of a block's text, with its line end.
type Span struct{ Start, End uint32 }

// A Block is some whole records of a file.
type Block struct {
	Text   []byte
	Final  bool  // it ends the file
	Line   int64 // the line on which it starts
	Offset int64 // its distance from the first record

	Cells   []Cell   // row by row, as many to a row as the file has fields
	Rows    []Span   // the good records
	Faults  []Fault  // the bad ones
	Strays  []Fault  // values that belong to no field, in records that are otherwise good
	Doubt   Fault    // the first good record that may have been split wrongly, if it has a Reason
	Skipped int      // the empty ones
	End     int      // where the unsplit rest begins
	Marks   []uint32 // scratch space for Split

	Numbers []RowNumber // of each record of a Sheet, whose lines cannot be counted
	Remark  string      // a note for the reader
	Footer  []Record    // in the final block, the first lines that skip_footer leaves out

	lists   []lists // by field
	counted uint32  // lineAt has found so many lines up to here
	lines   int64
}

var blocks = sync.Pool{New: func() any { return new(Block) }}

// NewBlock returns a block that owns text, which comes from package pool.
func NewBlock(text []byte, final bool) *Block {
	b := blocks.Get().(*Block)
	b.Text, b.Final = text, final
	b.reset()
	return b
}

func (b *Block) reset() {
	b.Cells, b.Rows, b.Faults, b.Strays, b.Skipped, b.End = b.Cells[:0], b.Rows[:0], nil, nil, 0, 0
	b.Numbers, b.Remark, b.counted, b.lines = b.Numbers[:0], "", 0, 0
	b.lists, b.Doubt, b.Footer = b.lists[:0], Fault{}, nil
}

// Release recycles b and its text.
func (b *Block) Release() {
	pool.Put(b.Text)
	b.Text = nil
	blocks.Put(b)
}

// lineAt returns the line of an offset in the text. It counts on from the last
// one, so asking in order takes one pass.
func (b *Block) lineAt(offset uint32) int64 {
	if len(b.Numbers) > 0 {
		return b.numberAt(offset)
	}
	if offset < b.counted {
		b.counted, b.lines = 0, 0
	}
	b.lines += CountLines(b.Text[b.counted:offset])
	b.counted = offset
	return b.Line + b.lines
}

// lineOf returns the line of a record. In a JSON array, its span starts with
// the white space before it.
func (b *Block) lineOf(span Span) int64 {
	record := b.Text[span.Start:span.End]
	if text := bytes.TrimLeft(record, " \t\r\n"); len(text) > 0 {
		span.Start += uint32(len(record) - len(text))
	}
	return b.lineAt(span.Start)
}

// CountLines counts the line ends in text: LF, CRLF and CR.
func CountLines(text []byte) int64 {
	n := bytes.Count(text, []byte{'\n'})
	for {
		i := bytes.IndexByte(text, '\r')
		if i < 0 {
			return int64(n)
		}
		if text = text[i+1:]; len(text) == 0 || text[0] != '\n' {
			n++
		}
	}
}

// LastLineEnd returns the offset after the last line end of text, or 0. A CR in
// the last byte does not count, since an LF may follow it.
func LastLineEnd(text []byte) int {
	for i, c := range slices.Backward(text) {
		if c == '\n' || c == '\r' && i < len(text)-1 {
			return i + 1
		}
	}
	return 0
}

// LineStart returns the offset of a line, or the length of src if it has too few.
func LineStart(src []byte, line int) int {
	rest := src
	for range line - 1 {
		i := bytes.IndexAny(rest, "\r\n")
		if i < 0 {
			return len(src)
		}
		if bytes.HasPrefix(rest[i:], []byte("\r\n")) {
			i++
		}
		rest = rest[i+1:]
	}
	return len(src) - len(rest)
}
