package journal

import (
	"cmp"
	"strings"

	"github.com/berthdata/berth/internal/vfs"
)

// An item is one item of a record. A put has only To, a removal only From, and a move both.
//
// Each item has a slot, which is a file name in the plan's directory. A put stages its new file in the
// slot. Publishing the item moves the file that it replaces or removes into the slot.
//
// A commit or a group is a put with a Table. What it puts is the commit file or the group's
// manifest. Each of its other files is an item too, within the Table. A transaction is a kind of group.
type item struct {
	ID     string `json:"id"`
	Kind   string `json:"kind,omitempty"`
	Digest string `json:"shown,omitempty"` // of the item as the plan shows it

	// From and To have their symbolic links resolved.
	From storedPath `json:"from,omitempty"`
	To   storedPath `json:"to,omitempty"`

	// RequestedFrom and RequestedTo are the paths as the caller gave them, if those differ.
	// For a commit or a group, RequestedFrom is the path of the table's directory.
	RequestedFrom storedPath `json:"asked_from,omitempty"`
	RequestedTo   storedPath `json:"asked_to,omitempty"`

	File     *fileState   `json:"file"`               // the file that is staged, removed or moved
	Replaces *fileState   `json:"replaces,omitempty"` // the file that Preview saw at To
	Metadata []Metadata   `json:"attach,omitempty"`
	Table    *tableChange `json:"table,omitempty"`

	// Source is set for a put in a transaction whose file is not staged at Preview. It is the path of one
	// of the user's files, which Apply hard-links into the slot.
	Source storedPath `json:"source,omitempty"`

	// Step is the [Change.Item] of a table in a transaction, whose ID only names its slot.
	Step string `json:"step,omitempty"`

	// CheckOnly marks a put that changes nothing. It only requires File to be at To still.
	CheckOnly bool `json:"stays,omitempty"`

	// Purge says that once the item is applied, no older copy of its table may remain.
	Purge bool `json:"purge,omitempty"`

	itemStatus

	slot        string // holds the staged file, and later the displaced or removed one
	justRenamed bool   // this attempt has renamed the member, without an error
	encoded     []byte // caches the JSON of the fields before itemStatus; it must be reset when they change
}

func (it *item) isPut() bool     { return it.From == "" }
func (it *item) isRemoval() bool { return it.To == "" }
func (it *item) isMove() bool    { return it.From != "" && it.To != "" }
func (it *item) isCommit() bool  { return it.Table != nil && !it.Table.IsGroup }
func (it *item) isGroup() bool   { return it.Table != nil && it.Table.IsGroup }

func (it *item) isTransaction() bool { return it.isGroup() && it.Table.Dir == "" }

// sourceSlot is a second slot, into which an overwriting move renames its source.
func (it *item) sourceSlot() string { return it.slot + ".source" }

// renameSource is where File is until the item is published.
func (it *item) renameSource() string {
	switch {
	case it.CheckOnly:
		return string(it.To)
	case it.isPut():
		return it.slot
	}
	return string(it.From)
}

// renameTarget is where File is once the item is published.
func (it *item) renameTarget() string {
	if it.isRemoval() {
		return it.slot
	}
	return string(it.To)
}

func (it *item) renameMode() vfs.RenameMode {
	if it.Replaces != nil {
		return vfs.Exchange
	}
	return vfs.NoReplace
}

// displacedFile returns the user's file that publishing the item moves into its slot, or nil.
func (it *item) displacedFile() *fileState {
	if it.isRemoval() {
		return it.File
	}
	return it.Replaces
}

// userPath is the path that a put or a removal changes.
func (it *item) userPath() string { return string(cmp.Or(it.To, it.From)) }

func byUserPath(a, b *item) int { return strings.Compare(a.userPath(), b.userPath()) }

// filePaths returns whichever of From and To the item has.
func (it *item) filePaths() []string {
	paths := make([]string, 0, 2)
	if it.From != "" {
		paths = append(paths, string(it.From))
	}
	if it.To != "" {
		paths = append(paths, string(it.To))
	}
	return paths
}

// affectedPaths lists everything that the item may change outside its plan's directory. The directories of its
// [item.tables] come first, in that order, and each stands for all that is in it.
func (it *item) affectedPaths() []string {
	var paths []string
	if it.Table == nil {
		paths = it.filePaths()
	}
	isTableDir := map[string]bool{}
	for _, table := range it.tables() {
		paths = append(paths, string(table.Table.Dir))
		isTableDir[string(table.Table.Dir)] = true
	}
	isInTable := func(name string) bool {
		for dir := range ancestors(name) {
			if isTableDir[dir] {
				return true
			}
		}
		return false
	}
	if it.isTransaction() {
		for _, member := range it.parts() {
			for _, name := range member.filePaths() {
				if len(isTableDir) == 0 || !isInTable(name) {
					paths = append(paths, name)
				}
			}
		}
		if len(paths) == 0 { // The locks of a plan's paths guard its record too, so there must be one.
			paths = append(paths, string(it.To))
		}
	}
	for _, owner := range withGroupMembers([]*item{it}) {
		for _, m := range owner.Metadata {
			paths = append(paths, metadataFile(m.Name))
		}
	}
	return paths
}
