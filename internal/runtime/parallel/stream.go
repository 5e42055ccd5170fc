// Package parallel runs jobs on several goroutines and delivers their results in order.
//
// A [Stream] takes jobs from a [Source], runs a bounded number of them ahead of its consumer, and turns their
// panics into errors. [InOrder] does the same for the items of a slice.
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
	pending chan slot[T]
}

type result[T any] struct {
	value T
	err   error
}

// A slot is the position of one job in the queue, and receives its result.
type slot[T any] struct {
	result chan result[T]
	taken  chan struct{} // closed when the consumer has the result
}

// put delivers a result, and yields the processor if the consumer was waiting for it. Otherwise, with every
// core busy, the consumer would not run until the queue was full and all workers had stalled.
func (p slot[T]) put(r result[T]) {
	p.result <- r
	if handedOver := len(p.result) == 0; handedOver {
		<-p.taken
	}
}

func (p slot[T]) get() result[T] {
	defer close(p.taken)
	return <-p.result
}

// Start begins running the jobs of source on the given number of goroutines, or on GOMAXPROCS if that is 0.
// Close calls discard with each value that Next has not returned, which may be the zero value.
func Start[T any](ctx context.Context, threads int, source Source[T], discard func(T)) *Stream[T] {
	threads = cmp.Or(max(threads, 0), runtime.GOMAXPROCS(0))
	s := &Stream[T]{source: source, discard: discard, pending: make(chan slot[T], threads+(threads+1)/2)}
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

// take waits for room in the queue, and returns the next job and its slot.
func (s *Stream[T]) take() (func() (T, error), slot[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.source == nil || s.ctx.Err() != nil {
		return nil, slot[T]{}
	}
	out := slot[T]{make(chan result[T], 1), make(chan struct{})}
	select {
	case s.pending <- out:
	case <-s.ctx.Done():
		return nil, slot[T]{}
	}
	job, err := guarded(s.source)
	if err != nil {
		s.source = nil
		out.result <- result[T]{err: err}
		return nil, slot[T]{}
	}
	return job, out
}

// guarded calls f, and returns a panic as an error.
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
			s.discard(r.value) // Close may have discarded the previous result, so returning this one could leave a gap.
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
