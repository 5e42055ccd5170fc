package formats

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// An Editor is a [Table] that can write a copy of its file with some rows changed. A format
// whose tables are Editors sets [Definition.Editable].
type Editor interface {
	// Rewrite writes the whole edited file to w. It should copy the bytes that the edit does not
	// touch, and must encode the rest in the file's own types and dialect. It must fail with
	// [connector.ErrInvalid] on a value that would not read back the same.
	Rewrite(ctx context.Context, w io.Writer, edit Edit) error
}

// An Edit deletes, updates and appends rows. Berth fills it in, and the table that carries it
// out calls its functions. Any of them may be nil.
type Edit struct {
	// Request names the fields that Match needs. Its MayMatch rules out the parts of the file
	// in which no row changes.
	Request

	// Match decides what happens to the rows of a batch, which must have the fields of Request.
	// The table must pass it each row exactly once, apart from the rows that Request rules out.
	// It may call Match concurrently, and in any order. If Match is nil, no existing row changes.
	Match func(batch arrow.RecordBatch) (Change, error)

	// Rematch, unless it is nil, returns the same as Match, but may be given a row any number of times.
	// A table that finds many changed rows before it rewrites them may then release the new values that
	// Match returns, and get them again from [Edit.NewValuesOf], so that it need not hold them in memory.
	Rematch func(batch arrow.RecordBatch) (Change, error)

	// Sample must be shown the first [MaxSampleRows] rows that Match changes, in file order, with
	// every field and with their old values. They appear in the plan.
	Sample func(rows arrow.RecordBatch)

	// Append returns the rows to add at the end, in the table's schema. The table must call it
	// only after the last call of Match has returned, and must release the rows.
	Append func() (array.RecordReader, error)

	// Note may be called with anything that the user should know before applying the edit.
	Note func(text string)

	// Purge says that no trace of a changed row may remain. The table must then encode again
	// whatever could hold one, such as a dictionary, in place of copying it.
	Purge bool
}

// NewValuesOf returns the new values of some rows that Match has updated. batch must have every field
// of the table, and Rematch must not be nil. The caller releases the result.
func (e Edit) NewValuesOf(batch arrow.RecordBatch, rows []int32) (arrow.RecordBatch, error) {
	requested := selectColumns(batch, e.Fields)
	defer requested.Release()
	updated := column.TakeBatch(pool.Allocator, requested, rows)
	defer updated.Release()
	change, err := e.Rematch(updated)
	if err == nil && (len(change.Rows) != len(rows) || change.NewValues == nil) {
		releaseIfAny(change.NewValues)
		return nil, connector.Errorf(connector.ErrInvalid, "the edit's Rematch does not update the same rows as its Match")
	}
	return change.NewValues, err
}

// MaxSampleRows is the most rows that [Edit.Sample] is shown.
const MaxSampleRows = 5

// A Change deletes or updates some rows of a batch.
type Change struct {
	// Rows are indices into the batch, in ascending order.
	Rows []int32

	// NewValues is nil if the rows are deleted. Otherwise it has one row of new values for each of
	// Rows. Its columns are some of the table's fields, with the same names and types, and the
	// other fields keep their values. The table must release it.
	NewValues arrow.RecordBatch
}
