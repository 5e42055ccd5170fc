package journal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
	"github.com/berthdata/berth/internal/vfs"
)

// The members of a committed group are rolled forward by one rename each. Each is then verified, because
// another program may have changed its file without taking our locks.

// renameAndVerifyMembers renames the pending members, calls renamed, and verifies all the members. It returns
// one that another writer has changed, or nil. In a large group, other cores verify each chunk once it is renamed.
func (p publisher) renameAndVerifyMembers(ctx context.Context, members []*item, renamed func()) (*item, error) {
	batch, done := p.disk.batch(len(members))
	defer done()
	p.disk = batch // p is a copy.

	var changed atomic.Pointer[item]
	chunks := make(chan []*item, len(members)/chunkSize+1)
	verify := func() (err error) {
		defer fault.Recover(connector.ErrInvalid, &err)
		for chunk := range chunks {
			for _, member := range chunk {
				ok, err := p.verifyMember(ctx, member)
				if err != nil {
					return err
				}
				if !ok {
					changed.Store(member)
				}
			}
		}
		return nil
	}
	var verifiers errgroup.Group
	if isLarge(len(members)) {
		for range runtime.GOMAXPROCS(0) - 1 {
			verifiers.Go(verify)
		}
	}
	err := p.renameMembers(ctx, members, chunks)
	renamed()
	if err == nil {
		err = verify()
	}
	err = cmp.Or(err, verifiers.Wait())
	return changed.Load(), err
}

// renameMembers renames the pending members, sends each finished chunk to done, and closes done. It skips a
// member that another writer has changed, which verifyMember then reports.
func (p publisher) renameMembers(ctx context.Context, members []*item, done chan<- []*item) error {
	defer close(done)
	for chunk := range slices.Chunk(members, chunkSize) {
		for _, member := range chunk {
			pending, err := p.needsRename(ctx, member)
			if pending {
				err = p.renameMember(member)
			}
			member.justRenamed = pending && err == nil
			changedByAnotherWriter := errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist)
			if err != nil && !changedByAnotherWriter {
				return err
			}
		}
		done <- chunk
	}
	return nil
}

// needsRename is [isPendingMember], except that it does not look at the destination of a move. The rename
// itself fails if that path is taken.
func (p publisher) needsRename(ctx context.Context, member *item) (bool, error) {
	if !member.isMove() {
		return isPendingMember(ctx, p.disk, member)
	}
	stillAtSource, _, err := p.disk.compareContent(ctx, member.renameSource(), member.File)
	return stillAtSource, err
}

func (p publisher) renameMember(member *item) error {
	rename := func() error { return p.disk.Rename(member.renameSource(), member.renameTarget(), member.renameMode()) }
	err := rename()
	if errors.Is(err, fs.ErrNotExist) && !member.isRemoval() { // Someone has removed its directory, which was still empty.
		dirs := map[string]bool{}
		makeErr := p.disk.makeParents(member.userPath(), dirs)
		syncErr := p.disk.syncParents(dirs)
		if err = cmp.Or(makeErr, syncErr); err == nil {
			err = rename()
		}
	}
	if err == nil {
		p.statPublished(member)
	}
	return err
}

// verifyMember reports whether a member was renamed, and moved or displaced only what Preview saw.
func (p publisher) verifyMember(ctx context.Context, member *item) (bool, error) {
	if member.CheckOnly {
		return true, nil
	}
	atPath, pathTaken, err := p.disk.lookup(member.userPath())
	if err != nil {
		return false, err
	}
	if member.isMove() {
		return p.verifyMove(ctx, member, atPath)
	}
	displaced := member.displacedFile()
	if displaced == nil {
		// The member is a new file. It was renamed if its staged file is gone, or is now at the member's path.
		_, slotTaken, err := p.disk.lookup(member.slot)
		return !slotTaken || member.File.isSameFile(atPath), err
	}
	displaced.forgetVerification()
	same, slotTaken, err := p.disk.compareContent(ctx, member.slot, displaced)
	if slotTaken {
		return same, err
	}
	// Nothing is in the slot. For a put, the staged file has therefore been renamed.
	// A removal is done if its path is free.
	return member.isPut() || !pathTaken, err
}

// verifyMove reports whether a move's file is at its destination, which atPath describes, and has left its source.
func (p publisher) verifyMove(ctx context.Context, move *item, atPath vfs.Info) (bool, error) {
	move.File.forgetVerification()
	if same, err := p.disk.hasContent(ctx, string(move.To), atPath, move.File); !same {
		return false, err
	}
	if move.justRenamed { // Looking up a missing name locks its directory, and would slow the renames that are still running.
		return true, nil
	}
	atSource, _, err := p.disk.lookup(string(move.From))
	return !move.File.isSameFile(atSource), err
}
