package filescan

import (
	"sync"

	"github.com/berthdata/berth/connector"
)

var errClosed = connector.Errorf(connector.ErrInvalid, "the Run or its connection is closed")

// A closerSet tracks the resources that must be closed when their owner is. The zero value is
// ready to use.
type closerSet struct {
	mu      sync.Mutex
	pending map[*func()]struct{} // keyed by pointer, because functions cannot be compared
	closed  bool
}

// add arranges for closeAll to call closeFunc. It returns a function that calls closeFunc early
// and removes it from the set. Either way, closeFunc runs once. If closeAll has already been
// called, add fails and closeFunc never runs.
func (s *closerSet) add(closeFunc func()) (closeEarly func(), err error) {
	var closeOnce func()
	closeOnce = sync.OnceFunc(func() {
		closeFunc()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pending, &closeOnce)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.pending == nil {
		s.pending = map[*func()]struct{}{}
	}
	s.pending[&closeOnce] = struct{}{}
	return closeOnce, nil
}

// closeAll closes everything in the set, and reports whether this was its first call.
func (s *closerSet) closeAll() (first bool) {
	s.mu.Lock()
	pending, wasClosed := s.pending, s.closed
	s.pending, s.closed = nil, true
	s.mu.Unlock()

	// Close them concurrently, because one may be waiting for something that another frees when it closes.
	var group sync.WaitGroup
	for closeOnce := range pending {
		group.Go(*closeOnce)
	}
	group.Wait()
	return !wasClosed
}
