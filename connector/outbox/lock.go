package outbox

import (
	"context"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/vfs"
)

// Each plan hashes to one byte in the first range of the lock file, and each destination to
// one byte in the second. A goroutine locks a plan before a destination, and holds at most one
// of each, so there can be no deadlock.
const lockRangeSize = 1 << 61

type lockMode bool

const (
	exclusive lockMode = false
	shared    lockMode = true
)

// lockPlan guards the record of a plan. Apply and Reconcile share the lock, which keeps
// Discard and Resolve out while they run.
func (s store) lockPlan(ctx context.Context, id string, mode lockMode) (io.Closer, error) {
	offset := int64(xxh3.HashString(id) % lockRangeSize)
	return s.Lock(ctx, lockFile, vfs.Span{Start: offset, Len: 1, Shared: mode == shared})
}

// lockDestination guards the intent file of a table or path, and the outcomes of all items
// that would change it.
func (s store) lockDestination(ctx context.Context, intentFile string) (io.Closer, error) {
	offset := lockRangeSize + int64(xxh3.HashString(intentFile)%lockRangeSize)
	return s.Lock(ctx, lockFile, vfs.Span{Start: offset, Len: 1})
}
