package disk

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/vfs"
)

// A Store has a budget of memory for pinned files, and its Disk has a budget of open descriptors.
// These constants limit the share of those budgets that one FileSet may take.
const (
	maxMembersInMemory = 4096
	maxMembersOpen     = maxDescriptors / 2
)

// PinFileSet pins the files of a set as they were listed, until release is called. It fails with
// [connector.ErrChanged] if it finds that a file has changed since the listing. Files beyond the budgets are not
// opened until they are read.
func (s *Store) PinFileSet(ctx context.Context, set *FileSet) (release func(), err error) {
	var inMemory, keptOpen []*Member
	batchFS, endBatch := vfs.Batch(s.fs) // It keeps folders open, which makes opening their files cheaper.
	for _, m := range set.Files {
		switch {
		case m.Size() <= maxInMemoryFile && len(inMemory) < maxMembersInMemory && s.memory.take(m.Size()):
			inMemory = append(inMemory, m)
		case len(keptOpen) < maxMembersOpen && s.descriptors.take(1):
			keptOpen = append(keptOpen, m)
		default:
			m.fs = batchFS
		}
	}
	release = func() {
		endBatch()
		for _, m := range inMemory {
			pool.Put(m.content)
			m.content = nil
			s.memory.giveBack(m.Size())
		}
		for _, m := range keptOpen {
			if m.held != nil {
				m.held.file.Close()
			}
			s.descriptors.giveBack(1)
		}
	}
	if len(set.Files) > 0 {
		// Changes are detected by timestamps, which would miss a write in the same clock tick as the last one.
		lastChanged := slices.MaxFunc(set.Files, func(a, b *Member) int { return cmp.Compare(a.Info.Changed, b.Info.Changed) })
		err = waitUntilStable(ctx, lastChanged.Info)
	}
	if err == nil {
		err = cmp.Or(s.loadAll(inMemory), s.openAll(keptOpen))
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// loadAll reads members into memory on all cores. It fails only if a member has changed. Any other
// problem with a member is reported when that member is read.
func (s *Store) loadAll(members []*Member) error {
	const minPerGoroutine = 32
	perGoroutine := max(len(members)/runtime.GOMAXPROCS(0)+1, minPerGoroutine)
	var group errgroup.Group
	for chunk := range slices.Chunk(members, perGoroutine) {
		group.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			batchFS, endBatch := vfs.Batch(s.fs) // Each goroutine has its own descriptors of the folders.
			defer endBatch()
			for _, m := range chunk {
				if err := m.load(batchFS); errors.Is(err, connector.ErrChanged) {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// openAll opens members and keeps them open. Like loadAll, it fails only if a member has changed.
func (s *Store) openAll(members []*Member) error {
	for _, m := range members {
		if err := m.keepOpen(s.Disk); errors.Is(err, connector.ErrChanged) {
			return err
		}
	}
	return nil
}
