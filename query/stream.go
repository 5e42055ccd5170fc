package query

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A stream is the result of a running program. It implements [connector.Batches].
type stream struct {
	mu     *sync.Mutex // the program's lock, which guards engine
	engine *engine

	sources []*source
	report  *scanReport

	ctx    context.Context
	cancel context.CancelCauseFunc
	finish func() // frees the program's resources; only its first call does anything
}

func (s *stream) Next() (arrow.RecordBatch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine.result == nil {
		return nil, s.closedError()
	}
	return s.engine.result.Next()
}

// Reparse implements [connector.Reparser].
func (s *stream) Reparse(requests []connector.TypeRequest) (_ *arrow.Schema, _ connector.Batches, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine.result == nil {
		return nil, nil, s.closedError()
	}
	schema, err := s.engine.reparse(s.ctx, requests)
	if err != nil {
		return nil, nil, err
	}
	return schema, s, nil
}

func (s *stream) Notes() []string { return s.report.allNotes() }

func (s *stream) Stats() connector.Stats { return s.report.totalStats() }

// closedError returns the reason why the query is no longer running.
func (s *stream) closedError() error { return cmp.Or(context.Cause(s.ctx), errClosed) }

// Origins implements [connector.Reader.Origins]. It lists the version of each table, and then
// that of each file of a folder or a glob.
func (s *stream) Origins() []connector.Origin {
	origins := tableOrigins(s.sources)
	for _, source := range s.sources {
		if source.memberOrigins != nil {
			origins = append(origins, source.memberOrigins()...)
		}
	}
	return origins
}

// MarkConverted implements [connector.Reader.MarkConverted].
func (s *stream) MarkConverted(column string) { s.report.markConverted(column) }

func (s *stream) Close() {
	s.cancel(errClosed)
	s.finish()
}

// tableOrigins lists the pinned version of each source that has one, without duplicates.
func tableOrigins(sources []*source) (origins []connector.Origin) {
	for _, s := range sources {
		if s.origin.Version != "" && !slices.Contains(origins, s.origin) {
			origins = append(origins, s.origin)
		}
	}
	return origins
}
