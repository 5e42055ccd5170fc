package journal

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// bulk is the number of items above which a plan keeps its folders open and
// uses every core. Up to it, its operations come in one order on every run. Only
// tests change it.
var bulk = 64

// lastSealed is the record of the large plan that was sealed last, until a plan
// is next locked. It spares the decoding, if the marker still has the same bytes.
var lastSealed atomic.Pointer[record]

// remember keeps r in lastSealed for no longer than the caller keeps plan.
func remember(plan *effects.Plan, r *record) {
	lastSealed.Store(r)
	runtime.AddCleanup(plan, func(id string) {
		if r := lastSealed.Load(); r != nil && r.ID == id {
			lastSealed.CompareAndSwap(r, nil)
		}
	}, r.ID)
}

// batch returns j for one pass over n items, after which the caller calls done.
func (j *Journal) batch(n int) (_ *Journal, done func()) {
	if n <= bulk {
		return j, func() {}
	}
	view, done := vfs.Batch(j.fs)
	return &Journal{view, j.opts}, done
}

// each calls do for all items, which are independent of each other. It fails only if do panics.
func (j *Journal) each(items []*item, do func(*Journal, *item)) error {
	j, done := j.batch(len(items))
	defer done()
	return inChunks(items, func(_ int, chunk []*item) error {
		for _, it := range chunk {
			do(j, it)
		}
		return nil
	})
}

// inChunks calls do on every core, for runs of up to bulk values, each with the index of its first.
func inChunks[T any](values []T, do func(first int, chunk []T) error) error {
	var (
		workers errgroup.Group
		next    atomic.Int64
	)
	work := func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		for err == nil {
			first := int(next.Add(int64(bulk))) - bulk
			if first >= len(values) {
				break
			}
			err = do(first, values[first:min(first+bulk, len(values))])
		}
		return err
	}
	for range min(runtime.GOMAXPROCS(0)-1, (len(values)-1)/bulk) {
		workers.Go(work)
	}
	return cmp.Or(work(), workers.Wait())
}
