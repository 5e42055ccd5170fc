package parquet

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A batchJob decodes one batch of a row group. It has a task for each field, which
// the next job may take over instead of waiting.
type batchJob struct {
	group *rowGroupReader
	jobProgress
	before            jobProgress    // of the job before it in the group, if any
	nextReaders       []*fieldReader // the readers of the job after it
	firstRow, numRows int
	isLast            bool
	rowLimit          *rowLimit // nil unless the job has one row
	columns           []arrow.Array
	errs              []error
}

// jobProgress are what a job shares with the next.
type jobProgress struct {
	readers []*fieldReader
	done    []chan struct{} // by field: closed when the job is done with it
	tasks   chan func()
}

// nextJob returns the job for the next rows, of which it may take only half.
func (r *rowGroupReader) nextJob(rows int) *batchJob {
	n, first := len(r.cursor.fields), r.pending[0].from
	j := &batchJob{group: r, before: r.latestJob, firstRow: first, columns: make([]arrow.Array, n), errs: make([]error, n)}
	if j.readers = r.readers; r.splitter != nil && rows < r.pending[0].len() {
		if f := r.splitter.fork(rowRange{first + rows/2 + 1, first + rows}); f != nil {
			r.readers = slices.Clone(r.readers)
			r.readers[r.splitter.field], rows = f, f.nextRow-first
		}
	}
	j.numRows, j.nextReaders = rows, r.readers
	if rows == 1 {
		j.rowLimit = &rowLimit{row: r.firstRow + int64(first) + 1, limit: int64(r.cursor.table.Limits.RecordBytes)}
	}
	if r.pending[0].from += rows; r.pending[0].len() == 0 {
		r.pending = r.pending[1:]
	}
	j.isLast, j.tasks = len(r.pending) == 0, make(chan func(), n)
	for range n {
		j.done = append(j.done, make(chan struct{}))
	}
	r.latestJob = j.jobProgress
	return j
}

// run decodes the fields that the filter tests, and then the others only for the
// rows that can pass it.
func (j *batchJob) run() (arrow.RecordBatch, error) {
	defer column.Release(j.columns)
	tested, others := j.group.cursor.materializer.split()
	wanted := rowRanges{{0, j.numRows}}
	err := j.decodeFields(tested, wanted, nil)
	if len(tested) > 0 && err == nil {
		wanted, err = j.group.cursor.materializer.narrow(j.columns, j.numRows)
	}
	if err = j.decodeFields(others, wanted, err); err != nil || wanted.len() == 0 {
		return nil, err
	}
	for _, i := range tested {
		whole := j.columns[i]
		j.columns[i] = wanted.take(j.group.cursor.req.Allocator, whole)
		whole.Release()
	}
	return array.NewRecordBatch(j.group.cursor.schema, j.columns, int64(wanted.len())), nil
}

// decodeFields passes the turns on also after an error, and the error with them.
func (j *batchJob) decodeFields(fields []int, wanted rowRanges, failure error) error {
	for _, i := range fields {
		f := j.readers[i]
		shared := j.before.readers != nil && j.before.readers[i] == f
		decode := func() {
			if shared {
				j.before.await(i)
			}
			if f.err = cmp.Or(f.err, failure); f.err == nil {
				j.columns[i], f.err = j.decode(i, wanted)
			}
			j.errs[i] = f.err
			close(j.done[i])
		}
		j.tasks <- func() {
			if !shared || j.before.isDone(i) {
				decode()
			} else {
				j.tasks <- decode // First come the fields that are free.
			}
		}
	}
	for _, i := range fields {
		j.await(i)
	}
	return cmp.Or(failure, cmp.Or(j.errs...))
}

func (t jobProgress) isDone(field int) bool {
	select {
	case <-t.done[field]:
		return true
	default:
		return false
	}
}

// await runs the job's tasks until it is done with a field.
func (t jobProgress) await(field int) {
	for !t.isDone(field) {
		select {
		case <-t.done[field]:
		case task := <-t.tasks:
			task()
		}
	}
}

// assist is a job that decodes no batch, but fields of another job.
func (t jobProgress) assist() (arrow.RecordBatch, error) {
	for field := range t.done {
		t.await(field)
	}
	return nil, nil
}
