package formats

import (
	"context"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A RecordCopier is an [Editor] whose file stores each row as one record of text. When an update
// moves a row to another file, Berth copies its record, so that the cells which are not set keep
// their text. The rows of any other table are decoded and written again.
type RecordCopier interface {
	// RecordFile returns nil if the file has no such records.
	RecordFile() (RecordFile, error)
}

// RecordFileOf returns the records of a table, or nil if it is not a [RecordCopier].
func RecordFileOf(table Table) (RecordFile, error) {
	if copier, ok := table.(RecordCopier); ok {
		return copier.RecordFile()
	}
	return nil, nil
}

// A RecordFile reads the records of one file, and writes other files like it.
type RecordFile interface {
	// Signature must be the same for two files only if they have the same header and dialect, and
	// each record of one would be the same row in the other.
	Signature() string

	// Changed yields the rows that edit.Match changes, in file order. Their records have the new values.
	// If a [Change] has no NewValues, its records are yielded as they are. The result is valid until yield returns.
	Changed(ctx context.Context, edit Edit) iter.Seq2[Records, error]

	// WriteLike writes a file that is like this one, but has other records, and returns their number.
	// The last column of rows has them, as Changed gave them for files with the same Signature.
	WriteLike(ctx context.Context, w io.Writer, rows array.RecordReader) (int64, error)
}

// Records are some rows of a [RecordFile].
type Records struct {
	Requested arrow.RecordBatch // the fields that the edit requests, with their old values
	Text      *array.Binary     // the record of each row
}
