package journal

import (
	"cmp"
	"io/fs"
	"path"

	"github.com/berthdata/berth/internal/vfs"
)

// cleanUpTable finishes a commit or a group. It takes every step even if one fails, and returns
// the first error.
func (c cleaner) cleanUpTable(it *item) error {
	var err error
	if it.State == applied {
		for _, commit := range it.commits() {
			err = cmp.Or(err, c.replaceHint(commit))
		}
		for _, commit := range it.commits() {
			err = cmp.Or(err, c.removeRetired(commit))
		}
		for _, table := range it.tables() {
			err = cmp.Or(err, c.removeEmptiedDirs(table))
		}
	}
	// A group with kept files is unknown, but is never rolled forward again, so it needs no manifest either.
	if isOver := it.State == applied || it.State == failed || it.Kept != ""; isOver && it.isGroup() {
		err = cmp.Or(err, c.removeManifest(it))
	}
	return err
}

func (c cleaner) removeManifest(it *item) error {
	if err := c.disk.removeIfExists(string(it.To)); err != nil {
		return err
	}
	return c.disk.SyncDir(groupsDir)
}

// replaceHint puts a commit's hint file in place, unless a hint was written after the commit.
func (c cleaner) replaceHint(it *item) error {
	hint := it.Table.Hint
	if hint == nil {
		return nil
	}
	commitFile, found, err := c.disk.lookup(string(it.To))
	if !found {
		return err
	}
	currentHint, _, err := c.disk.lookup(string(hint.To))
	if err != nil || currentHint.Changed > commitFile.Changed {
		return err
	}
	return ignore(c.disk.Rename(hint.slot, string(hint.To), vfs.Replace), fs.ErrNotExist)
}

// removeRetired durably removes the files that a commit retires, except those that have changed.
func (c cleaner) removeRetired(it *item) error {
	if hint := it.Table.Hint; it.Purge && hint != nil {
		// A purge retires the commit file that the old hint names, so the new hint must be durable first.
		if err := c.disk.syncExistingDirs(path.Dir(string(hint.To))); err != nil {
			return err
		}
	}
	var dirs []string
	for _, retired := range it.Table.Retire {
		name := string(retired.From)
		info, _, err := c.disk.lookup(name)
		if err == nil && retired.File.looksUnchanged(info) {
			err = c.disk.removeIfExists(name)
		}
		if err != nil {
			return err
		}
		dirs = append(dirs, path.Dir(name))
	}
	return c.disk.syncExistingDirs(dirs...)
}

// removeEmptiedDirs durably removes the partition directories that an applied item has left
// empty. A directory stays if another writer has put something in it since Preview.
func (c cleaner) removeEmptiedDirs(it *item) error {
	var parents []string
	for _, emptied := range it.Table.EmptiedDirs {
		dir := string(emptied)
		info, found, err := c.disk.lookup(dir)
		if found && info.Mode.IsDir() {
			if err = c.disk.Remove(dir); err != nil {
				if entries, _ := c.disk.ReadDir(dir); len(entries) > 0 {
					continue // The removal failed because the directory is in use again.
				}
			}
		}
		if ignore(err, fs.ErrNotExist) != nil {
			return err
		}
		parents = append(parents, path.Dir(dir))
	}
	return c.disk.syncExistingDirs(parents...)
}
