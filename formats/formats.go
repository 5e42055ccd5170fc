// Package formats turns the bytes of one file into Arrow batches, and back. It
// knows nothing of roots or journals.
//
// A [Format] opens a file as a [Table], which cuts itself into jobs. [Read]
// runs those jobs on all cores and does everything that is the same for every
// format: types, projection, filters and limits.
package formats

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
)

// A Format reads and writes one kind of file.
type Format interface {
	// Open reads as little of in as tells its columns.
	Open(ctx context.Context, in Input) (Table, error)

	// Write encodes all of rows, which it does not release, and counts them. A
	// value that would not read back the same fails with connector.ErrInvalid.
	Write(ctx context.Context, out Output, rows array.RecordReader) (int64, error)
}

// A File is bytes of a known size. ReadAt is safe for concurrent use.
type File interface {
	io.ReaderAt
	Size() int64
}

// IsDistant tells whether each read of a file is a request to a server, so that few
// large ones are best. Such a file says so with the method Distant() bool.
func IsDistant(file File) bool {
	f, ok := file.(interface{ Distant() bool })
	return ok && f.Distant()
}

// A DecompressionObserver is a [File] that wants to see its text while a format decompresses it.
type DecompressionObserver interface {
	// ObserveDecompression is called each time that a format starts to decompress the file from
	// its beginning. Unless text is nil, it is given all that is decompressed, and must not
	// fail. done is called if the end is reached.
	ObserveDecompression() (text io.Writer, done func())
}

// An Input is a file and how to read it.
type Input struct {
	Name    string // for messages
	File    File
	Options Options
	Limits  connector.Limits // zero fields take their defaults

	Siblings Siblings // if the table has other files
}

// An Output is where to write a file, and how.
type Output struct {
	Writer  io.Writer // called by one goroutine at a time, with large slices
	Options Options
	Style   Style // of a text file
	Threads int   // 0 means GOMAXPROCS
}

// A Table is an opened file. It holds nothing that needs closing, and can be
// scanned any number of times, also at once.
type Table interface {
	// Layout tells what Open found.
	Layout() Layout

	// Scan prepares to decode the rows.
	Scan(ctx context.Context, req Request) (Cursor, error)
}

// A Layout is what is known of a table before its rows are read.
type Layout struct {
	// Schema has the file's own types. In a text format those are the declared
	// and inferred ones.
	Schema *arrow.Schema

	// Virtual are fields that are read only when they are named. In a [Request]
	// they are numbered after those of Schema.
	Virtual []arrow.Field

	// Rows is the number of rows, or -1 if only reading them would tell.
	Rows int64

	// Size is the bytes that a scan may need, or 0 if that is not known.
	Size int64

	// MostDecoded bounds the bytes of all the rows in memory, or is 0 if nothing does.
	MostDecoded int64

	// RowBytes is the mean size in the file of the rows that were sampled, or 0 if none were.
	RowBytes int

	// Evidence has an element for each field of Schema, if the file does not carry its types.
	Evidence []Evidence

	// InferredFields stands in for Evidence in a table of many files. It reports for each field of
	// Schema whether some file leaves its type to inference. Such a table is a [Reparser].
	InferredFields []bool

	// Currencies has the currency of each column of amounts, as far as the sample and the scans
	// of the table have shown it. It is nil if the table has no text.
	Currencies *Currencies

	// Options are those of the Input, completed with what was found. Opening
	// another file with them gives the same types or an error.
	Options Options

	// Notes say what was decided without being declared, and why.
	Notes []string
}

// A Request is the part of a scan that a [Table] has to do itself.
type Request struct {
	// Fields are the fields of the schema to decode, in ascending order. With
	// none, batches carry only their number of rows.
	Fields []int

	// MayMatch, unless it is nil, tells which of some parts of the file could hold
	// a wanted row, given the statistics of each field that it asks about.
	MayMatch func(parts int, bounds func(field int) Bounds) []bool

	// Select, if there is a MayMatch, is the exact filter, for a table that would
	// rather not decode every field of every row. Given the arrays of the Tested
	// fields, it returns the ascending rows that the reader may want. It is safe
	// for concurrent use. Tested ascend, and are among Fields.
	Select func(columns []arrow.Array, rows int) []int32
	Tested []int

	// Limit, unless it is 0, hints that the reader will stop after so many rows.
	Limit int64

	// Tolerant asks a job to leave out bad rows, and report them as [BadRows].
	Tolerant bool

	// Unpacked, unless it is nil, counts the bytes that the scan decompresses together
	// with those of the other files of a read, for Limits.Bytes to bound them all.
	Unpacked *atomic.Int64

	// Allocator provides the batches. It may return memory that is not zeroed.
	Allocator memory.Allocator
}

// Bounds are the statistics of one field, with an element for each part of a
// file. The zero value says that nothing is known. The Table owns the arrays.
type Bounds struct {
	// Min and Max have the field's type, and are NULL where the bound is unknown.
	// They say nothing of NaN, which any part may hold.
	Min, Max arrow.Array

	// NoNulls and AllNulls are true only where that is certain.
	NoNulls, AllNulls []bool
}

// A Cursor cuts a scan into jobs.
type Cursor interface {
	// Next returns the next job in file order, or io.EOF. Calls do not overlap, so
	// slow work belongs in the job. Each job is run exactly once, as soon as it is
	// returned, and so may wait for an earlier one.
	Next() (Job, error)

	// Stats counts files and row groups. It may be called at any time.
	Stats() connector.Stats

	// Notes says what the jobs have decided so far. It may be called at any time.
	Notes() []string

	// Close frees the cursor after its jobs have returned.
	Close()
}

// A Job decodes one batch, which its caller then owns, or none. It may return
// the rows that precede a fault together with that fault.
type Job = func() (arrow.RecordBatch, error)

// BadRows is the error of a job that has left some rows out. It does not end
// the scan, unless it has a Fatal fault that follows them.
type BadRows struct {
	Rows  []connector.BadRow
	Fatal error
}

func (b *BadRows) Error() string { return b.Rows[0].Error() }
