package formats

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
)

// A Request tells a [Table] what one scan needs. The table must decode Fields, and should
// allocate from Allocator. The other fields let it save work or carry on past bad rows.
// [Read] applies the filter and the limit to whatever the table returns.
type Request struct {
	// Fields are the indices of the fields to decode, in ascending order. Each batch must have
	// exactly these columns. If there are none, a batch must still have its number of rows.
	Fields []int

	// MayMatch pushes the filter down to statistics. It is nil if the scan has no filter.
	// A table whose file has parts, such as row groups, may call it with the number of parts
	// and a function that returns the statistics of a field. The table may then skip each
	// part for which the result is false.
	MayMatch func(parts int, bounds func(field int) Bounds) []bool

	// Select pushes the filter down to rows, for late materialization. It is nil unless
	// MayMatch is set. A table may decode only the fields that the filter reads, and pass
	// their arrays to Select. Select returns the rows that may be wanted, in ascending order,
	// and the table may leave out the others. It is safe for concurrent use.
	Select func(columns []arrow.Array, rows int) []int32

	// FilterFields are the fields whose arrays Select takes, in ascending order. All of them are in Fields.
	FilterFields []int

	// Limit hints that the read will stop after this many rows. It is 0 if the scan has no limit,
	// and also if it has a filter, since any number of rows may then be needed.
	Limit int64

	// BatchRows, unless it is 0, hints that a batch should have no more rows than this, because
	// the caller will make the rows much wider.
	BatchRows int64

	// SkipBadRows asks jobs to leave out malformed rows and report them as [BadRows], in place of failing.
	SkipBadRows bool

	// DecompressedBytes is shared by all the files of a read, so that Limits.Bytes can bound their
	// total size. Unless it is nil, a table that decompresses must add the bytes to it.
	DecompressedBytes *atomic.Int64

	// Allocator provides the memory of the batches. That memory may not have been zeroed.
	Allocator memory.Allocator
}

// Bounds are the statistics of one field, with one element for each part of a file. The zero
// value says that nothing is known. The table owns the arrays, and releases them.
type Bounds struct {
	// Min and Max must have the field's type, and be NULL where a bound is unknown.
	// They do not cover NaN: any part is assumed to hold some.
	Min, Max arrow.Array

	// NoNulls and AllNulls must be false unless the table is certain.
	NoNulls, AllNulls []bool
}

// A Cursor splits one scan into jobs.
type Cursor interface {
	// Next returns the next job in file order, or io.EOF after the last. Calls never overlap,
	// so slow work belongs in the job. The caller must run each job exactly once, and must start
	// it without delay. A job may therefore wait for an earlier job.
	Next() (Job, error)

	// Stats counts the files and row groups that have been read and skipped so far. It must be
	// safe to call at any time, including while jobs run and after Close.
	Stats() connector.Stats

	// Notes tells the user what the jobs have decided so far. Like Stats, it must be safe to
	// call at any time.
	Notes() []string

	// Close frees the cursor's resources. The caller must call it once, after every job has
	// returned. That may be before Next has reached the end.
	Close()
}

// A Job decodes one batch, which the caller must release. It runs concurrently with other
// jobs of its scan. It may return a nil batch if it has no rows. If it fails partway, it
// may return the rows before the failure together with the error.
type Job = func() (arrow.RecordBatch, error)

// BadRows is the error of a [Job] that has left out malformed rows. A job may return it only if
// [Request.SkipBadRows] is set, and returns its good rows with it.
type BadRows struct {
	// Rows must not be empty.
	Rows []connector.BadRow

	// Fatal is an error that came after those rows and ends the scan. If it is nil, the scan goes on.
	Fatal error
}

// Error describes the first bad row.
func (b *BadRows) Error() string { return b.Rows[0].Error() }

// MaxBatchRows returns the most rows that a batch with this many columns should have. It is for
// formats in which the size of the input does not bound the number of cells: a NULL may take
// no room in a file, but takes as much memory as a value.
func MaxBatchRows(columns int) int {
	const (
		maxCells = 256 << 10
		minRows  = 32 // With fewer rows, the headers of the arrays outweigh their values.
	)
	return max(maxCells/max(columns, 1), minRows)
}
