package journal

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// A tableChange lists the further files of a commit or a group. The item itself puts only one file: the
// commit file, or the group's manifest.
//
// A transaction is a group that is not confined to one directory. Its Dir is empty, and the tables
// that it changes are in Tables.
type tableChange struct {
	Dir     storedPath `json:"folder"`
	IsGroup bool       `json:"group,omitempty"`
	Basis   []byte     `json:"basis,omitempty"` // see [CommitBuilder.Basis]
	Saved   []byte     `json:"saved,omitempty"` // see [CommitBuilder.SaveForUndo]

	// Parts are a commit's supporting files, which are renamed before the commit file, or a
	// group's members, which are renamed after the manifest. No two members have a path in common, so
	// they can be renamed in any order.
	Parts []*item `json:"parts,omitempty"`

	// Tables are the commits of a transaction, in their order, and the conditions on its other tables.
	// A condition is an item with no file, which has only a Dir, a Basis and EmptiedDirs.
	Tables []*item `json:"tables,omitempty"`

	// CommitFile is set for a condition that stands for a commit whose files have become members.
	CommitFile storedPath `json:"commit_file,omitempty"`

	// Once a commit is durable, Hint is put in place and the files in Retire are removed.
	Hint   *item   `json:"hint,omitempty"`
	Retire []*item `json:"retire,omitempty"`

	// EmptiedDirs are the partition directories that the item leaves empty, children before parents.
	EmptiedDirs []storedPath `json:"emptied,omitempty"`
}

// allFiles returns every file of the change except the commit file or the manifest, and those in Tables.
func (t *tableChange) allFiles() []*item {
	all := slices.Concat(t.Parts, t.Retire)
	if t.Hint != nil {
		all = append(all, t.Hint)
	}
	return all
}

func partSlot(itemSlot, partID string) string { return itemSlot + "." + partID }

// assignSlots sets the [item.slot] of each file of a decoded change, since slots are not stored.
// It reports whether the change is well formed.
func (t *tableChange) assignSlots(itemSlot string) bool {
	for _, part := range t.allFiles() {
		if part == nil || part.File == nil || strings.Contains(part.ID, "/") {
			return false
		}
		part.slot = partSlot(itemSlot, part.ID)
	}
	for _, table := range t.Tables {
		if table == nil || table.Table == nil || strings.Contains(table.ID, "/") || (!table.isCondition() && table.File == nil) {
			return false
		}
		table.slot = partSlot(itemSlot, table.ID)
		if !table.Table.assignSlots(table.slot) {
			return false
		}
	}
	return true
}

// isCondition reports whether one of a transaction's [tableChange.Tables] only checks its table, and has no commit file.
func (it *item) isCondition() bool { return it.Table != nil && it.To == "" }

// parts returns the supporting files of a commit, or the members of a group.
func (it *item) parts() []*item {
	if it.Table == nil {
		return nil
	}
	return it.Table.Parts
}

// tables returns the items that each stand for one directory: those of a transaction, or else the
// commit or the group itself.
func (it *item) tables() []*item {
	switch {
	case it.Table == nil:
		return nil
	case it.isTransaction():
		return it.Table.Tables
	}
	return []*item{it}
}

// commits returns the commits of a transaction in their order, or the item itself if it is a commit.
func (it *item) commits() []*item {
	return filter(it.tables(), func(table *item) bool { return table.isCommit() && !table.isCondition() })
}

// withGroupMembers returns items, followed by the members and the commits of those that are groups.
func withGroupMembers(items []*item) []*item {
	all := slices.Clip(items)
	for _, it := range items {
		if it.isGroup() {
			all = append(append(all, it.parts()...), it.commits()...)
		}
	}
	return all
}

// changeOf describes a commit or a group for the callbacks in [Options].
func changeOf(it *item) Change {
	planID := path.Base(path.Dir(it.slot))
	c := Change{Plan: planID, Item: cmp.Or(it.Step, it.ID), Folder: string(it.Table.Dir), Basis: it.Table.Basis}
	if it.isCommit() {
		c.CommitFile = string(cmp.Or(it.To, it.Table.CommitFile))
	}
	return c
}
