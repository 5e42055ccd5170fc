package journal

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A Change is a commit or a group, as the callbacks in [Options] are told of it.
// They run under its locks, in whichever process applies or settles the plan.
type Change struct {
	Plan, Item string
	Folder     string // the item's Path
	CommitFile string // empty for a group
	Basis      []byte // as it was set at Preview
}

// A table is what a commit or a group has beyond a put. The put itself, of the
// commit file or the manifest, is the one rename that decides the item.
type table struct {
	Folder name    `json:"folder"`
	Group  bool    `json:"group,omitempty"`
	Basis  []byte  `json:"basis,omitempty"`
	Parts  []*item `json:"parts,omitempty"` // supporting files, or members
	Hint   *item   `json:"hint,omitempty"`
	Retire []*item `json:"retire,omitempty"`

	// Emptied has the key=value folders that the item leaves empty, children before parents.
	Emptied []name `json:"emptied,omitempty"`
}

func (it *item) isCommit() bool { return it.Table != nil && !it.Table.Group }
func (it *item) isGroup() bool  { return it.Table != nil && it.Table.Group }

// parts returns the files that are renamed before or after an item's own.
func (it *item) parts() []*item {
	if it.Table == nil {
		return nil
	}
	return it.Table.Parts
}

// withParts returns items, and the members of those that are groups.
func withParts(items []*item) []*item {
	all := slices.Clip(items)
	for _, it := range items {
		if it.isGroup() {
			all = append(all, it.parts()...)
		}
	}
	return all
}

// all returns every file that t names, but for the one that decides it.
func (t *table) all() []*item {
	all := slices.Concat(t.Parts, t.Retire)
	if t.Hint != nil {
		all = append(all, t.Hint)
	}
	return all
}

// locate gives the files of t their slots beside the item's, and tells whether t is well formed.
func (t *table) locate(slot string) bool {
	for _, part := range t.all() {
		if part == nil || part.File == nil || strings.Contains(part.ID, "/") {
			return false
		}
		part.slot = slot + "." + part.ID
	}
	return true
}

func (it *item) change() Change {
	c := Change{Plan: path.Base(path.Dir(it.slot)), Item: it.ID, Folder: string(it.Table.Folder), Basis: it.Table.Basis}
	if it.isCommit() {
		c.CommitFile = string(it.To)
	}
	return c
}

// checkBasis asks the caller whether a table is still what the item builds on.
func (j *Journal) checkBasis(ctx context.Context, it *item) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	check := j.opts.CheckCommit
	if it.isGroup() {
		check = j.opts.CheckGroup
	}
	if check == nil {
		return nil
	}
	return check(ctx, it.change())
}

// A tableDraft is a commit or a group being previewed.
type tableDraft struct {
	d  *Draft
	it *item

	mu    sync.Mutex // guards d, it and the rest
	made  int
	taken map[string]bool // the names of files, and as false those of their folders
}

// addTable starts an item on the folder shown.Path, which need not exist.
func (d *Draft) addTable(ctx context.Context, shown *effects.Item) (*tableDraft, error) {
	it, err := d.add(ctx, shown)
	if err != nil {
		return nil, err
	}
	folder, err := d.names.folder(shown.Path)
	if err != nil {
		return nil, err
	}
	if it.Table = (&table{Folder: name(folder)}); folder != shown.Path {
		it.AskedFrom = name(shown.Path)
	}
	if shown.Path = folder; shown.Preview == "" {
		shown.Preview = effects.Targeted
	}
	return &tableDraft{d: d, it: it, taken: map[string]bool{}}, d.makeFolder()
}

// newPart starts a file of the table, and has find fill in its name.
func (t *tableDraft) newPart(find func(*item) error) (*item, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.made++
	id := strconv.Itoa(t.made)
	part := &item{ID: id, slot: t.it.slot + "." + id}
	if err := find(part); err != nil {
		return nil, err
	}
	if folder := string(t.it.Table.Folder); !within(part.place(), folder) {
		return nil, connector.Errorf(connector.ErrInvalid, "%q is not in the table's folder %q", part.place(), folder)
	}
	return part, nil
}

// enter adds a part to a list of the table's, unless it collides with another.
func (t *tableDraft) enter(list *[]*item, part *item) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, collides := t.taken[part.place()]
	for dir := range ancestors(part.place()) {
		collides = collides || t.taken[dir]
		t.taken[dir] = false
	}
	if collides {
		return connector.Errorf(connector.ErrInvalid, "item %q collides with itself at %q", t.it.ID, part.place())
	}
	t.taken[part.place()] = true
	*list = append(*list, part)
	return nil
}

// guarded calls the caller's code, and turns a panic into an error.
func guarded[T Stage | Group](do func(*T) error, with *T) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	return do(with)
}
