package journal

import (
	"path"
	"slices"
	"strings"
)

// A tableChange is what a commit or a group has in addition to its own put. That put, of the
// commit file or the manifest, is the one rename that decides whether the item has happened.
type tableChange struct {
	Dir     storedPath `json:"folder"`
	IsGroup bool       `json:"group,omitempty"`
	Basis   []byte     `json:"basis,omitempty"`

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

// assignSlots sets the slots of a decoded change's files, and reports whether it is well formed.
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
