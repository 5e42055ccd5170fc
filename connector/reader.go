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

// Batches is what a connector implements to stand behind a [Reader].
type Batches interface {
	// Next returns a batch that the caller then owns, or [io.EOF] after the last.
	Next() (arrow.RecordBatch, error)

	// Stats reports the work so far, also after Close. The Reader counts Rows.
	Stats() Stats

	// Notes reports what the read has decided for itself so far.
	Notes() []string

	// Close stops the work and frees what it holds. It may be called more than
	// once, and while Next waits on another goroutine.
	Close()
}

// A Reader streams the rows of a [Scan]. A batch is valid until the next call
// of Next, unless it is retained.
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

// NewReader is for connectors. It returns a Reader that closes batches when
// they end, fail or are released.
func NewReader(schema *arrow.Schema, origin Origin, batches Batches) *Reader {
	r := &Reader{schema: schema, origin: origin, batches: batches}
	r.refs.Store(1)
	return r
}

// Schema returns the schema of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Origin names the version of the data being read.
func (r *Reader) Origin() Origin { return r.origin }

// Origins names the version of everything that the rows were made from. For a scan that
// is [Reader.Origin], followed by each file of a folder or a glob. Batches that have several
// list them with the method Origins() []Origin. An effect that is given the Reader
// conflicts if its own table, or a file of that, is among them and has changed since.
func (r *Reader) Origins() []Origin {
	if combined, ok := r.batches.(interface{ Origins() []Origin }); ok {
		return combined.Origins()
	}
	return []Origin{r.origin}
}

// Next moves to the next batch. When it returns false, check Err.
func (r *Reader) Next() bool {
	r.dropCurrent()
	if r.released { // Going on would pass for the end of the rows.
		r.err = Errorf(ErrInvalid, "the reader was already released")
	}
	if r.err != nil {
		return false
	}
	if r.current, r.err = r.batches.Next(); r.err != nil {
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

// Stats reports the work so far. It stays valid after Release.
func (r *Reader) Stats() Stats {
	stats := r.batches.Stats()
	stats.Rows = r.rows
	return stats
}

// Notes reports what the reader has decided for itself so far, such as a
// separator, or a column left as text. It stays valid after Release.
func (r *Reader) Notes() []string {
	return inferred.WithoutTextNotes(r.batches.Notes(), r.converted...)
}

// MarkConverted records that the consumer converts a string column to another type, which
// withdraws any note that the column is read as text. Batches that report their notes
// elsewhere too, as those of a query do, are told through a method of the same name.
func (r *Reader) MarkConverted(column string) {
	r.converted = append(r.converted, column)
	if other, ok := r.batches.(interface{ MarkConverted(string) }); ok {
		other.MarkConverted(column)
	}
}

// Currency returns the currency of the amounts, such as $5.00, that a column of numbers has been
// parsed from so far, or "" if there were none. Batches report it through a method of the same
// name. It stays valid after Release.
func (r *Reader) Currency(column string) string {
	if amounts, ok := r.batches.(interface{ Currency(string) string }); ok {
		return amounts.Currency(column)
	}
	return ""
}

// Retain adds a reference.
func (r *Reader) Retain() { r.refs.Add(1) }

// Release drops a reference. Dropping the last one stops the read; further
// calls do nothing, so a deferred Release is always safe.
func (r *Reader) Release() {
	if r.refs.Add(-1) != 0 {
		return
	}
	r.dropCurrent()
	r.batches.Close()
	r.released = true
}

func (r *Reader) dropCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}
