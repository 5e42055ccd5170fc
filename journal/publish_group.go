package journal

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// A group, and so a transaction, is committed once its manifest is in groupsDir and, if it has commits,
// one of their commit files has its name. Until then it can be rolled back, and from then on it is
// only rolled forward.
//
// Other programs commit to a table without taking our locks, by taking the name of the next commit
// file. Letting a commit file decide means that such a program either comes first and fails the whole
// transaction, or comes second and builds on it. Only the second and later commit files of a transaction
// can lose their names after the commit point, so they are renamed straight after the first.

// publishGroup commits a group, and rolls it forward. After an error, the item's state cannot be relied on.
func (p publisher) publishGroup(ctx context.Context, it *item) error {
	commits := it.commits()
	for _, commit := range commits {
		if cause := p.renameSupportingFiles(commit); cause != nil {
			it.setState(failed, cause)
			return p.rollBackGroup(it)
		}
	}
	if err := p.disk.syncRenames(supportingFiles(commits)...); err != nil {
		return err
	}
	lock, err := p.locks.lockMembersForRenaming(ctx)
	if err != nil {
		it.setState(failed, err)
		return p.rollBackGroup(it)
	}
	defer lock.Close()
	committed, err := p.commitGroup(ctx, it)
	switch {
	case err != nil:
		return err
	case committed:
		return p.finishGroup(context.WithoutCancel(ctx), it, func() { lock.Close() })
	case it.State == failed:
		return p.rollBackGroup(it)
	}
	return nil
}

// commitGroup takes a group to its commit point. If it returns false and no error, it has set the item's state.
func (p publisher) commitGroup(ctx context.Context, it *item) (committed bool, _ error) {
	fail := func(cause error) (bool, error) {
		it.setState(failed, cause)
		return false, nil
	}
	if err := p.checker.checkParts(ctx, it); err != nil { // The members may have changed while we waited for the lock.
		return fail(err)
	}
	links := linkedMembers(it)
	for _, member := range links {
		if err := p.linkSourceIntoSlot(ctx, member, string(member.Source)); err != nil {
			return fail(err)
		}
	}
	if len(links) > 0 {
		if err := p.disk.SyncDir(path.Dir(it.slot)); err != nil {
			return false, err
		}
	}
	// A rename that reported an error may have happened anyway. The item is then marked as applied.
	if renamed := p.rename(ctx, it); !renamed && it.State != applied {
		return false, nil
	}
	// The manifest must be durable first, or a power cut could keep a later rename and lose the manifest.
	if err := p.disk.syncRenames(it); err != nil {
		return false, err
	}
	commits := it.commits()
	if len(commits) == 0 {
		return true, nil
	}
	// The fsyncs took time. This is the last moment at which another writer's commit can fail the transaction cleanly.
	for _, commit := range firstOfEachTable(commits) {
		if err := p.checker.checkTable(ctx, commit); err != nil {
			return fail(err)
		}
	}
	cause := p.disk.Rename(commits[0].slot, string(commits[0].To), vfs.NoReplace)
	if cause == nil {
		return true, nil
	}
	if published, err := isPublishedCommit(p.disk, commits[0]); published || err != nil {
		return published, err
	}
	return fail(explainRenameError(commits[0], cause))
}

// rollBackGroup durably takes back whatever was done for a group that has not committed. The plan
// can then be applied again.
func (p publisher) rollBackGroup(it *item) error {
	if commits := it.commits(); len(commits) > 0 {
		// Readers take a manifest whose commit file has left its slot for committed. So the manifest
		// must be gone before the failure is recorded, which lets a purge empty the slots.
		if err := ignore(p.disk.Rename(string(it.To), it.slot, vfs.Replace), fs.ErrNotExist); err != nil {
			return err
		}
		if err := p.disk.syncRenames(it); err != nil {
			return err
		}
		for _, commit := range commits {
			if err := p.rollBackCommit(commit); err != nil {
				return err
			}
		}
	}
	for _, member := range linkedMembers(it) {
		if err := p.disk.removeIfExists(member.slot); err != nil {
			return err
		}
	}
	return nil
}

// recoverGroup finishes or rolls back an interrupted group, whose manifest the inspector has looked for.
func (p publisher) recoverGroup(ctx context.Context, it *item) error {
	if it.State == failed {
		return p.rollBackGroup(it)
	}
	if it.State != applied {
		return nil
	}
	lock, err := p.locks.lockMembersForRenaming(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	committed, err := hasCommitted(p.disk, it)
	if err != nil {
		return err
	}
	if !committed {
		it.setState(failed, errInterrupted)
		return p.rollBackGroup(it)
	}
	if err := p.disk.syncRenames(it); err != nil { // Its writer may have died before this fsync.
		return err
	}
	return p.finishGroup(ctx, it, func() { lock.Close() })
}

// finishGroup renames the remaining files of a committed group whose manifest is durable. It marks the group
// as applied, or as unknown if another writer has come in between. The caller holds the members' lock.
// finishGroup calls unlock once the renames are done, so that readers need not wait for the hashing.
func (p publisher) finishGroup(ctx context.Context, it *item, unlock func()) error {
	overtaken, err := p.renameCommitFiles(ctx, it.commits())
	if err != nil {
		return err
	}
	if err := p.disk.syncRenames(it.commits()...); err != nil { // The commit point must be durable before any member moves.
		return err
	}
	if it.isTransaction() {
		if err := recordTransaction(p.disk, it); err != nil {
			return err
		}
	}
	changed, err := p.renameAndVerifyMembers(ctx, it.parts(), unlock)
	switch {
	case err != nil:
		return err
	case overtaken != nil:
		it.setState(unknown, conflictf("it was committed, but another writer committed to %q before its change to that table was published", overtaken.Table.Dir))
	case changed != nil:
		it.setState(unknown, conflictf("it was committed, but another writer changed %q before that file was renamed", changed.userPath()))
	default:
		it.setState(applied, nil)
		return nil
	}
	it.Kept = storedPath(path.Dir(it.slot))
	return nil
}

// renameCommitFiles publishes the remaining commits of a committed transaction. It returns one that
// another writer has overtaken, or nil. Such a commit stays in its slot, and so do the later ones to its table,
// which would hide the other writer's commit.
func (p publisher) renameCommitFiles(ctx context.Context, commits []*item) (overtaken *item, _ error) {
	isPublished := make([]bool, len(commits))
	lastPublished := map[storedPath]int{} // for each table, one more than the index of that commit
	for i, commit := range commits {
		var err error
		if isPublished[i], err = isPublishedCommit(p.disk, commit); err != nil {
			return nil, err
		}
		if isPublished[i] {
			lastPublished[commit.Table.Dir] = i + 1
		}
	}
	isOvertaken := map[storedPath]bool{}
	for i, commit := range commits {
		dir := commit.Table.Dir
		if isPublished[i] || isOvertaken[dir] {
			continue
		}
		var err error
		// A power cut may have kept a later commit file and lost this one. The table is then rightly past the basis.
		if i >= lastPublished[dir] {
			err = p.checker.checkTable(ctx, commit)
		}
		if err == nil {
			err = explainRenameError(commit, p.disk.Rename(commit.slot, string(commit.To), vfs.NoReplace))
		}
		if errors.Is(err, connector.ErrConflict) {
			isOvertaken[dir], overtaken = true, commit
		} else if err != nil {
			return nil, err
		}
	}
	return overtaken, nil
}

func linkedMembers(it *item) []*item {
	return filter(it.parts(), func(member *item) bool { return member.Source != "" })
}

func supportingFiles(commits []*item) (files []*item) {
	for _, commit := range commits {
		files = append(files, commit.parts()...)
	}
	return files
}

// firstOfEachTable leaves out the commits that build on an earlier one in the list. Their bases
// cannot be checked until that one is published.
func firstOfEachTable(tables []*item) []*item {
	hasCommit := map[storedPath]bool{}
	return filter(tables, func(table *item) bool {
		if table.isCondition() {
			return true
		}
		isFirst := !hasCommit[table.Table.Dir]
		hasCommit[table.Table.Dir] = true
		return isFirst
	})
}
