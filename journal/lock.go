package journal

import (
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/berthdata/berth/internal/vfs"
)

// All locks are byte ranges of one file. Everyone takes them in ascending order, so there can
// be no deadlock. The file is divided like this:
const (
	// From 0, each path has one byte. A hash of its directory selects a block of this size, and
	// a hash of its last element a byte in the block. Locking a block locks a whole directory.
	dirBlockSize = 1 << 32

	// From here, each directory has one byte, its tree lock, that stands for the directory and all that
	// is below it. A commit or a group takes its directory's tree lock exclusively. Every item takes a
	// shared tree lock on each directory above its paths.
	treeLocksStart = 1 << 61

	// Locking everything before this offset locks the whole root.
	itemLocksEnd = 1 << 62

	turnstileOffset = itemLocksEnd     // see lockMembers
	membersOffset   = itemLocksEnd + 1 // see lockMembers
	redactionOffset = itemLocksEnd + 2 // see lockRedaction
)

// maxPathLocks limits how many paths a plan locks, because the kernel keeps locks in a list.
const maxPathLocks = 256

// locks takes the journal's locks. They exclude goroutines as well as processes, and end when
// their process dies.
type locks struct{ fs vfs.FS }

// lockItems waits for exclusive use of everything that items may change.
func (l locks) lockItems(ctx context.Context, items []*item) (io.Closer, error) {
	return l.fs.Lock(ctx, lockFile, itemSpans(items)...)
}

// lockMembers takes the one lock that guards the files of all directories that groups change.
// Readers share it, and a group holds it exclusively while it renames its members.
//
// Everyone passes through the turnstile lock first. A group holds the turnstile while it waits,
// so a stream of new readers cannot starve it.
func (l locks) lockMembers(ctx context.Context, shared bool) (io.Closer, error) {
	turnstile, err := l.fs.Lock(ctx, lockFile, vfs.Span{Start: turnstileOffset, Len: 1, Shared: shared})
	if err != nil {
		return nil, err
	}
	defer turnstile.Close()
	return l.fs.Lock(ctx, lockFile, vfs.Span{Start: membersOffset, Len: 1, Shared: shared})
}

func (l locks) lockMembersForReading(ctx context.Context) (io.Closer, error) {
	const shared = true
	return l.lockMembers(ctx, shared)
}

func (l locks) lockMembersForRenaming(ctx context.Context) (io.Closer, error) {
	const shared = false
	return l.lockMembers(ctx, shared)
}

// lockRedaction lets one purge at a time rewrite the records of other plans.
func (l locks) lockRedaction(ctx context.Context) (io.Closer, error) {
	return l.fs.Lock(ctx, lockFile, vfs.Span{Start: redactionOffset, Len: 1})
}

// itemSpans returns the ranges that items need, in ascending order. If there are too many paths
// it locks their directories instead, and if there are too many directories, it locks the whole root.
func itemSpans(items []*item) []vfs.Span {
	var pathOffsets []int64
	treeIsShared := map[string]bool{}
	for _, it := range items {
		tableCount := len(it.tables())
		for i, name := range it.affectedPaths() {
			name = foldCase(name)
			pathOffsets = append(pathOffsets, pathOffset(name))
			if isTableDir := i < tableCount; isTableDir {
				treeIsShared[name] = false
			}
			for dir := range ancestors(name) {
				if _, seen := treeIsShared[dir]; seen {
					break
				}
				treeIsShared[dir] = true
			}
		}
	}
	slices.Sort(pathOffsets)

	const maxTreeLocks = 2 * maxPathLocks
	if len(treeIsShared) <= maxTreeLocks {
		for _, blockSize := range []int64{1, dirBlockSize} { // Try a byte for each path, then a block for each directory.
			if spans := blockSpans(pathOffsets, blockSize); len(spans) <= maxPathLocks {
				return append(spans, treeSpans(treeIsShared)...)
			}
		}
	}
	return []vfs.Span{{Len: itemLocksEnd}}
}

func pathOffset(name string) int64 {
	const blocks = treeLocksStart / dirBlockSize
	dir, base := path.Split(name)
	block := xxh3.HashString(dir) % blocks
	return int64(block*dirBlockSize + xxh3.HashString(base)%dirBlockSize)
}

// blockSpans returns the aligned blocks of the given size that contain the sorted offsets.
func blockSpans(offsets []int64, blockSize int64) (spans []vfs.Span) {
	for _, offset := range offsets {
		spans = append(spans, vfs.Span{Start: offset - offset%blockSize, Len: blockSize})
	}
	return slices.Compact(spans)
}

func treeSpans(treeIsShared map[string]bool) (spans []vfs.Span) {
	for dir, shared := range treeIsShared {
		offset := treeLocksStart + int64(xxh3.HashString(dir)%treeLocksStart)
		spans = append(spans, vfs.Span{Start: offset, Len: 1, Shared: shared})
	}
	slices.SortFunc(spans, func(a, b vfs.Span) int { return cmp.Compare(a.Start, b.Start) })
	return spans
}

// foldCase makes two paths equal if a case-insensitive file system would take them for the same.
func foldCase(name string) string { return strings.ToLower(name) }
