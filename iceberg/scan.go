package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// Scan implements [formats.Table]. It reads the manifests that may match before it returns. The
// cursor's statistics count only data files, but the bytes of files of every kind.
func (t *table) Scan(ctx context.Context, req formats.Request) (_ formats.Cursor, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	selected := newSelection(t.schema.columns, req)
	if err := checkReadable(selected.columns); err != nil {
		return nil, fmt.Errorf("%s: %w", t.folder.Path, err)
	}
	reader := t.newReader(ctx)
	reader.files.bytesRead.Store(t.openBytes)
	plan, err := reader.planner.plan(req)
	if err != nil {
		return nil, err
	}
	return &scanCursor{tasks: newTaskCursor(reader.data, plan.tasks, selected), reader: reader, skippedFiles: plan.skippedFiles}, nil
}

// A scanCursor adapts a taskCursor to [formats.Cursor].
type scanCursor struct {
	tasks        *taskCursor
	reader       *tableReader
	skippedFiles int64
}

func (c *scanCursor) Next() (formats.Job, error) {
	job, err := c.tasks.next()
	if errors.Is(err, errNoMoreJobs) {
		return nil, io.EOF
	}
	return func() (arrow.RecordBatch, error) {
		b, err := job()
		return b.rows, err
	}, err
}

func (c *scanCursor) Stats() connector.Stats {
	stats := c.tasks.stats()
	stats.BytesRead, stats.FilesSkipped = c.reader.files.bytesRead.Load(), c.skippedFiles
	return stats
}

func (c *scanCursor) Notes() []string { return c.reader.notes.all() }
func (c *scanCursor) Close()          { c.tasks.close() }

// A batchJob decodes one batch of a file. Jobs may run concurrently, and each must be run exactly once.
type batchJob func() (fileBatch, error)

// errNoMoreJobs is used in place of io.EOF, because a job could fail with io.EOF.
var errNoMoreJobs = errors.New("no more jobs")

// A taskCursor hands out the jobs of one data file after another, while other goroutines open the next few files.
type taskCursor struct {
	files *parallel.Stream[*fileReader]

	mu       sync.Mutex // stats may be called during next
	current  *fileReader
	finished connector.Stats // lacks the row groups of current
}

func newTaskCursor(data *dataReader, tasks []*scanTask, selected *selection) *taskCursor {
	c := new(taskCursor)
	open := func(task *scanTask) (*fileReader, error) {
		file, err := data.open(task, selected)
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.finished.FilesRead++
		}
		return file, err
	}
	c.files = parallel.Start(data.files.ctx, 0, parallel.Each(tasks, errNoMoreJobs, open), (*fileReader).release)
	return c
}

// next returns the next job, or errNoMoreJobs.
func (c *taskCursor) next() (batchJob, error) {
	for {
		if c.current != nil {
			if job, err := c.current.next(); !errors.Is(err, errNoMoreJobs) {
				return job, err
			}
		}
		file, err := c.files.Next()
		c.moveTo(file)
		if err != nil {
			return nil, err
		}
	}
}

// moveTo releases the current file, and makes another the current one. That may be nil.
func (c *taskCursor) moveTo(file *fileReader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = c.statsLocked()
	c.current.release()
	c.current = file
}

func (c *taskCursor) stats() connector.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.statsLocked()
}

func (c *taskCursor) statsLocked() connector.Stats {
	stats := c.finished
	if c.current != nil {
		file := c.current.cursor.Stats()
		stats.RowGroupsRead += file.RowGroupsRead
		stats.RowGroupsSkipped += file.RowGroupsSkipped
	}
	return stats
}

func (c *taskCursor) close() {
	c.files.Close()
	c.moveTo(nil)
}

// mapBatches calls process with each batch of some data files, on all cores, and yields the results
// in order. The batch is released when process returns. A batch with no rows yields the zero value.
// If the caller stops early, discard is called with each result that was not yielded.
func mapBatches[T any](data *dataReader, tasks []*scanTask, selected *selection, process func(fileBatch) (T, error), discard func(T)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		cursor := newTaskCursor(data, tasks, selected)
		defer cursor.close()
		nextJob := func() (func() (T, error), error) {
			job, err := cursor.next()
			return func() (zero T, _ error) {
				b, err := job()
				defer releaseBatch(b.rows)
				if err != nil || b.rows == nil || b.rows.NumRows() == 0 {
					return zero, err
				}
				return process(b)
			}, err
		}
		results := parallel.Start(data.files.ctx, 0, nextJob, discard)
		defer results.Close()
		for {
			result, err := results.Next()
			if errors.Is(err, errNoMoreJobs) || !yield(result, err) || err != nil {
				return
			}
		}
	}
}
