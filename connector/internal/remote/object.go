package remote

import (
	"context"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
)

// An object is one version of a file.
type object struct {
	size   int64
	fetch  func(p []byte, off int64) error
	recent *windowCache
	life   context.Context
	end    context.CancelCauseFunc
}

var errObjectClosed = connector.Errorf(connector.ErrInvalid, "the file is closed")

func (o *object) Size() int64 { return o.size }

func (o *object) ReadAt(p []byte, off int64) (int, error) {
	return o.recent.window(o, off).ReadAt(p, off)
}

// IsRemote implements formats.RemoteFile.
func (*object) IsRemote() bool { return true }

func (o *object) Close() error {
	o.end(errObjectClosed)
	o.recent.forget(o)
	return nil
}

// windowCache is an LRU list of a Store's read-ahead windows. It keeps the Store's memory from growing with the
// number of open files.
type windowCache struct {
	mu      sync.Mutex
	windows []*window // the oldest first
}

const maxWindows = 32

// window returns the window that a read at off continues, or a new one.
func (r *windowCache) window(o *object, off int64) (w *window) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.windows, func(w *window) bool { return w.object == o && w.reaches(off) }); i >= 0 {
		w = r.windows[i]
		r.windows = slices.Delete(r.windows, i, i+1)
	} else {
		w = &window{object: o, start: off}
	}
	if r.windows = append(r.windows, w); len(r.windows) > maxWindows {
		r.windows = slices.Delete(r.windows, 0, 1)
	}
	return w
}

func (r *windowCache) forget(o *object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.windows = slices.DeleteFunc(r.windows, func(w *window) bool { return w.object == o })
}
