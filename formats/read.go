package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Describe tells what [Read] would return for scan. It leaves the Format and the
// Options of the result to the caller.
func Describe(table Table, scan connector.Scan, origin connector.Origin) (connector.Description, error) {
	layout := table.Layout()
	p, err := planScan(layout, scan, origin.Resource, pool.Allocator)
	if err != nil {
		return connector.Description{}, err
	}
	rows := layout.Rows
	if rows < 0 {
		const cellBytes = 10
		rows = layout.Size / int64(cellBytes*max(1, layout.Schema.NumFields()))
	}
	description := connector.Description{Schema: p.out.schema, Rows: rows, Origin: origin, Notes: layout.Notes}
	if composite, ok := table.(Composite); ok {
		description.MemberOrigins = composite.MemberOrigins
	}
	return description, nil
}

// A Composite is a [Table] of several files, each of which has a version of its own.
type Composite interface {
	// MemberOrigins lists the origin of each file. It works also after the files are closed.
	MemberOrigins() []connector.Origin
}

// Read streams the rows of table that scan asks for; its Source and Path play no
// part. Messages name the file by origin's Resource.
//
// The rows that precede a fault are delivered before it, a fault past the last
// row of a Limit is never reported, and no batch is empty. Cancelling ctx ends
// the read and frees all but the current batch.
func Read(ctx context.Context, table Table, scan connector.Scan, opts connector.RunOptions, origin connector.Origin) (*connector.Reader, error) {
	return ReadAndNotify(ctx, table, scan, opts, origin, func() {})
}

// ReadAndNotify is [Read] for a caller that must know when the table is no longer in use.
// If it returns no error, it calls onClose exactly once, however the read ends.
func ReadAndNotify(
	ctx context.Context, table Table, scan connector.Scan, opts connector.RunOptions, origin connector.Origin, onClose func(),
) (_ *connector.Reader, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	if opts.Allocator == nil {
		opts.Allocator = pool.Allocator
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	spec := readSpec{callerCtx: ctx, table: table, scan: scan, opts: opts, name: origin.Resource, origin: origin, onClose: onClose}
	p, err := planScan(table.Layout(), scan, spec.name, opts.Allocator)
	if err != nil {
		return nil, err
	}
	r, err := spec.start(table, p)
	if err != nil {
		return nil, err
	}
	return connector.NewReader(p.out.schema, origin, r), nil
}

// planScan is [newPlan], with the inferred columns recorded in the schema of its rows.
func planScan(layout Layout, scan connector.Scan, name string, mem memory.Allocator) (*plan, error) {
	p, err := newPlan(layout, scan, name, mem)
	if err != nil {
		return nil, err
	}
	p.markInferred(layout)
	return p, nil
}

// A readSpec is all that it takes to start a read, or to start it again in other types.
type readSpec struct {
	callerCtx context.Context
	table     Table
	scan      connector.Scan
	opts      connector.RunOptions
	name      string
	origin    connector.Origin
	onClose   func()
	requests  []connector.TypeRequest
}

// start runs a plan on table, which is that of the spec or was reparsed from it.
func (s readSpec) start(table Table, p *plan) (_ *reading, err error) {
	layout := s.table.Layout()
	r := &reading{
		readSpec: s, schema: p.out.schema, notes: s.withoutOutdated(layout.Notes), progress: s.opts.Progress, onBadRow: s.scan.OnBadRow,
		limit: s.scan.Limit, maxRows: s.opts.Limits.WithDefaults().Rows, size: layout.Size, currencies: table.Layout().Currencies,
	}
	if s.scan.Where == nil && layout.Rows > r.maxRows && (r.limit == 0 || r.limit > r.maxRows) {
		return nil, r.tooManyRows()
	}
	work, cancel := context.WithCancelCause(s.callerCtx)
	stop := func() { cancel(errClosed) }
	if r.cursor, err = table.Scan(work, p.request); err != nil {
		stop()
		return nil, err
	}
	r.ctx, r.stop = work, stop
	r.stream = parallel.Start(work, s.opts.Threads, p.jobs(r.cursor), release)
	context.AfterFunc(work, r.Close)
	return r, nil
}

var errClosed = connector.Errorf(connector.ErrInvalid, "the read was closed: %w", context.Canceled)

// A reading is the connector.Batches of one Read.
type reading struct {
	readSpec
	schema   *arrow.Schema
	ctx      context.Context
	notes    []string
	progress func(done, total int64)
	onBadRow func(connector.BadRow) error
	limit    int64
	maxRows  int64
	size     int64

	currencies *Currencies

	cursor Cursor
	stream *parallel.Stream[arrow.RecordBatch]
	stop   context.CancelFunc
	closed sync.Once

	rows int64
	end  error // what Next returns from now on
}

func (r *reading) Next() (arrow.RecordBatch, error) {
	for r.end == nil {
		batch := r.fetch()
		if r.progress != nil {
			r.progress(r.done(), r.size)
		}
		if batch != nil {
			return batch, nil
		}
	}
	return nil, r.blameRequest(r.end)
}

// fetch returns the rows of the next job, if there are any within the limits.
func (r *reading) fetch() arrow.RecordBatch {
	var batch arrow.RecordBatch
	if batch, r.end = r.stream.Next(); r.ctx.Err() != nil {
		release(batch) // A job that gave up may have left a gap before it.
		batch, r.end = nil, context.Cause(r.ctx)
	}
	if bad, ok := errors.AsType[*BadRows](r.end); ok {
		if r.end = r.report(bad.Rows); r.end != nil {
			release(batch)
			return nil
		}
		r.end = bad.Fatal
	}
	if batch == nil || batch.NumRows() == 0 {
		release(batch)
		return nil
	}
	if wanted := r.limit - r.rows; r.limit > 0 && batch.NumRows() >= wanted {
		defer batch.Release()
		batch, r.end = batch.NewSlice(0, wanted), io.EOF
	}
	if r.rows += batch.NumRows(); r.rows > r.maxRows {
		batch.Release()
		batch, r.end = nil, r.tooManyRows()
	}
	if r.end != nil {
		r.Close()
	}
	return batch
}

func (r *reading) report(rows []connector.BadRow) error {
	for _, row := range rows {
		if err := r.onBadRow(row); err != nil {
			return fmt.Errorf("%s: line %d: %w", row.File, row.Line, err)
		}
	}
	return nil
}

func (r *reading) tooManyRows() error {
	return connector.Errorf(connector.ErrLimit, "%s: more rows than the limit of %d", r.name, r.maxRows)
}

// done never passes the size, and ends on it however much was skipped.
func (r *reading) done() int64 {
	if r.end == io.EOF { //nolint:errorlint // Only the bare EOF is the end.
		return r.size
	}
	return min(r.Stats().BytesRead, r.size)
}

func (r *reading) Stats() connector.Stats { return r.cursor.Stats() }

func (r *reading) Notes() []string { return slices.Concat(r.notes, r.cursor.Notes()) }

// Currency serves [connector.Reader.Currency].
func (r *reading) Currency(column string) string { return r.currencies.Of(column) }

// Origins is what [connector.Reader.Origins] returns.
func (r *reading) Origins() []connector.Origin {
	origins := []connector.Origin{r.origin}
	if composite, ok := r.table.(Composite); ok {
		origins = append(origins, composite.MemberOrigins()...)
	}
	return origins
}

func (r *reading) Close() {
	r.closed.Do(func() {
		defer r.onClose()
		r.stopWork()
	})
}

func (r *reading) stopWork() {
	r.stop() // First, so that jobs give up.
	r.stream.Close()
	r.cursor.Close()
}

func release(batch arrow.RecordBatch) {
	if batch != nil {
		batch.Release()
	}
}
