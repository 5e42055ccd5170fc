package outbox

import (
	"context"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/vfs"
)

// Each plan and each destination has a byte of the lock file. A plan's is taken
// first, and only one of each is held at a time, which rules out deadlock.
const lockRange = 1 << 61

// lockPlan is shared by all but Discard.
func (f folder) lockPlan(ctx context.Context, id string, shared bool) (io.Closer, error) {
	return f.Lock(ctx, lockFile, vfs.Span{Start: int64(xxh3.HashString(id) % lockRange), Len: 1, Shared: shared})
}

// lockDestination guards the intent of a name, and the outcomes of the items that would write it.
func (f folder) lockDestination(ctx context.Context, intent string) (io.Closer, error) {
	return f.Lock(ctx, lockFile, vfs.Span{Start: lockRange + int64(xxh3.HashString(intent)%lockRange), Len: 1})
}
