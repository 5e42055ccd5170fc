package database

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A stream is the [connector.Batches] of one read. Its query starts at the first Next.
type stream struct {
	run  *run
	plan *scanPlan
	ctx  context.Context

	rows     Rows // from the session, or from a spill
	returned int64
	fetched  atomic.Int64 // the bytes fetched so far
}

func (s *stream) Next() (batch arrow.RecordBatch, err error) {
	for batch == nil && err == nil {
		err = s.run.useSession(s.ctx, func() (err error) {
			batch, err = s.next()
			return err
		})
	}
	return batch, err
}

// next returns the next batch, or nil if the filter matches no row of it.
func (s *stream) next() (arrow.RecordBatch, error) {
	r := s.run
	s.plan.reads.batches++
	if !r.streams[s] {
		return nil, errClosed
	} else if s.plan.limit > 0 && s.returned == s.plan.limit {
		return nil, io.EOF
	}
	if s.rows == nil {
		if err := r.readySession(); err != nil {
			return nil, err
		}
		rows, err := r.session.Query(r.ctx, s.plan.query)
		if err != nil {
			return nil, err
		}
		s.rows, r.current = metered{rows, s}, s
	}
	batch, err := s.rows.Next()
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return s.finishBatch(batch)
}

// finishBatch applies the parts of the filter, the limit and the projection that were not pushed down.
func (s *stream) finishBatch(fetched arrow.RecordBatch) (arrow.RecordBatch, error) {
	p, mem := s.plan, s.run.opts.Allocator
	batch := array.NewRecordBatch(p.schema, fetched.Columns()[:p.schema.NumFields()], fetched.NumRows())
	if p.where != nil {
		defer batch.Release()
		rows, err := p.where.Select(mem, fetched)
		if p.limit > 0 {
			rows = rows[:min(int64(len(rows)), p.limit-s.returned)]
		}
		if len(rows) == 0 {
			return nil, err
		}
		batch = column.TakeBatch(mem, batch, rows)
	}
	if s.returned += batch.NumRows(); s.returned > s.run.opts.Limits.Rows {
		batch.Release()
		return nil, connector.Errorf(connector.ErrLimit, "%s has more than the limit of %d rows", p.origin.Resource, s.run.opts.Limits.Rows)
	}
	return batch, nil
}

// metered counts the bytes of each batch, and fails when the stream exceeds its limit.
type metered struct {
	Rows
	stream *stream
}

func (m metered) Next() (arrow.RecordBatch, error) {
	batch, err := m.Rows.Next()
	if err != nil {
		return nil, err
	}
	for _, arr := range batch.Columns() {
		m.stream.fetched.Add(int64(arr.Data().SizeInBytes()))
	}
	if most := m.stream.run.opts.Limits.Bytes; m.stream.fetched.Load() > most {
		batch.Release()
		return nil, connector.Errorf(connector.ErrLimit, "%s has more than the limit of %d bytes", m.stream.plan.origin.Resource, most)
	}
	return batch, nil
}

// spill frees the session for another read, by copying the remaining rows to a temporary file.
func (s *stream) spill() {
	live := s.rows
	s.rows, s.run.current = spill(s.ctx, live, s.plan.query), nil
	live.Close()
}

func (s *stream) Stats() connector.Stats { return connector.Stats{BytesRead: s.fetched.Load()} }

func (s *stream) Notes() []string { return s.plan.notes }

func (s *stream) Close() {
	_ = s.run.useSession(context.WithoutCancel(s.ctx), func() error { // If the Run has ended, its Close does this.
		s.end()
		return nil
	})
}

func (s *stream) end() {
	if s.rows != nil {
		s.rows.Close()
		s.rows = nil
	}
	delete(s.run.streams, s)
	if s.run.current == s {
		s.run.current = nil
	}
}

// nextOf returns the next batch, which the reader still owns, or [io.EOF].
func nextOf(rows array.RecordReader) (arrow.RecordBatch, error) {
	if !rows.Next() {
		return nil, cmp.Or(rows.Err(), io.EOF)
	}
	return rows.RecordBatch(), nil
}
