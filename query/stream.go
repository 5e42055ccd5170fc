package query

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A stream is the result of a query. It implements [connector.Batches].
type stream struct {
	*compiledQuery

	// promised is set while the query has yet to start. It is the schema that the consumer has been told.
	promised *arrow.Schema

	ctx    context.Context
	cancel context.CancelCauseFunc
	finish func() // frees the query's resources; only its first call does anything

	wrapError func(error) error // adds the statement's position, for a consumer that cannot know it
}

func (s *stream) Next() (batch arrow.RecordBatch, err error) {
	err = s.whileRunning(func() error {
		batch, err = s.engine.result.Next()
		return err
	})
	return batch, err
}

// Reparse implements [connector.Reparser].
func (s *stream) Reparse(requests []connector.TypeRequest) (schema *arrow.Schema, _ connector.Batches, err error) {
	err = s.whileRunning(func() error {
		schema, err = s.engine.reparse(s.ctx, requests)
		return err
	})
	return schema, s, err
}

// whileRunning takes the session's lock, starts the query if it has yet to start, and calls use.
func (s *stream) whileRunning(use func() error) (err error) {
	defer func() {
		if err != io.EOF { //nolint:errorlint // The end of the rows must not be wrapped.
			err = s.wrapError(err)
		}
	}()
	defer fault.Recover(connector.ErrInvalid, &err)
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	if s.promised != nil && s.ctx.Err() == nil && s.session.closed.Err() == nil {
		if _, err := s.engine.start(s.ctx); err != nil {
			return err
		}
		s.engine.result.Schema, s.promised = s.promised, nil
	}
	if s.engine.result == nil {
		return s.closedError()
	}
	return use()
}

func (s *stream) Notes() []string { return s.session.report.allNotes() }

func (s *stream) Stats() connector.Stats { return s.session.report.totalStats() }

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
func (s *stream) MarkConverted(column string) { s.session.report.markConverted(column) }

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
