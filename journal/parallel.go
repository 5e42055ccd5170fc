package journal

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// chunkSize is how many items one goroutine handles at a time. A plan with more items is
// large: it uses every core, and keeps its directories open. The operations of a smaller plan
// happen in the same order on every run. Only tests change chunkSize.
var chunkSize = 64

// hashWorkersPerCore limits the goroutines that hash files. It is above 1 because they also wait for the disk.
const hashWorkersPerCore = 4

func isLarge(items int) bool { return items > chunkSize }

// batch returns a disk for one pass over the given number of items. For a large plan, that
// disk keeps directories open until the caller calls done.
func (d disk) batch(items int) (_ disk, done func()) {
	if !isLarge(items) {
		return d, func() {}
	}
	view, done := vfs.Batch(d.FS)
	return disk{view}, done
}

// inParallelChunks calls do for each chunk of values, with the index of the chunk's first
// value. It uses every core, or only the calling goroutine if there is one chunk. A panic in
// do becomes an error.
func inParallelChunks[T any](values []T, do func(first int, chunk []T) error) error {
	var chunksTaken atomic.Int64
	work := func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		for {
			chunkIndex := int(chunksTaken.Add(1) - 1)
			first := chunkIndex * chunkSize
			if first >= len(values) {
				return nil
			}
			end := min(first+chunkSize, len(values))
			if err := do(first, values[first:end]); err != nil {
				return err
			}
		}
	}
	var helpers errgroup.Group
	// The calling goroutine works too, so it accounts for one core and one chunk.
	otherCores, otherChunks := runtime.GOMAXPROCS(0)-1, (len(values)-1)/chunkSize
	for range min(otherCores, otherChunks) {
		helpers.Go(work)
	}
	return cmp.Or(work(), helpers.Wait())
}
