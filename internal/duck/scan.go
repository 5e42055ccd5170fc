package duck

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A batchGroup is several batches that go to one of DuckDB's threads together. Waking a thread
// costs about as much as copying a small batch.
type batchGroup []arrow.RecordBatch

// A group is complete at either of these limits. The first groups of a scan are smaller, so
// that a query with a LIMIT reads little.
const maxGroupBytes, maxGroupBatches = 2 << 20, 32

func (g batchGroup) release() {
	for _, batch := range g {
		batch.Release()
	}
}

// A scan is one pass over a table. A goroutine reads a little ahead of DuckDB, and sends
// groups of batches to whichever thread asks next.
type scan struct {
	*table
	fields []arrow.Field // the columns that are read, with their carrier types

	startOnce sync.Once // Reading starts at the first fill, because DuckDB initializes scans that it never reads.
	stop      context.CancelFunc
	groups    chan batchGroup
	err       error // set before groups is closed
}

// next returns the next group, which the caller releases. It returns nil after the last one.
func (s *scan) next(ctx context.Context) (batchGroup, error) {
	s.startOnce.Do(func() {
		ctx, s.stop = context.WithCancel(ctx)
		s.groups = make(chan batchGroup, 1)
		go func() {
			defer close(s.groups)
			s.err = onNewGoroutine(func() error { return s.read(ctx) })
		}()
	})
	if group, ok := <-s.groups; ok {
		return group, nil
	}
	return nil, s.err
}

// read sends all batches of the table to s.groups. A send never blocks forever, because release
// drains the channel.
func (s *scan) read(ctx context.Context) error {
	names := make([]string, len(s.fields))
	for i, field := range s.fields {
		names[i] = field.Name
	}
	rows, err := s.Open(ctx, names)
	if err != nil {
		return err
	}
	defer rows.Release()
	var group batchGroup
	defer func() {
		if len(group) > 0 {
			s.groups <- group
		}
	}()
	for groupSize, size := 1, 0; ctx.Err() == nil && rows.Next(); {
		batch := rows.RecordBatch()
		batch.Retain()
		size += sizeOf(batch)
		group = append(group, batch)
		if len(group) == groupSize || size >= maxGroupBytes {
			s.groups <- group
			group, size = nil, 0
			groupSize = min(2*groupSize, maxGroupBatches)
		}
	}
	return cmp.Or(rows.Err(), context.Cause(ctx))
}

func (s *scan) release() {
	if s.stop != nil {
		s.stop()
		for group := range s.groups {
			group.release()
		}
	}
}

// A scanThread is the state of one of DuckDB's threads in a scan.
type scanThread struct {
	arrays     []arrow.Array // the columns of the current batch
	done, rows int           // how many of its rows have been copied, and how many it has
	waiting    batchGroup    // the batches after it
}

func (t *scanThread) release() {
	column.Release(t.arrays)
	t.waiting.release()
}

// fill copies the next rows into a chunk. At the end of the scan it leaves the chunk empty.
func (s *scan) fill(ctx context.Context, thread *scanThread, chunk api.DataChunk) error {
	for thread.done == thread.rows {
		if len(thread.waiting) == 0 {
			var err error
			if thread.waiting, err = s.next(ctx); thread.waiting == nil {
				return err
			}
		}
		if err := thread.advance(s.fields); err != nil {
			return err
		}
	}
	rows := min(thread.rows-thread.done, vectorSize)
	for i, arr := range thread.arrays {
		encode(api.DataChunkGetVector(chunk, api.IdxT(i)), arr.Data(), thread.done, rows)
	}
	thread.done += rows
	api.DataChunkSetSize(chunk, api.IdxT(rows))
	return nil
}

// advance moves to the next waiting batch, and converts its columns to their carrier types.
func (t *scanThread) advance(columns []arrow.Field) error {
	batch := t.waiting[0]
	defer batch.Release()
	column.Release(t.arrays)
	*t = scanThread{waiting: t.waiting[1:]}
	for i, c := range columns {
		arr, err := toCarrier(batch.Column(i), c.Type)
		if err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		t.arrays = append(t.arrays, arr)
	}
	t.rows = int(batch.NumRows())
	return nil
}
