package journal

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// The ranges of the one lock file. They are taken in ascending order, which
// rules out deadlock.
const (
	folderSpan = 1 << 32 // from 0, names: a hash of the folder, and below it one of the rest
	treesAt    = 1 << 61 // folders with all that is below them: held by a table, shared by what lies within
	rootSpan   = 1 << 62 // all of the above
	turnstile  = rootSpan
	gateAt     = rootSpan + 1
	redactAt   = rootSpan + 2 // held by a purge while it rewrites records
)

// spans returns the ranges that items need. The kernel keeps locks in a list, so
// a large plan locks its folders whole, and one with very many folders the root.
func spans(items []*item) []vfs.Span {
	const most = 256
	var names []int64
	shared := map[string]bool{} // false for the folder of a table
	for _, it := range items {
		for i, name := range it.touches() {
			if name = fold(name); i == 0 && it.Table != nil {
				shared[name] = false
			}
			dir, base := path.Split(name)
			names = append(names, int64(xxh3.HashString(dir)%(treesAt/folderSpan)*folderSpan+xxh3.HashString(base)%folderSpan))
			for dir := range ancestors(name) {
				if _, known := shared[dir]; known {
					break
				}
				shared[dir] = true
			}
		}
	}
	var trees []vfs.Span
	for dir, shared := range shared {
		trees = append(trees, vfs.Span{Start: treesAt + int64(xxh3.HashString(dir)%treesAt), Len: 1, Shared: shared})
	}
	slices.SortFunc(trees, func(a, b vfs.Span) int { return cmp.Compare(a.Start, b.Start) })
	slices.Sort(names)
	for _, width := range []int64{1, folderSpan} {
		var spans []vfs.Span
		for _, offset := range names {
			spans = append(spans, vfs.Span{Start: offset / width * width, Len: width})
		}
		if spans = slices.Compact(spans); len(spans) <= most && len(trees) <= 2*most {
			return append(spans, trees...)
		}
	}
	return []vfs.Span{{Len: rootSpan}}
}

// passGate takes the lock that readers share, and that a group holds while it
// renames. A waiting group holds the turnstile, so readers cannot starve it.
func (j *Journal) passGate(ctx context.Context, shared bool) (io.Closer, error) {
	turn, err := j.fs.Lock(ctx, lockFile, vfs.Span{Start: turnstile, Len: 1, Shared: shared})
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	return j.fs.Lock(ctx, lockFile, vfs.Span{Start: gateAt, Len: 1, Shared: shared})
}

// Claim takes a name until the Closer is closed or the process ends, and fails at
// once with connector.ErrConflict if another has it. It holds up nothing else.
func (j *Journal) Claim(name string) (io.Closer, error) {
	if err := j.checkFormat(); err != nil {
		return nil, err
	}
	if err := j.layOut(); err != nil {
		return nil, err
	}
	return plans.Claim(j.fs, claimsFile, name)
}

// fold makes equal the names that a file system may take for the same.
func fold(name string) string { return strings.ToLower(name) }

// acquire locks all that a plan touches, and returns its record as it then is.
// Whoever changes a record holds these locks, so they guard the record too.
func (j *Journal) acquire(ctx context.Context, id string) (*record, io.Closer, error) {
	if err := j.checkFormat(); err != nil {
		return nil, nil, err
	}
	r, err := j.load(id, lastSealed.Swap(nil))
	if err != nil {
		return nil, nil, err
	}
	if err := j.layOut(); err != nil {
		return nil, nil, err
	}
	lock, err := j.fs.Lock(ctx, lockFile, spans(r.Items)...)
	if err != nil {
		return nil, nil, err
	}
	if r, err = j.load(id, r); err != nil {
		lock.Close()
		return nil, nil, err
	}
	return r, lock, nil
}

// withSettled calls do under the locks of a plan, after settling what it can.
func (j *Journal) withSettled(ctx context.Context, id string, do func(*record) error) error {
	r, lock, err := j.acquire(ctx, id)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := j.settle(ctx, r); err != nil {
		return err
	}
	return do(r)
}
