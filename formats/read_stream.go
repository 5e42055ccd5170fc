package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

var errReadClosed = connector.Errorf(connector.ErrInvalid, "the read was closed: %w", context.Canceled)

// readArgs are the arguments of [ReadAndNotify]. A stream keeps them so that it can start again
// with other types.
type readArgs struct {
	ctx     context.Context
	table   Table
	scan    connector.Scan
	opts    connector.RunOptions
	origin  connector.Origin
	onClose func()

	requests typeRequests // empty unless the read has been restarted
}

// A batchStream is the [connector.Batches] of one read. It takes the results of the jobs in
// order, reports their bad rows, and enforces the limits on rows.
type batchStream struct {
	args        readArgs
	schema      *arrow.Schema
	layoutNotes []string
	currencies  *Currencies
	maxRows     int64 // more rows than this are an error, whereas scan.Limit just ends the read
	totalBytes  int64 // for progress reports

	jobsCtx    context.Context
	cancelJobs context.CancelCauseFunc
	cursor     Cursor
	results    *parallel.Stream[arrow.RecordBatch]
	closeOnce  sync.Once

	rowsReturned int64
	err          error // once it is set, Next returns it; io.EOF is the normal end
}

// startStream starts the jobs of a plan. table is args.table, or was reparsed from it.
func startStream(args readArgs, table Table, plan *readPlan) (*batchStream, error) {
	layout := args.table.Layout()
	s := &batchStream{
		args:        args,
		schema:      plan.output.schema,
		layoutNotes: args.requests.dropOutdatedNotes(layout.Notes),
		currencies:  table.Layout().Currencies,
		maxRows:     args.opts.Limits.WithDefaults().Rows,
		totalBytes:  layout.Size,
	}
	// Fail before decoding anything if the read is certain to have too many rows.
	stopsInTime := args.scan.Limit > 0 && args.scan.Limit <= s.maxRows
	if layout.Rows > s.maxRows && args.scan.Where == nil && !stopsInTime {
		return nil, s.tooManyRowsError()
	}

	s.jobsCtx, s.cancelJobs = context.WithCancelCause(args.ctx)
	cursor, err := table.Scan(s.jobsCtx, plan.request)
	if err != nil {
		s.cancelJobs(errReadClosed)
		return nil, err
	}
	s.cursor = cursor
	s.results = parallel.Start(s.jobsCtx, args.opts.Threads, plan.jobs(cursor), releaseIfAny)
	context.AfterFunc(s.jobsCtx, s.Close)
	return s, nil
}

func (s *batchStream) Next() (arrow.RecordBatch, error) {
	for s.err == nil {
		batch := s.nextResult()
		if progress := s.args.opts.Progress; progress != nil {
			progress(s.bytesDone(), s.totalBytes)
		}
		if batch != nil {
			return batch, nil
		}
	}
	return nil, s.args.requests.reclassifyError(s.err)
}

// nextResult returns the rows of the next job, or nil if it has none to deliver. It sets s.err
// if the read ends with that job.
func (s *batchStream) nextResult() arrow.RecordBatch {
	var batch arrow.RecordBatch
	batch, s.err = s.results.Next()
	if s.jobsCtx.Err() != nil {
		// An earlier job may have given up, so rows may be missing before this batch.
		releaseIfAny(batch)
		batch, s.err = nil, context.Cause(s.jobsCtx)
	}
	if bad, ok := errors.AsType[*BadRows](s.err); ok {
		if s.err = s.reportBadRows(bad.Rows); s.err != nil {
			releaseIfAny(batch)
			return nil
		}
		s.err = bad.Fatal
	}
	if batch == nil || batch.NumRows() == 0 {
		releaseIfAny(batch)
		return nil
	}
	batch = s.applyLimits(batch)
	if s.err != nil {
		s.Close()
	}
	return batch
}

// applyLimits takes ownership of batch, and returns as much of it as may be delivered, or nil.
// It sets s.err if a limit is reached.
func (s *batchStream) applyLimits(batch arrow.RecordBatch) arrow.RecordBatch {
	limit := s.args.scan.Limit
	if remaining := limit - s.rowsReturned; limit > 0 && batch.NumRows() >= remaining {
		head := batch.NewSlice(0, remaining)
		batch.Release()
		batch, s.err = head, io.EOF // This replaces any error that came after those rows.
	}
	s.rowsReturned += batch.NumRows()
	if s.rowsReturned > s.maxRows {
		batch.Release()
		batch, s.err = nil, s.tooManyRowsError()
	}
	return batch
}

func (s *batchStream) reportBadRows(rows []connector.BadRow) error {
	for _, row := range rows {
		if err := s.args.scan.OnBadRow(row); err != nil {
			return fmt.Errorf("%s: line %d: %w", row.File, row.Line, err)
		}
	}
	return nil
}

func (s *batchStream) tooManyRowsError() error {
	return connector.Errorf(connector.ErrLimit, "%s: more rows than the limit of %d", s.args.origin.Resource, s.maxRows)
}

// bytesDone returns the progress of the read. It never exceeds totalBytes, and equals it at the
// end, however much of the table was skipped.
func (s *batchStream) bytesDone() int64 {
	if s.err == io.EOF { //nolint:errorlint // An error that wraps EOF is a failure, and not the end.
		return s.totalBytes
	}
	return min(s.Stats().BytesRead, s.totalBytes)
}

func (s *batchStream) Stats() connector.Stats { return s.cursor.Stats() }

func (s *batchStream) Notes() []string { return slices.Concat(s.layoutNotes, s.cursor.Notes()) }

// Currency provides [connector.Reader.Currency].
func (s *batchStream) Currency(column string) string { return s.currencies.Get(column) }

// Origins provides [connector.Reader.Origins].
func (s *batchStream) Origins() []connector.Origin {
	origins := []connector.Origin{s.args.origin}
	if multiFile, ok := s.args.table.(MultiFileTable); ok {
		origins = append(origins, multiFile.MemberOrigins()...)
	}
	return origins
}

func (s *batchStream) Close() {
	s.closeOnce.Do(func() {
		defer s.args.onClose()
		s.stopJobs()
	})
}

// stopJobs cancels the jobs, waits for them, and closes the cursor.
func (s *batchStream) stopJobs() {
	s.cancelJobs(errReadClosed)
	s.results.Close()
	s.cursor.Close()
}
