package outbox

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/vfs"
)

// Each plan hashes to one byte in the first range of the lock file, and each destination to
// one byte in the second. The file of each record has a byte in the third. A goroutine locks at most one plan,
// then destinations in the order of their bytes, and then at most one record's file, so there can be no deadlock.
const lockRangeSize = 1 << 61

type lockMode bool

const (
	exclusive lockMode = false
	shared    lockMode = true
)

// lockPlan guards the existence of a plan. Apply and Reconcile share the lock, which keeps
// Discard and Resolve out while they run.
func (s store) lockPlan(ctx context.Context, id string, mode lockMode) (io.Closer, error) {
	offset := int64(xxh3.HashString(id) % lockRangeSize)
	return s.Lock(ctx, lockFile, vfs.Span{Start: offset, Len: 1, Shared: mode == shared})
}

// lockRecordFile lets one goroutine at a time replace or remove the file of a record.
func (s store) lockRecordFile(ctx context.Context, id string) (io.Closer, error) {
	offset := 2*lockRangeSize + int64(xxh3.HashString(id)%lockRangeSize)
	return s.Lock(ctx, lockFile, vfs.Span{Start: offset, Len: 1})
}

// lockDestinations guards the intent files of some tables or paths, and the outcomes of all items
// that would change them.
func (s store) lockDestinations(ctx context.Context, intentFiles []string) (io.Closer, error) {
	spans := make([]vfs.Span, len(intentFiles))
	for i, file := range intentFiles {
		spans[i] = vfs.Span{Start: lockRangeSize + int64(xxh3.HashString(file)%lockRangeSize), Len: 1}
	}
	slices.SortFunc(spans, func(a, b vfs.Span) int { return cmp.Compare(a.Start, b.Start) })
	return s.Lock(ctx, lockFile, slices.Compact(spans)...)
}

// lockWithInterrupted locks the destinations of e, and returns the interrupted items that have an
// intent on any of them, which may include e itself. It locks the other destinations of those items
// too, so that the caller can recover them.
func (e *entry[S]) lockWithInterrupted(ctx context.Context, s store) (io.Closer, []*entry[S], error) {
	own := e.intentFiles()
	files := slices.Sorted(slices.Values(own))
	for {
		lock, err := s.lockDestinations(ctx, files)
		if err != nil {
			return nil, nil, err
		}
		interrupted, err := readIntents[S](s, own)
		if err != nil {
			lock.Close()
			return nil, nil, err
		}
		lockedCount := len(files)
		for _, other := range interrupted {
			files = append(files, other.intentFiles()...)
		}
		slices.Sort(files)
		if files = slices.Compact(files); len(files) == lockedCount {
			return lock, interrupted, nil
		}
		lock.Close() // Adding to the locks that are held would break their order.
	}
}
