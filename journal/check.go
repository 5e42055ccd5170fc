package journal

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A checker checks that the files of an item are still as Preview saw them. Its methods fail
// with connector.ErrConflict if they are not, and change nothing on disk.
type checker struct {
	disk                    disk
	checkCommit, checkGroup func(context.Context, Change) error // may be nil
}

// checkItem checks every precondition of an item.
func (c checker) checkItem(ctx context.Context, it *item) error {
	if it.halfMoved { // This move already has its file at the destination. Removing the source has its own check.
		return nil
	}
	if it.Table != nil {
		if err := c.checkTables(ctx, it); err != nil {
			return err
		}
		if err := c.checkParts(ctx, it); err != nil {
			return err
		}
	}
	if it.isTransaction() {
		for _, commit := range it.commits() {
			if err := c.checkParts(ctx, commit); err != nil {
				return err
			}
			if err := c.checkRename(ctx, commit); err != nil {
				return err
			}
		}
	}
	return c.checkRename(ctx, it)
}

// checkRename checks the item's own file, and the place to which it goes.
func (c checker) checkRename(ctx context.Context, it *item) error {
	if err := c.checkFiles(ctx, it); err != nil {
		return err
	}
	needsFreeName := !it.isRemoval() && it.Replaces == nil && !it.CheckOnly
	if !needsFreeName {
		return nil
	}
	_, taken, err := c.disk.lookup(string(it.To))
	if taken {
		return errCreated(it.To)
	}
	return err
}

// checkParts checks the supporting files of a commit, or the members of a group.
func (c checker) checkParts(ctx context.Context, it *item) error {
	batch, done := c.disk.batch(len(it.parts()))
	defer done()
	c.disk = batch // c is a copy.
	return inParallelChunks(it.parts(), func(_ int, chunk []*item) error {
		for _, part := range chunk {
			if err := c.checkRename(ctx, part); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkTables checks the basis of each table that an item changes, and the files that it purges.
func (c checker) checkTables(ctx context.Context, it *item) error {
	for _, table := range firstOfEachTable(it.tables()) {
		if err := c.checkTable(ctx, table); err != nil {
			return err
		}
	}
	for _, commit := range it.commits() {
		if err := c.checkPurgedFiles(commit); err != nil {
			return err
		}
	}
	return nil
}

// checkTable asks the caller's callback whether the table is still as it was when the commit or the group
// was previewed. A panic in the callback is a mistake in the caller's code, and so becomes connector.ErrInvalid.
func (c checker) checkTable(ctx context.Context, it *item) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	callback := c.checkCommit
	if it.isGroup() {
		callback = c.checkGroup
	}
	if onlyEmptiesDirs := it.isCondition() && it.Table.Basis == nil; callback == nil || onlyEmptiesDirs {
		return nil
	}
	return callback(ctx, changeOf(it))
}

// checkPurgedFiles applies to a purge, which is a delete that also erases old copies of its rows. It fails if a
// file that the purge retires, that is, removes after its commit, has changed. Cleanup would leave such a file in
// place, and the purge would be incomplete.
func (c checker) checkPurgedFiles(it *item) error {
	if !it.Purge {
		return nil
	}
	for _, retired := range it.Table.Retire {
		info, found, err := c.disk.lookup(string(retired.From))
		if err != nil {
			return err
		}
		if found && !retired.File.looksUnchanged(info) {
			return errChanged(string(retired.From))
		}
	}
	return nil
}

// checkFiles checks the file that an item replaces, if any, and the file that it renames.
func (c checker) checkFiles(ctx context.Context, it *item) error {
	if it.Replaces != nil {
		if err := c.checkFile(ctx, string(it.To), it.Replaces); err != nil {
			return err
		}
	}
	return c.checkFile(ctx, it.currentSource(), it.File)
}

func (c checker) checkFile(ctx context.Context, name string, want *fileState) error {
	info, found, err := c.disk.lookup(name)
	switch {
	case err != nil:
		return err
	case !found:
		return conflictf("%q was removed by another writer", name)
	case !want.looksUnchanged(info) || info.Mode != want.Mode:
		return errChanged(name)
	}
	same, err := c.disk.hasContent(ctx, name, info, want)
	if err == nil && !same {
		return errChanged(name)
	}
	return err
}
