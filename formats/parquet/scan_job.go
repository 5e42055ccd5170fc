package parquet

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A batchJob decodes one batch of a row group.
//
// A column chunk can only be decoded from front to back, so consecutive jobs share one fieldReader
// for each field, and use it in turn. Each job queues one task for each field. A job that has to
// wait for the previous one runs that job's queued tasks in the meantime, so no core sits idle.
type batchJob struct {
	jobProgress
	group       *rowGroupReader
	previous    jobProgress    // of the previous job in the row group; zero for the first job
	nextReaders []*fieldReader // the readers that the next job will use

	firstRow, numRows int
	isLast            bool      // it is the last job of the row group
	rowLimit          *rowLimit // nil unless the batch is a single row

	columns []arrow.Array // by field
	errs    []error       // by field
}

// A jobProgress is the part of a job that other jobs can see, to wait for it or to help it.
type jobProgress struct {
	readers []*fieldReader
	done    []chan struct{} // by field; closed when the job has finished with that field's reader
	tasks   chan func()     // any goroutine may run these
}

func newJobProgress(readers []*fieldReader) jobProgress {
	p := jobProgress{readers: readers, done: make([]chan struct{}, len(readers)), tasks: make(chan func(), len(readers))}
	for i := range p.done {
		p.done[i] = make(chan struct{})
	}
	return p
}

// run decodes the fields that the filter tests, and then decodes the other fields only for the rows
// that can match. It returns a nil batch if no row can.
func (j *batchJob) run() (arrow.RecordBatch, error) {
	defer column.Release(j.columns)
	scan := j.group.cursor
	filterFields, otherFields := scan.materializer.split()
	wanted := rowRanges{{0, j.numRows}}
	err := j.decodeFields(filterFields, wanted, nil)
	if len(filterFields) > 0 && err == nil {
		wanted, err = scan.materializer.selectRanges(j.columns, j.numRows)
	}
	if err = j.decodeFields(otherFields, wanted, err); err != nil || wanted.len() == 0 {
		return nil, err
	}
	for _, i := range filterFields {
		allRows := j.columns[i]
		j.columns[i] = wanted.take(scan.req.Allocator, allRows)
		allRows.Release()
	}
	return array.NewRecordBatch(scan.schema, j.columns, int64(wanted.len())), nil
}

// decodeFields decodes the wanted rows of some fields into j.columns.
//
// It must be called for every field even after an error, which is passed as earlierErr. The call then
// decodes nothing, but still marks the fields as done, and leaves the error in their readers.
// Otherwise the next job would wait forever.
func (j *batchJob) decodeFields(fields []int, wanted rowRanges, earlierErr error) error {
	for _, i := range fields {
		reader := j.readers[i]
		isShared := j.previous.readers != nil && j.previous.readers[i] == reader
		decode := func() {
			if isShared {
				j.previous.await(i)
			}
			reader.err = cmp.Or(reader.err, earlierErr)
			if reader.err == nil {
				j.columns[i], reader.err = j.decodeField(i, wanted)
			}
			j.errs[i] = reader.err
			close(j.done[i])
		}
		j.tasks <- func() {
			if !isShared || j.previous.isDone(i) {
				decode()
			} else {
				j.tasks <- decode // Go to the back of the queue, behind the fields whose readers are free.
			}
		}
	}
	for _, i := range fields {
		j.await(i)
	}
	return cmp.Or(earlierErr, cmp.Or(j.errs...))
}

// decodeField returns the wanted rows of one field, or nil if none is wanted.
func (j *batchJob) decodeField(field int, wanted rowRanges) (_ arrow.Array, err error) {
	scan := j.group.cursor
	reader, node := j.readers[field], scan.fields[field]
	if err := scan.ctx.Err(); err != nil {
		return nil, err
	}
	defer func() { err = scan.table.input.wrapError(err, node.field.Name) }()
	defer fault.Recover(connector.ErrParse, &err)
	if j.isLast || reader != j.nextReaders[field] {
		defer reader.release()
	}
	data, err := reader.read(scan.req.Allocator, node, j.firstRow, wanted, j.rowLimit)
	if data != nil {
		defer data.Release()
	}
	if j.isLast && err == nil {
		err = reader.verifyCounts(j.group.numRows)
	}
	if data == nil || err != nil {
		return nil, err
	}
	return array.MakeFromData(data), nil
}

func (p jobProgress) isDone(field int) bool {
	select {
	case <-p.done[field]:
		return true
	default:
		return false
	}
}

// await runs the job's queued tasks until the job has finished with a field.
func (p jobProgress) await(field int) {
	for !p.isDone(field) {
		select {
		case <-p.done[field]:
		case task := <-p.tasks:
			task()
		}
	}
}

// assist is a [formats.Job] that returns no batch. It only helps to run the tasks of this job.
func (p jobProgress) assist() (arrow.RecordBatch, error) {
	for field := range p.done {
		p.await(field)
	}
	return nil, nil
}
