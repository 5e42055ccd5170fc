package parquet

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A job decodes one batch of a row group. It has a task for each field, which
// the next job may take over instead of waiting.
type job struct {
	*groupReader
	turns
	before      turns          // of the job before it in the group, if any
	heirs       []*fieldReader // the readers of the job after it
	first, rows int
	last        bool
	rowLimit    *rowLimit // nil unless the job has one row
	columns     []arrow.Array
	errs        []error
}

// turns are what a job shares with the next.
type turns struct {
	readers []*fieldReader
	done    []chan struct{} // by field: closed when the job is done with it
	tasks   chan func()
}

// nextJob returns the job for the next rows, of which it may take only half.
func (r *groupReader) nextJob(rows int) *job {
	n, first := len(r.fields), r.spans[0].from
	j := &job{groupReader: r, before: r.latest, first: first, columns: make([]arrow.Array, n), errs: make([]error, n)}
	if j.readers = r.upcoming; r.scout != nil && rows < r.spans[0].len() {
		if f := r.scout.fork(span{first + rows/2 + 1, first + rows}); f != nil {
			r.upcoming = slices.Clone(r.upcoming)
			r.upcoming[r.scout.field], rows = f, f.at-first
		}
	}
	j.rows, j.heirs = rows, r.upcoming
	if rows == 1 {
		j.rowLimit = &rowLimit{row: r.start + int64(first) + 1, limit: int64(r.table.Limits.RecordBytes)}
	}
	if r.spans[0].from += rows; r.spans[0].len() == 0 {
		r.spans = r.spans[1:]
	}
	j.last, j.tasks = len(r.spans) == 0, make(chan func(), n)
	for range n {
		j.done = append(j.done, make(chan struct{}))
	}
	r.latest = j.turns
	return j
}

// run decodes the fields that the filter tests, and then the others only for the
// rows that can pass it.
func (j *job) run() (arrow.RecordBatch, error) {
	defer column.Release(j.columns)
	tested, others := j.narrower.split()
	wanted := spans{{0, j.rows}}
	err := j.decodeFields(tested, wanted, nil)
	if len(tested) > 0 && err == nil {
		wanted, err = j.narrower.narrow(j.columns, j.rows)
	}
	if err = j.decodeFields(others, wanted, err); err != nil || wanted.len() == 0 {
		return nil, err
	}
	for _, i := range tested {
		whole := j.columns[i]
		j.columns[i] = wanted.of(j.req.Allocator, whole)
		whole.Release()
	}
	return array.NewRecordBatch(j.schema, j.columns, int64(wanted.len())), nil
}

// decodeFields passes the turns on also after an error, and the error with them.
func (j *job) decodeFields(fields []int, wanted spans, failure error) error {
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
			if !shared || j.before.passed(i) {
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

func (t turns) passed(field int) bool {
	select {
	case <-t.done[field]:
		return true
	default:
		return false
	}
}

// await runs the job's tasks until it is done with a field.
func (t turns) await(field int) {
	for !t.passed(field) {
		select {
		case <-t.done[field]:
		case task := <-t.tasks:
			task()
		}
	}
}

// assist is a job that decodes no batch, but fields of another job.
func (t turns) assist() (arrow.RecordBatch, error) {
	for field := range t.done {
		t.await(field)
	}
	return nil, nil
}
