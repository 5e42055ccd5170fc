package journal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
)

// publishGroup renames the manifest, which is the file that lists the group's members. That rename
// commits the group. publishGroup then renames the members.
// After an error, the item's state cannot be relied on.
func (p publisher) publishGroup(ctx context.Context, it *item) error {
	lock, err := p.locks.lockMembersForRenaming(ctx)
	if err != nil {
		it.setState(failed, err)
		return nil
	}
	defer lock.Close()
	if err := p.checker.checkParts(ctx, it); err != nil { // The members may have changed while we waited for the lock.
		it.setState(failed, err)
		return nil
	}
	renamed := p.rename(ctx, it)
	// A rename that reported an error may have happened anyway. The item is then marked as applied.
	if !renamed && it.State != applied {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if err := p.renameMembers(ctx, it); err != nil {
		return err
	}
	lock.Close() // Readers need not wait for the hashing.
	return p.verifyMembers(ctx, it)
}

// rollGroupForward finishes a group that was interrupted after it had committed.
func (p publisher) rollGroupForward(ctx context.Context, it *item) error {
	lock, err := p.locks.lockMembersForRenaming(ctx)
	if err != nil {
		return err
	}
	err = p.renameMembers(ctx, it)
	lock.Close()
	if err != nil {
		return err
	}
	return p.verifyMembers(ctx, it)
}

// renameMembers renames the pending members of a committed group. It skips a member that
// another writer has changed, which verifyMembers then reports.
func (p publisher) renameMembers(ctx context.Context, it *item) error {
	// The manifest must be durable first, or a power cut could keep a member's rename and lose the commit.
	if err := p.disk.syncRenames(it); err != nil {
		return err
	}
	for _, member := range it.parts() {
		pending, err := isPendingMember(ctx, p.disk, member)
		if pending {
			err = p.renameMember(member)
		}
		changedByAnotherWriter := errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist)
		if err != nil && !changedByAnotherWriter {
			return err
		}
	}
	return nil
}

func (p publisher) renameMember(member *item) error {
	rename := func() error { return p.disk.Rename(member.renameSource(), member.renameTarget(), member.renameMode()) }
	err := rename()
	if errors.Is(err, fs.ErrNotExist) && member.isPut() { // Someone has removed its directory, which was still empty.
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

// verifyMembers marks a committed group as applied, or as unknown if another writer changed one
// of its members before that member was renamed.
func (p publisher) verifyMembers(ctx context.Context, it *item) error {
	it.setState(applied, nil)
	for _, member := range it.parts() {
		ok, err := p.verifyMember(ctx, member)
		if err != nil {
			return err
		}
		if !ok {
			it.setState(unknown, conflictf("it was committed, but another writer changed %q before that file was renamed", member.userPath()))
			it.Kept = storedPath(path.Dir(it.slot))
		}
	}
	return nil
}

// verifyMember reports whether a member was renamed, and displaced only what Preview saw.
func (p publisher) verifyMember(ctx context.Context, member *item) (bool, error) {
	atPath, pathTaken, err := p.disk.lookup(member.userPath())
	if err != nil {
		return false, err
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
