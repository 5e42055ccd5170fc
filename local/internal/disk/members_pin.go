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

// What one FileSet may take of the budgets. Its other files are not opened until they are read.
const (
	maxMembersCaptured = 4096
	maxMembersHeld     = maxDescriptors / 2
)

// PinFileSet holds the files of a set as they were listed, as far as the budgets go,
// until release is called. It fails with connector.ErrChanged if one is no longer that.
func (s *Store) PinFileSet(ctx context.Context, set *FileSet) (release func(), err error) {
	var small, large []*Member
	folders, done := vfs.Batch(s.fs)
	for _, m := range set.Files {
		if m.Size() <= maxCaptured && len(small) < maxMembersCaptured && s.memory.take(m.Size()) {
			small = append(small, m)
		} else if len(large) < maxMembersHeld && s.descriptors.take(1) {
			large = append(large, m)
		} else {
			m.fs = folders
		}
	}
	release = func() {
		done()
		for _, m := range small {
			pool.Put(m.content)
			m.content = nil
			s.memory.Add(m.Size())
		}
		for _, m := range large {
			if m.held != nil {
				m.held.file.Close()
			}
			s.descriptors.Add(1)
		}
	}
	if len(set.Files) > 0 {
		err = settle(ctx, slices.MaxFunc(set.Files, func(a, b *Member) int { return cmp.Compare(a.Info.Changed, b.Info.Changed) }).Info)
	}
	if err == nil {
		err = cmp.Or(s.captureAll(small), s.holdAll(large))
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// captureAll gives each core a run of the files, and its own descriptors of their folders.
func (s *Store) captureAll(members []*Member) error {
	const fewest = 32
	var group errgroup.Group
	for run := range slices.Chunk(members, max(len(members)/runtime.GOMAXPROCS(0)+1, fewest)) {
		group.Go(func() (err error) {
			defer fault.Recover(connector.ErrInvalid, &err)
			fsys, done := vfs.Batch(s.fs)
			defer done()
			for _, m := range run {
				if err := m.capture(fsys); errors.Is(err, connector.ErrChanged) {
					return err
				}
			}
			return nil // Other trouble shows if the file is read.
		})
	}
	return group.Wait()
}

func (s *Store) holdAll(members []*Member) error {
	for _, m := range members {
		file, err := m.open(s.fs)
		if err == nil {
			var held *heldFile
			if held, err = newHeldFile(s.Disk, m.at, file, m.Info); err == nil {
				m.held = held
			} else {
				file.Close()
			}
		}
		if errors.Is(err, connector.ErrChanged) {
			return err
		}
	}
	return nil
}
