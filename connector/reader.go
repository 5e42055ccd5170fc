package connector

import (
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/arrowutil/inferred"
)

// Stats count the work of one read so far.
type Stats struct {
	Rows             int64 `json:"rows"`
	BytesRead        int64 `json:"bytes_read"`
	FilesRead        int64 `json:"files_read"`
	FilesSkipped     int64 `json:"files_skipped"`
	RowGroupsRead    int64 `json:"row_groups_read"`
	RowGroupsSkipped int64 `json:"row_groups_skipped"`
}

// Batches is the source of the rows in a [Reader]. A connector implements it, and passes it to
// [NewReader].
//
// It may also implement [Reparser], and any of the following methods. The Reader's methods of the
// same names explain them.
//
//	Origins() []Origin
//	MarkConverted(column string)
//	Currency(column string) string
type Batches interface {
	// Next returns the next batch, which the caller then owns. After the last batch it must return
	// [io.EOF] itself, not wrapped. It is not called again once it has returned an error.
	Next() (arrow.RecordBatch, error)

	// Stats reports the work so far, and must still work after Close. It may leave Rows at zero,
	// because the Reader counts them.
	Stats() Stats

	// Notes explains, for people, what the read has decided so far without being told.
	// It must still work after Close.
	Notes() []string

	// Close stops the work and frees what it holds. It must be safe to call more than once, and
	// while Next is blocked in another goroutine.
	Close()
}

// A Reader streams the rows of a [Scan] as Arrow batches. It implements [array.RecordReader].
// A batch is valid until the next call of Next, unless the caller retains it.
type Reader struct {
	schema  *arrow.Schema
	origin  Origin
	batches Batches
	refs    atomic.Int64
	current arrow.RecordBatch
	rows    int64
	err     error

	released  bool
	converted []string // see MarkConverted
}

var _ array.RecordReader = (*Reader)(nil)

// NewReader returns a Reader for a connector's batches, all of which must have the given schema.
// The Reader closes batches when they end or fail, and when it is released.
func NewReader(schema *arrow.Schema, origin Origin, batches Batches) *Reader {
	r := &Reader{schema: schema, origin: origin, batches: batches}
	r.refs.Store(1)
	return r
}

// Schema returns the schema of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Origin identifies the version of the data that is being read.
func (r *Reader) Origin() Origin { return r.origin }

// Origins identifies all the data that the rows were made from. For a scan, that is
// [Reader.Origin], followed by each file if the table is a folder or a glob.
//
// An effect that is given the Reader uses this to prevent lost updates. It fails with [ErrConflict]
// if the table that it changes, or one of that table's files, is listed here and has since changed.
func (r *Reader) Origins() []Origin {
	if combined, ok := r.batches.(interface{ Origins() []Origin }); ok {
		return combined.Origins()
	}
	return []Origin{r.origin}
}

// Next moves to the next batch. When it returns false, check Err.
func (r *Reader) Next() bool {
	r.releaseCurrent()
	if r.released { // The closed batches would return EOF, which would look like a complete read.
		r.err = Errorf(ErrInvalid, "the reader was already released")
	}
	if r.err != nil {
		return false
	}
	r.current, r.err = r.batches.Next()
	if r.err != nil {
		r.batches.Close()
		return false
	}
	r.rows += r.current.NumRows()
	return true
}

// RecordBatch returns the current batch.
func (r *Reader) RecordBatch() arrow.RecordBatch { return r.current }

// Record is the older name of RecordBatch, which [array.RecordReader] requires.
func (r *Reader) Record() arrow.RecordBatch { return r.current }

// Err returns the error that ended the read, or nil if the rows ran out.
func (r *Reader) Err() error {
	if r.err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
		return nil
	}
	return r.err
}

// Stats reports the work so far. It can be called after Release.
func (r *Reader) Stats() Stats {
	stats := r.batches.Stats()
	stats.Rows = r.rows
	return stats
}

// Notes explains what the reader has decided so far without being told, such as which separator a
// file has, or that a column is left as text. It can be called after Release.
func (r *Reader) Notes() []string {
	return inferred.WithoutTextNotes(r.batches.Notes(), r.converted...)
}

// MarkConverted records that the consumer converts a string column to another type. That withdraws
// any note which says that the column is read as text. The call is passed on to the [Batches],
// which may report the same notes elsewhere, as those of a query do.
func (r *Reader) MarkConverted(column string) {
	r.converted = append(r.converted, column)
	if other, ok := r.batches.(interface{ MarkConverted(string) }); ok {
		other.MarkConverted(column)
	}
}

// Currency returns the currency of a number column that was parsed from amounts such as $5.00.
// It returns "" if no such amount has been read so far. It can be called after Release.
func (r *Reader) Currency(column string) string {
	if amounts, ok := r.batches.(interface{ Currency(string) string }); ok {
		return amounts.Currency(column)
	}
	return ""
}

// Retain adds a reference.
func (r *Reader) Retain() { r.refs.Add(1) }

// Release drops a reference. Dropping the last one stops the read. Further calls do nothing, so a
// deferred Release is always safe.
func (r *Reader) Release() {
	if r.refs.Add(-1) != 0 {
		return
	}
	r.releaseCurrent()
	r.batches.Close()
	r.released = true
}

func (r *Reader) releaseCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}
