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
// manifest. Each of its other files is an item too, within the Table.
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

	// CheckOnly marks a put that changes nothing. It only requires File to be at To still.
	CheckOnly bool `json:"stays,omitempty"`

	// Purge says that once the item is applied, no older copy of its table may remain.
	Purge bool `json:"purge,omitempty"`

	progress

	slot      string // holds the staged file, and later the displaced or removed one
	halfMoved bool   // an overwriting move has put the file at To, and has yet to remove it from From
	cause     error  // the error behind Reason, if it happened in this process
	encoded   []byte // caches the JSON of the fields before progress; it must be reset when they change
}

func (it *item) isPut() bool     { return it.From == "" }
func (it *item) isRemoval() bool { return it.To == "" }
func (it *item) isMove() bool    { return it.From != "" && it.To != "" }
func (it *item) isCommit() bool  { return it.Table != nil && !it.Table.IsGroup }
func (it *item) isGroup() bool   { return it.Table != nil && it.Table.IsGroup }

func (it *item) isUndecided() bool { return it.State == intended || it.State == unknown }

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

// affectedPaths lists everything that the item may change outside its plan's directory. For a
// commit or a group, the table's directory comes first, and stands for all that is in it.
func (it *item) affectedPaths() []string {
	var paths []string
	if it.Table != nil {
		paths = []string{string(it.Table.Dir)}
	} else {
		paths = it.filePaths()
	}
	for _, owner := range append([]*item{it}, it.parts()...) {
		for _, m := range owner.Metadata {
			paths = append(paths, metadataFile(m.Name))
		}
	}
	return paths
}

// parts returns the supporting files of a commit, or the members of a group.
func (it *item) parts() []*item {
	if it.Table == nil {
		return nil
	}
	return it.Table.Parts
}
