package journal

import (
	"context"
	"errors"
	"io/fs"
	"slices"
)

// An Overlay lists the files of committed groups and transactions that have not been renamed yet. It is nil
// unless one of them was left unfinished, because its process died or a rename failed.
//
// It maps a file's path, with links resolved, to the path from which its new content must be
// read, or to "" if the file is removed or moved away. A file in the Overlay need not exist on disk.
type Overlay map[string]string

// View calls read at a time when no group or transaction is renaming its files. A reader that lists
// directories and opens files within read, and applies the Overlay, sees all of a group or a transaction, or
// none of it. View creates nothing, and works on a read-only root.
//
// Groups and transactions wait for read, so read should be short. It must not call View, NewPlan, Apply, Discard or
// Reconcile. If the root's very first plan is applied while read runs, read is called again,
// and must drop what it found the first time.
func (j *Journal) View(ctx context.Context, read func(Overlay) error) error {
	return j.locks.whileNoGroupRenames(ctx, func() error {
		manifests, err := readManifests(j.disk)
		if err != nil {
			return err
		}
		var overlay Overlay
		for _, m := range manifests {
			pending, _, err := pendingFiles(ctx, j.disk, m.group)
			if err != nil {
				return err
			}
			if overlay == nil && len(pending) > 0 {
				overlay = Overlay{}
			}
			for _, file := range pending {
				if !file.isPut() {
					overlay[string(file.From)] = ""
				}
				if !file.isRemoval() {
					overlay[string(file.To)] = file.renameSource()
				}
			}
		}
		return read(overlay)
	})
}

// whileNoGroupRenames calls read under the readers' lock. It calls read a second time if the lock's
// file appears during the first call.
func (l locks) whileNoGroupRenames(ctx context.Context, read func() error) error {
	lock, err := l.lockMembersForReading(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		// Without a lock file, no plan was ever applied. If there is still no lock file afterwards,
		// no group can have disturbed the read.
		readErr := read()
		lock, err = l.lockMembersForReading(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			return readErr
		}
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	return read()
}

// pendingFiles returns the members and the commits of a manifest that readers must see and that have not been
// renamed yet. There are none unless the group has committed.
//
// A reader that runs as another user cannot look into the slots. It takes a file for pending if its
// path does not show otherwise, and so fails when it reads that very file.
func pendingFiles(ctx context.Context, d disk, group *item) (pending []*item, committed bool, _ error) {
	commits := group.commits()
	committed = len(commits) == 0
	isOvertaken := map[storedPath]bool{}
	for _, commit := range commits {
		published, err := isPublishedCommit(d, commit)
		if ignore(err, fs.ErrPermission) != nil {
			return nil, false, err
		}
		if published {
			committed = true
			continue
		}
		_, nameTaken, err := d.lookup(string(commit.To))
		if err != nil {
			return nil, false, err
		}
		if dir := commit.Table.Dir; nameTaken || isOvertaken[dir] {
			isOvertaken[dir] = true
		} else {
			pending = append(pending, commit)
		}
	}
	if !committed {
		return nil, false, nil
	}
	members := group.parts()
	batch, done := d.batch(len(members))
	defer done()
	found := make([]*item, len(members))
	err := inParallelChunks(members, func(first int, chunk []*item) error {
		for i, member := range chunk {
			isPending, err := isPendingMember(ctx, batch, member)
			if isPending || errors.Is(err, fs.ErrPermission) {
				found[first+i] = member
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return append(pending, slices.DeleteFunc(found, func(member *item) bool { return member == nil })...), true, err
}

// showUnfinished shows the rest of a committed group, whose pending files are given.
func (p *Projection) showUnfinished(d disk, group *item, pending []*item) {
	// In a copy of the root, the files have other identities than the manifest says.
	identify := func(file *item, location string) {
		if info, found, _ := d.lookup(location); found && info.Size == file.File.Size {
			file.File = newFileState(info, file.File.Sum)
		}
	}
	for _, file := range pending {
		identify(file, file.renameSource())
		p.showFile(file, file.renameSource())
	}
	for _, file := range withGroupMembers([]*item{group})[1:] {
		p.endMetadata(file)
		p.showMetadata(file)
	}
	for _, table := range group.tables() {
		p.showEmptied(table.Table)
	}
}
