package text

import (
	"context"
	"errors"
	"io"

	"github.com/berthdata/berth/formats"
)

// A Source is a file whose syntax is known, and whose types are not yet.
type Source struct {
	formats.Input
	Syntax Syntax
	// SplitRecord returns the values of one record of a CSV file, however many it has.
	SplitRecord func(line int, text []byte) Record
	// KeepsShape, unless it is nil, reports whether an edited copy of the file would be
	// read with the same header and fields.
	KeepsShape func(edited formats.Input) (bool, error)

	Sheet      Sheet // in place of a Syntax
	SheetBytes int64 // what its workbook unpacks to

	Start  int64    // the offset in the text of the first record
	Line   int64    // its line
	Fields int      // the cells of a row
	Names  []string // of the first fields; the others are always empty
	Notes  []string

	// JSON says that cells are JSON values, whose quotes tell their type.
	JSON bool
	// AllQuoted says that quotes mean nothing, so that "" is NULL.
	AllQuoted bool
	// Guessed says that Names may lack keys of the sample, in which case [Open] must fail.
	Guessed bool
	// BlockSize, unless it is 0, replaces the usual size of a block.
	BlockSize int

	headerless       bool // the fields are named by their place
	notedSecondTable bool // Notes already names a second table

	repeated     map[string]bool // the names that the header has more than once
	nestedFields int             // of the structs in a row, which take as much memory as its own fields
	rowBytes     int             // the mean length of a sampled row
}

// The default sample is the rows in the first sampleBytes, and at least sampleRows.
const (
	sampleBytes = 1 << 20
	sampleRows  = 100
)

// Sample shows visit the blocks that hold the rows of Options.Sample, cut down
// to those rows. It tells whether they were the whole file.
func (s *Source) Sample(ctx context.Context, visit func(*Block) error) (whole bool, err error) {
	r, err := s.relay(true, nil)
	if err != nil {
		return false, err
	}
	for seen, more := 0, true; more; {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		split, err := r.next()
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
		b := split()
		if b == nil {
			continue
		}
		s.rowBytes = int((b.Offset + int64(b.End)) / int64(max(seen+len(b.Rows), 1)))
		rows := 0
		for rows < len(b.Rows) && s.inSample(seen+rows, b.Offset+int64(b.Rows[rows].Start)) {
			rows++
		}
		more = rows == len(b.Rows) && s.inSample(seen+rows, b.Offset+int64(b.End)) || b.Final && rows == len(b.Rows)
		if rows < len(b.Rows) {
			b.keepBefore(b.Rows[rows].Start)
		}
		if err = s.fatal(b, seen); err == nil {
			err = visit(b)
		}
		if left := sampleBytes - b.Offset - int64(b.End); s.Options.Sample == 0 && left >= 0 {
			r.size = min(r.size, int(left)+smallBlock) // Little more than the sample is read.
		}
		seen, more = seen+rows, more && !b.hasFatal()
		if b.Release(); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (s *Source) inSample(row int, offset int64) bool {
	if rows := s.Options.Sample; rows != 0 {
		return rows < 0 || row < rows
	}
	return offset < sampleBytes || row < sampleRows
}

// fatal returns the fault that ends the file before its first row. A later one
// is left to the read, which may stop short of it.
func (s *Source) fatal(b *Block, seen int) error {
	for _, f := range b.Faults {
		if f.Kind != nil && seen+b.rowsBefore(f.Start) == 0 {
			return s.ErrorOf(b, f)
		}
	}
	return nil
}
