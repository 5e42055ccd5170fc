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

// A bundle is batches that go to one thread together, since waking a thread of
// DuckDB's costs as much as it takes to hand it a small batch.
type bundle []arrow.RecordBatch

// A bundle ends at so many bytes, or batches. The first are smaller, for a LIMIT's sake.
const bundleBytes, bundleBatches = 2 << 20, 32

func (b bundle) release() {
	for _, batch := range b {
		batch.Release()
	}
}

// A scan is one pass over a table. It reads a little ahead of DuckDB.
type scan struct {
	*table
	fields []arrow.Field // the columns that are read, with their carriers

	begin   sync.Once // at the first fill, since DuckDB starts scans that it never reads
	stop    context.CancelFunc
	bundles chan bundle
	err     error // set before bundles is closed
}

// next returns batches that the caller owns, or none after the last.
func (s *scan) next(ctx context.Context) (bundle, error) {
	s.begin.Do(func() {
		ctx, s.stop = context.WithCancel(ctx)
		s.bundles = make(chan bundle, 1)
		go func() {
			defer close(s.bundles)
			s.err = apart(func() error { return s.read(ctx) })
		}()
	})
	if b, ok := <-s.bundles; ok {
		return b, nil
	}
	return nil, s.err
}

// read sends every batch. A send always ends, since release takes what DuckDB does not.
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
	var b bundle
	defer func() {
		if len(b) > 0 {
			s.bundles <- b
		}
	}()
	for most, size := 1, 0; ctx.Err() == nil && rows.Next(); {
		batch := rows.RecordBatch()
		batch.Retain()
		size += sizeOf(batch)
		if b = append(b, batch); len(b) == most || size >= bundleBytes {
			s.bundles <- b
			b, most, size = nil, min(2*most, bundleBatches), 0
		}
	}
	return cmp.Or(rows.Err(), context.Cause(ctx))
}

func (s *scan) release() {
	if s.stop != nil {
		s.stop()
		for b := range s.bundles {
			b.release()
		}
	}
}

// A share is the rows that one thread is handing over.
type share struct {
	arrays     []arrow.Array // of the current batch
	done, rows int
	waiting    bundle
}

func (h *share) release() {
	column.Release(h.arrays)
	h.waiting.release()
}

// fill writes the next rows to a chunk, which is left empty at the end.
func (s *scan) fill(ctx context.Context, mine *share, chunk api.DataChunk) error {
	for mine.done == mine.rows {
		if len(mine.waiting) == 0 {
			var err error
			if mine.waiting, err = s.next(ctx); mine.waiting == nil {
				return err
			}
		}
		if err := mine.advance(s.fields); err != nil {
			return err
		}
	}
	rows := min(mine.rows-mine.done, vectorSize)
	for i, arr := range mine.arrays {
		encode(api.DataChunkGetVector(chunk, api.IdxT(i)), arr.Data(), mine.done, rows)
	}
	mine.done += rows
	api.DataChunkSetSize(chunk, api.IdxT(rows))
	return nil
}

// advance moves to the next batch, and keeps its columns in the types that DuckDB takes.
func (h *share) advance(columns []arrow.Field) error {
	batch := h.waiting[0]
	defer batch.Release()
	column.Release(h.arrays)
	*h = share{waiting: h.waiting[1:]}
	for i, c := range columns {
		arr, err := admit(batch.Column(i), c.Type)
		if err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		h.arrays = append(h.arrays, arr)
	}
	h.rows = int(batch.NumRows())
	return nil
}
