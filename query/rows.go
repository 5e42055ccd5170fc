package query

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Rows runs a program that has no effect, and streams its result in the types of
// package connector. Releasing the Reader, or cancelling ctx, closes the program.
//
// The Reader carries the version of each table that the program reads. An effect that
// is given it conflicts if it changes one of those, and another writer has done so first.
func (p *Program) Rows(ctx context.Context) (*connector.Reader, error) {
	if p.target != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the program ends in an effect, and so has a plan and no rows")
	}
	return p.start(ctx, func() { p.Close() }, nil)
}

// start runs the query until its rows end, are released or ctx is done, and then
// calls finish. If there is a rename, that gives the schema of the Reader.
func (p *Program) start(ctx context.Context, finish func(), rename func(*arrow.Schema) (*arrow.Schema, error)) (_ *connector.Reader, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(p.closing, func() { cancel(errClosed) })
	defer fault.Recover(connector.ErrInvalid, &err)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.started:
		return nil, connector.Errorf(connector.ErrInvalid, "a program can be run only once")
	case p.db == nil:
		return nil, errClosed
	}
	p.started = true
	for _, s := range p.sources {
		if s.Serialize != "" {
			if err := p.serialize(ctx, s); err != nil {
				return nil, err
			}
		}
	}
	s := &stream{Program: p, ctx: ctx, cancel: cancel, finish: sync.OnceFunc(finish), rename: rename}
	if err := p.matchSetOperations(ctx); err != nil {
		return nil, err
	}
	if err := s.run(); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, s.finish)
	var origin connector.Origin
	if origins := p.origins(); len(origins) == 1 {
		origin = origins[0]
	}
	return connector.NewReader(p.result.Schema, origin, s), nil
}

// origins lists the version of each table that the program has pinned, once.
func (p *Program) origins() (origins []connector.Origin) {
	for _, s := range p.sources {
		if s.origin.Version != "" && !slices.Contains(origins, s.origin) {
			origins = append(origins, s.origin)
		}
	}
	return origins
}

func (p *Program) allocator() memory.Allocator { return cmp.Or(p.opts.Run.Allocator, pool.Allocator) }

// A stream is the [connector.Batches] of a running program.
type stream struct {
	*Program
	ctx    context.Context
	cancel context.CancelCauseFunc
	finish func()
	rename func(*arrow.Schema) (*arrow.Schema, error) // may be nil
}

// run starts the query. The caller holds the program's lock.
func (s *stream) run() (err error) {
	if s.result, err = s.db.Query(s.ctx, s.parsed.SQL, s.allocator()); err != nil {
		return err
	}
	schema := s.result.Schema
	if s.storesStructs() {
		schema = s.result.NestedSchema
	}
	if s.rename != nil {
		if schema, err = s.rename(schema); err != nil {
			return err
		}
	}
	s.result.Schema = s.markInferred(schema)
	return nil
}

func (s *stream) Next() (arrow.RecordBatch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.result == nil {
		return nil, cmp.Or(context.Cause(s.ctx), errClosed)
	}
	return s.result.Next()
}

// Origins is what [connector.Reader.Origins] returns.
func (s *stream) Origins() []connector.Origin {
	origins := s.origins()
	for _, source := range s.sources {
		if source.memberOrigins != nil {
			origins = append(origins, source.memberOrigins()...)
		}
	}
	return origins
}

// MarkConverted serves [connector.Reader.MarkConverted].
func (s *stream) MarkConverted(column string) { s.seen.markConverted(column) }

func (s *stream) Close() {
	s.cancel(errClosed)
	s.finish()
}
