package journal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/berthdata/berth/internal/vfs"
)

// publishGroup renames the manifest, which commits the group, and then the
// members. After an error the item's state cannot be relied on.
func (j *Journal) publishGroup(ctx context.Context, it *item) error {
	gate, err := j.passGate(ctx, false)
	if err != nil {
		it.set(failed, err)
		return nil
	}
	defer gate.Close()
	if err := j.checkParts(ctx, it); err != nil { // Waiting took time.
		it.set(failed, err)
		return nil
	}
	if !j.rename(ctx, it) && it.State != applied {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if err := j.renameMembers(ctx, it); err != nil {
		return err
	}
	gate.Close() // Readers need not wait for the hashing.
	return j.confirmMembers(ctx, it)
}

// finishGroup renames the members that a committed group has left behind.
func (j *Journal) finishGroup(ctx context.Context, it *item) error {
	gate, err := j.passGate(ctx, false)
	if err != nil {
		return err
	}
	err = j.renameMembers(ctx, it)
	if gate.Close(); err != nil {
		return err
	}
	return j.confirmMembers(ctx, it)
}

// renameMembers leaves alone a member that another writer has changed.
func (j *Journal) renameMembers(ctx context.Context, it *item) error {
	if err := j.syncPlaces([]*item{it}); err != nil { // No member may outlast the manifest.
		return err
	}
	for _, m := range it.parts() {
		waits, err := j.waits(ctx, m)
		if waits {
			err = j.renameMember(m)
		}
		if ignore(ignore(err, fs.ErrExist), fs.ErrNotExist) != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) renameMember(m *item) error {
	err := j.fs.Rename(m.origin(), m.target(), m.mode())
	if errors.Is(err, fs.ErrNotExist) && m.isPut() { // Someone has tidied its empty folder away.
		made := map[string]bool{}
		if err = cmp.Or(j.makeFolders(m.place(), made), j.syncParents(made)); err == nil {
			err = j.fs.Rename(m.origin(), m.target(), m.mode())
		}
	}
	if err == nil {
		j.notePublished(m)
	}
	return err
}

// waits tells whether a member of a committed group has yet to be renamed, and
// can be. It goes by content, so that a copy of the root reads whole too.
func (j *Journal) waits(ctx context.Context, m *item) (bool, error) {
	// The user's file comes first, since other users' readers cannot enter the plan's folder.
	there, taken, err := j.look(m.place())
	if err != nil || taken != (m.displaces() != nil) || m.isPut() && m.File.is(there) {
		return false, err
	}
	if taken {
		if same, err := j.holds(ctx, m.place(), there, m.displaces()); !same {
			return false, err
		}
	}
	if m.isRemoval() {
		_, gone, err := j.look(m.slot)
		return !gone && err == nil, err
	}
	same, _, err := j.sameContent(ctx, m.slot, m.File)
	return same, err
}

// displaces returns the file that a put or a removal sends to its slot, or nil.
func (it *item) displaces() *file {
	if it.isRemoval() {
		return it.File
	}
	return it.Replaces
}

// confirmMembers decides a group by what its members' renames have displaced.
func (j *Journal) confirmMembers(ctx context.Context, it *item) error {
	it.set(applied, nil)
	for _, m := range it.parts() {
		done, err := j.confirmMember(ctx, m)
		if err != nil {
			return err
		}
		if !done {
			it.set(unknown, conflict("it was committed, but another writer changed %q before that file was renamed", m.place()))
			it.Kept = name(path.Dir(it.slot))
		}
	}
	return nil
}

func (j *Journal) confirmMember(ctx context.Context, m *item) (bool, error) {
	there, taken, err := j.look(m.place())
	if err != nil {
		return false, err
	}
	displaced := m.displaces()
	if displaced == nil {
		_, stayed, err := j.look(m.slot)
		return !stayed || m.File.is(there), err
	}
	displaced.verified = vfs.Info{}
	same, found, err := j.sameContent(ctx, m.slot, displaced)
	return same || !found && (m.isPut() || !taken), err
}

// removeManifest follows the recorded outcome of a group.
func (j *Journal) removeManifest(it *item) error {
	if err := ignore(j.fs.Remove(string(it.To)), fs.ErrNotExist); err != nil {
		return err
	}
	return j.fs.SyncDir(groupsDir)
}
