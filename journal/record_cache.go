package journal

import (
	"runtime"
	"sync/atomic"

	"github.com/berthdata/berth/effects"
)

// A recordCache keeps the record of the last large plan that a Journal built, so that an Apply
// which follows need not decode it again. The record's file is still read, and the cached
// record is used only if the bytes are the same.
type recordCache struct {
	last atomic.Pointer[record]
}

// put caches r, for no longer than the caller keeps plan.
func (c *recordCache) put(r *record, plan *effects.Plan) {
	c.last.Store(r)
	runtime.AddCleanup(plan, c.evict, r.ID)
}

func (c *recordCache) evict(id string) {
	if r := c.last.Load(); r != nil && r.ID == id {
		c.last.CompareAndSwap(r, nil)
	}
}

// take empties the cache, and returns the record that it had, or nil. The caller may change it.
func (c *recordCache) take() *record { return c.last.Swap(nil) }
