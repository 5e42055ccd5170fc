package filescan

import (
	"io"
	"sync"
	"sync/atomic"
)

const (
	smallFile    = 256 << 10 // one that is fetched whole, in one request
	openCost     = 1 << 20   // what an open object counts for against maxFetched
	maxFetched   = 64 << 20  // for one Run
	smallestCost = 4 << 10
)

// A handle is the content of a file, or its open object.
type handle struct {
	io.ReaderAt
	file  *remoteFile
	users atomic.Int64 // the reads under way, and the Run while it keeps the handle
	close func()

	stopped atomic.Bool // a read was cancelled, which closed the object
}

func (h *handle) release() {
	if h.users.Add(-1) == 0 {
		h.close()
	}
}

func (h *handle) cost() int64 {
	if size := h.file.Size(); size <= smallFile {
		return max(size, smallestCost)
	}
	return openCost
}

// fetched are the handles that a Run keeps, oldest first.
type fetched struct {
	mu      sync.Mutex
	handles []*handle
	cost    int64
}

func (k *fetched) keep(h *handle) {
	k.mu.Lock()
	k.handles, k.cost = append(k.handles, h), k.cost+h.cost()
	k.mu.Unlock()
	k.trim(maxFetched)
}

func (k *fetched) clear() { k.trim(0) }

func (k *fetched) trim(most int64) {
	var dropped []*handle
	k.mu.Lock()
	for k.cost > most {
		h := k.handles[0]
		k.handles[0] = nil
		dropped, k.handles, k.cost = append(dropped, h), k.handles[1:], k.cost-h.cost()
	}
	k.mu.Unlock()
	for _, h := range dropped {
		h.file.mu.Lock()
		if h.file.open == h {
			h.file.open = nil
		}
		h.file.mu.Unlock()
		h.release()
	}
}
