package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// Scan implements [formats.Table]. It reads the manifests that may match. Its
// statistics count data files, and the bytes of files of every kind.
func (t *Table) Scan(ctx context.Context, req formats.Request) (_ formats.Cursor, err error) {
	defer fault.Recover(connector.ErrParse, &err)
	f, s := t.fetcher(ctx), selectionOf(t.schema.Fields, req)
	if err := checkReadable(s.fields); err != nil {
		return nil, fmt.Errorf("%s: %w", t.folder.Path, err)
	}
	p, err := f.plan(req)
	if err != nil {
		return nil, err
	}
	c := f.newCursor(p.tasks, s)
	c.skipped = p.skipped
	return c, nil
}

// A cursor hands out the jobs of one file after another, while other goroutines
// open the next few.
type cursor struct {
	fetcher *fetcher
	files   *parallel.Stream[*dataFile]
	skipped int64

	mu      sync.Mutex // for Stats
	current *dataFile
	stats   connector.Stats // the row groups of current are not in it yet
}

func (f *fetcher) newCursor(tasks []*task, s *selection) *cursor {
	c := &cursor{fetcher: f}
	c.files = parallel.Start(f.ctx, 0, parallel.Each(tasks, errEnd, func(t *task) (*dataFile, error) {
		d, err := f.openFile(t, s)
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.stats.FilesRead++
		}
		return d, err
	}), (*dataFile).release)
	return c
}

// next is a parallel.Source that ends with errEnd.
func (c *cursor) next() (func() (piece, error), error) {
	for {
		if c.current != nil {
			if job, err := c.current.next(); !errors.Is(err, errEnd) {
				return job, err
			}
		}
		d, err := c.files.Next()
		if c.moveTo(d); err != nil {
			return nil, err
		}
	}
}

func (c *cursor) moveTo(d *dataFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stats = c.total()
	c.current.release()
	c.current = d
}

func (c *cursor) total() connector.Stats {
	stats := c.stats
	if c.current != nil {
		file := c.current.cursor.Stats()
		stats.RowGroupsRead += file.RowGroupsRead
		stats.RowGroupsSkipped += file.RowGroupsSkipped
	}
	return stats
}

func (c *cursor) Next() (formats.Job, error) {
	job, err := c.next()
	if errors.Is(err, errEnd) {
		return nil, io.EOF
	}
	return func() (arrow.RecordBatch, error) {
		p, err := job()
		return p.batch, err
	}, err
}

func (c *cursor) Stats() connector.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.total()
	stats.BytesRead, stats.FilesSkipped = c.fetcher.opening+c.fetcher.bytes.Load(), c.skipped
	return stats
}

func (c *cursor) Notes() []string { return c.fetcher.noted() }

func (c *cursor) Close() {
	c.files.Close()
	c.moveTo(nil)
}
