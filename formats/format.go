package formats

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// A Format reads and writes one kind of file. One value serves every file, so its methods
// must be safe for concurrent use.
type Format interface {
	// Open finds the columns of a file. It should read as little as it can, and may be called
	// more than once for the same file. It must report a malformed file with a
	// [connector.ParseError], and one that exceeds in.Limits with [connector.ErrLimit].
	// The table may keep in.File, which stays readable for as long as the table is used.
	Open(ctx context.Context, in Input) (Table, error)

	// Write encodes all of rows as one complete file, and returns how many rows it wrote.
	// It must fail with [connector.ErrInvalid] on a value that would not read back the same,
	// and must fail if rows ends with an error. It must not release rows.
	// It may leave partial output when it fails.
	Write(ctx context.Context, out Output, rows array.RecordReader) (int64, error)
}

// An Input is a file, and how to read it.
type Input struct {
	// Name identifies the file in errors and notes. It need not be a path that can be opened.
	Name string

	File    File
	Options Options

	// Limits bound what the file may cost to read. A zero field stands for its default,
	// which [connector.Limits.WithDefaults] fills in.
	Limits connector.Limits

	// Siblings is the zero value unless the file is one of several in its table.
	Siblings Siblings
}

// An Output is where to write a file, and how.
type Output struct {
	// Writer must be called by one goroutine at a time. It may be unbuffered, so a format
	// should write large slices.
	Writer io.Writer

	Options Options

	// Style applies only to text files.
	Style Style

	// Threads is how many goroutines may encode at once. 0 means GOMAXPROCS.
	Threads int
}
