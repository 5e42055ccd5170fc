// Package parallel runs jobs on several goroutines and keeps their results in order.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A Source returns the next job, or an error, such as io.EOF, that ends the
// stream. Calls do not overlap. The goroutine that gets a job runs it at once,
// so a job may wait for an earlier one.
type Source[T any] func() (job func() (T, error), err error)

// A Stream hands over the results of jobs in the order of their Source. It runs
// a bounded number of jobs ahead, and turns their panics into errors.
type Stream[T any] struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	discard func(T)
	workers sync.WaitGroup

	mu      sync.Mutex // guards source, and orders pending
	source  Source[T]  // nil once it has ended
	pending chan place[T]
}

type result[T any] struct {
	value T
	err   error
}

// A place in the queue gets the result of one job.
type place[T any] struct {
	result chan result[T]
	taken  chan struct{}
}

// put steps aside for a goroutine that was waiting for r. With every core at
// work, that would not run until the queue was full and all workers had stalled.
func (p place[T]) put(r result[T]) {
	if p.result <- r; len(p.result) == 0 {
		<-p.taken
	}
}

func (p place[T]) get() result[T] {
	defer close(p.taken)
	return <-p.result
}

// Start begins running the jobs of source on threads goroutines, or GOMAXPROCS
// if that is 0. Close gives discard each value that Next did not hand over,
// which may be the zero value.
func Start[T any](ctx context.Context, threads int, source Source[T], discard func(T)) *Stream[T] {
	threads = cmp.Or(max(threads, 0), runtime.GOMAXPROCS(0))
	s := &Stream[T]{source: source, discard: discard, pending: make(chan place[T], threads+(threads+1)/2)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	for range threads {
		s.workers.Go(s.work)
	}
	return s
}

func (s *Stream[T]) work() {
	for {
		job, out := s.take()
		if job == nil {
			return
		}
		value, err := guarded(job)
		out.put(result[T]{value, err})
	}
}

// take waits for room in the queue, and returns a job and its place there.
func (s *Stream[T]) take() (func() (T, error), place[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.source == nil || s.ctx.Err() != nil {
		return nil, place[T]{}
	}
	out := place[T]{make(chan result[T], 1), make(chan struct{})}
	select {
	case s.pending <- out:
	case <-s.ctx.Done():
		return nil, place[T]{}
	}
	job, err := guarded(s.source)
	if err != nil {
		s.source = nil
		out.result <- result[T]{err: err}
		return nil, place[T]{}
	}
	return job, out
}

func guarded[T any](f func() (T, error)) (_ T, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	return f()
}

// Next returns what the next job returned, or the error that ended the source.
// It must not be called again after an error.
func (s *Stream[T]) Next() (T, error) {
	if s.ctx.Err() == nil {
		select {
		case out := <-s.pending:
			r := out.get()
			if s.ctx.Err() == nil {
				return r.value, r.err
			}
			s.discard(r.value) // Close may have taken the one before it.
		case <-s.ctx.Done():
		}
	}
	var none T
	return none, context.Cause(s.ctx)
}

// Close waits for the running jobs and discards all results. It may be called
// more than once, and while Next waits.
func (s *Stream[T]) Close() {
	s.cancel(errClosed)
	s.workers.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		select {
		case out := <-s.pending:
			s.discard(out.get().value)
		default:
			return
		}
	}
}

var errClosed = connector.Errorf(connector.ErrInvalid, "the read was closed: %w", context.Canceled)
