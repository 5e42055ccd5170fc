package journal

import (
	"path"
	"slices"
	"strings"
)

// A tableChange lists the further files of a commit or a group. The item itself puts only one file: the
// commit file, or the group's manifest. The rename of that file decides whether the item has happened.
type tableChange struct {
	Dir     storedPath `json:"folder"`
	IsGroup bool       `json:"group,omitempty"`
	Basis   []byte     `json:"basis,omitempty"` // see [CommitBuilder.Basis]

	// Parts are a commit's supporting files, which are renamed before the commit file, or a
	// group's members, which are renamed after the manifest.
	Parts []*item `json:"parts,omitempty"`

	// Once a commit is durable, Hint is put in place and the files in Retire are removed.
	Hint   *item   `json:"hint,omitempty"`
	Retire []*item `json:"retire,omitempty"`

	// EmptiedDirs are the partition directories that the item leaves empty, children before parents.
	EmptiedDirs []storedPath `json:"emptied,omitempty"`
}

// allFiles returns every file of the change except the commit file or the manifest.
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
	return true
}

// withGroupMembers returns items, followed by the members of those that are groups.
func withGroupMembers(items []*item) []*item {
	all := slices.Clip(items)
	for _, it := range items {
		if it.isGroup() {
			all = append(all, it.parts()...)
		}
	}
	return all
}

// changeOf describes a commit or a group for the callbacks in [Options].
func changeOf(it *item) Change {
	planID := path.Base(path.Dir(it.slot))
	c := Change{Plan: planID, Item: it.ID, Folder: string(it.Table.Dir), Basis: it.Table.Basis}
	if it.isCommit() {
		c.CommitFile = string(it.To)
	}
	return c
}
