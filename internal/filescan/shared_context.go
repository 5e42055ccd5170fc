package filescan

import (
	"context"
	"sync"
)

// A sharedContext is a reference-counted context. It is canceled when the last call or read in
// progress in a [Run] ends (see [Run.StartTask]). It is replaced when the next task starts.
//
// Reads of remote files use it. ReadAt takes no context, and concurrent scans share a file, so
// a read must not be canceled just because one of those scans is.
type sharedContext struct {
	mu     sync.Mutex
	tasks  int
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// retain keeps the shared context alive until task is canceled or release is called.
func (s *sharedContext) retain(task context.Context) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks++
	if s.tasks == 1 {
		s.ctx, s.cancel = context.WithCancelCause(context.WithoutCancel(task))
	}
	release = sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tasks--
		if s.tasks == 0 {
			s.cancel(context.Cause(task))
		}
	})
	context.AfterFunc(task, release)
	return release
}

// current returns the shared context. It is nil until retain has been called.
func (s *sharedContext) current() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ctx
}
