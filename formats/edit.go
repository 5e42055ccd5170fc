package formats

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// An Editor is a [Table] that can write its file again with some rows changed.
type Editor interface {
	// Rewrite writes the edited file to w. It copies as bytes what the edit does
	// not touch, and encodes the rest in the file's own types and dialect. A value
	// that would not read back the same fails with connector.ErrInvalid.
	Rewrite(ctx context.Context, w io.Writer, edit Edit) error
}

// An Edit deletes, updates and appends rows.
type Edit struct {
	// Request names the fields that Match needs, and the parts that it could match.
	Request

	// Match, unless it is nil, tells what becomes of the rows of a batch of those
	// fields. It is called once for each row, on many goroutines and in no order.
	Match func(batch arrow.RecordBatch) (Change, error)

	// Sample, unless it is nil, is shown the first [SampleRows] rows that Match
	// changes, as they were and with every field, in file order.
	Sample func(rows arrow.RecordBatch)

	// Append, unless it is nil, is called after the last Match, and gives the rows
	// to add at the end. They have the table's schema, and Rewrite releases them.
	Append func() (array.RecordReader, error)

	// Note, unless it is nil, is told what a user should know before the edit is applied.
	Note func(text string)

	// Purge encodes afresh all that could otherwise hold a trace of a changed row.
	Purge bool
}

// SampleRows is the most rows that [Edit.Sample] is shown.
const SampleRows = 5

// A Change is what becomes of some rows of a batch.
type Change struct {
	// Rows ascend.
	Rows []int32

	// With is nil to delete the rows. Otherwise it has a row for each, with new
	// values for some of the table's fields, under their names and in their types.
	// The other fields keep their values. Rewrite releases it.
	With arrow.RecordBatch
}
