package filescan

import (
	"sync"

	"github.com/berthdata/berth/connector"
)

var errClosed = connector.Errorf(connector.ErrInvalid, "the Run or its connection is closed")

// closers are what is still open under an owner, and has to end with it.
type closers struct {
	mu     sync.Mutex
	open   map[*func()]struct{}
	closed bool
}

// add returns a function that calls stop, once, and that closeAll calls if
// nobody has. It fails if closeAll has run.
func (cs *closers) add(stop func()) (func(), error) {
	var once func()
	once = sync.OnceFunc(func() {
		stop()
		cs.mu.Lock()
		defer cs.mu.Unlock()
		delete(cs.open, &once)
	})
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.closed {
		return nil, errClosed
	}
	if cs.open == nil {
		cs.open = map[*func()]struct{}{}
	}
	cs.open[&once] = struct{}{}
	return once, nil
}

// closeAll stops everything, and tells whether this was its first call.
func (cs *closers) closeAll() bool {
	cs.mu.Lock()
	open, first := cs.open, !cs.closed
	cs.open, cs.closed = nil, true
	cs.mu.Unlock()
	var stopping sync.WaitGroup // One may wait for what only another's end frees.
	for stop := range open {
		stopping.Go(*stop)
	}
	stopping.Wait()
	return first
}
