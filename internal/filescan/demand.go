package filescan

import (
	"context"
	"sync"
)

// A demand has a context that lasts while any work of a Run does. The scans of a
// file share its ReadAt, which so cannot stop with any one of them.
type demand struct {
	mu     sync.Mutex
	works  int
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// join counts work until it is cancelled, or end is called.
func (d *demand) join(work context.Context) (end func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.works++; d.works == 1 {
		d.ctx, d.cancel = context.WithCancelCause(context.WithoutCancel(work))
	}
	end = sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.works--; d.works == 0 {
			d.cancel(context.Cause(work))
		}
	})
	context.AfterFunc(work, end)
	return end
}

func (d *demand) context() context.Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.ctx
}
