package journal

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// A Projection shows the root, with its table metadata, as it will be once some changes are
// published. It serves the steps of a transaction, the readers of an unfinished one, and [Journal.Project].
// It is safe for concurrent use.
type Projection struct {
	journal  Journal
	files    *vfs.Overlay
	metadata projectedMetadata
}

func (j *Journal) newProjection() *Projection {
	p := &Projection{journal: *j, files: vfs.NewOverlay(j.disk.FS)}
	p.journal.root, p.journal.disk = nil, disk{p.files}
	p.journal.metadata.disk = p.journal.disk
	p.journal.metadata.projected = append([]*projectedMetadata{&p.metadata}, j.metadata.projected...)
	return p
}

// FS returns the projected files, for the packages of this module. It must be used only for reading.
func (p *Projection) FS() vfs.FS { return p.files }

// Journal returns a Journal whose Stat and whose methods for table metadata answer for the
// projected root. It must be used only for reading.
func (p *Projection) Journal() *Journal { return &p.journal }

// Changes reports whether the projection changes the file at a path, or any file below it. It does
// not follow a link at the path itself.
func (p *Projection) Changes(path string) bool { return p.files.Changes(path) }

// IsEmpty reports whether the projection shows the root as it is.
func (p *Projection) IsEmpty() bool { return p.files.IsEmpty() && p.metadata.isEmpty() }

// Project shows the root as it would be if one item of a plan were applied. It changes nothing. It
// returns nil and no error if the item is applied already. It fails with connector.ErrConflict if
// the item's files or tables have changed since Preview, or if its outcome is unknown.
//
// The projection reads the plan's staged files, and so is of use only until the plan is applied or discarded.
func (j *Journal) Project(ctx context.Context, plan *effects.Plan, itemID string) (*Projection, error) {
	if plan == nil {
		return nil, plans.ErrNilPlan
	}
	selected, err := plan.Select(itemID)
	if err != nil {
		return nil, err
	}
	r, err := j.store.load(plan.ID, nil)
	if err != nil {
		return nil, err
	}
	items, err := j.store.texts.match(r, selected)
	if err != nil {
		return nil, err
	}
	it := items[0]
	switch {
	case it.State == applied:
		return nil, nil
	case it.isUndecided():
		return nil, connector.Errorf(connector.ErrConflict, "item %q of plan %s is being applied, or was interrupted; reconcile the plan first", it.ID, plan.ID)
	}
	if err := j.protocol.checker.checkItem(ctx, it); err != nil {
		return nil, err
	}
	p := j.newProjection()
	for _, file := range withGroupMembers(items) {
		switch {
		case file.isCommit():
			p.showCommit(file)
		case !file.isGroup():
			p.showFile(file, file.currentSource())
		}
		p.showMetadata(file)
	}
	for _, table := range it.tables() {
		p.showEmptied(table.Table)
	}
	return p, nil
}

func redirect(source string, f *fileState) vfs.Redirect {
	return vfs.Redirect{Source: source, Inode: f.Inode, Size: f.Size, Modified: f.Modified}
}

// showFile shows a put, a removal or a move, whose file lies at source.
func (p *Projection) showFile(it *item, source string) {
	if it.CheckOnly {
		return
	}
	if !it.isPut() {
		p.files.Redirect(string(it.From), p.hiding(string(it.From), it.File))
	}
	if !it.isRemoval() {
		p.files.Redirect(string(it.To), redirect(source, it.File))
	}
	p.endMetadata(it)
}

// hiding returns the redirect that leaves a path free. If the path shows a projected file, the
// file to hide is the one that this has replaced.
func (p *Projection) hiding(name string, shown *fileState) vfs.Redirect {
	if p.files.Changes(name) {
		info, _ := p.files.FS.Lstat(name)
		shown = newFileState(info, "")
	}
	return redirect("", shown)
}

// showCommit shows a commit none of whose files has been renamed.
func (p *Projection) showCommit(commit *item) {
	for _, file := range append(commit.Table.allFiles(), commit) {
		if file.isPut() {
			p.files.Redirect(file.userPath(), redirect(file.slot, file.File))
		} else {
			p.files.Redirect(file.userPath(), p.hiding(file.userPath(), file.File))
		}
	}
	p.showEmptied(commit.Table)
}

func (p *Projection) showEmptied(t *tableChange) {
	for _, dir := range t.EmptiedDirs {
		p.files.HideIfEmpty(string(dir))
	}
}

// endMetadata shows that the metadata of the files which an item replaces or takes away no longer applies.
func (p *Projection) endMetadata(it *item) {
	if nameFor := p.journal.opts.MetadataNameFor; nameFor != nil && !it.CheckOnly && it.Table == nil {
		for _, name := range it.filePaths() {
			p.metadata.set(nameFor(name), projectedVersion{ended: true})
		}
	}
}

// showMetadata shows the metadata of an item as published.
func (p *Projection) showMetadata(it *item) {
	for _, m := range it.Metadata {
		version := projectedVersion{data: m.Data}
		if f := it.File; !it.isRemoval() {
			// The checksum is left out, because another goroutine may be filling it in.
			version.file = fileState{Inode: f.Inode, Born: f.Born, Size: f.Size, Modified: f.Modified}
		}
		p.metadata.set(m.Name, version)
	}
}

// projectedMetadata is the table metadata that a [Projection] shows in place of what is stored.
type projectedMetadata struct {
	mu       sync.RWMutex
	versions map[string]projectedVersion // by name
}

// A projectedVersion is new metadata with the file that it describes, or else the end of the stored metadata.
type projectedVersion struct {
	data  []byte
	file  fileState
	ended bool
}

func (m *projectedMetadata) set(name string, version projectedVersion) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.versions == nil {
		m.versions = map[string]projectedVersion{}
	}
	m.versions[name] = version
}

func (m *projectedMetadata) isEmpty() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.versions) == 0
}

// become makes m show what other shows. other must not be used afterwards.
func (m *projectedMetadata) become(other *projectedMetadata) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.versions = other.versions
}

// findProjected returns what the uppermost projection that changes a name shows under it.
func (m metadataStore) findProjected(name string) (_ projectedVersion, found bool) {
	for _, layer := range m.projected {
		layer.mu.RLock()
		version, found := layer.versions[name]
		layer.mu.RUnlock()
		if found {
			return version, true
		}
	}
	return projectedVersion{}, false
}

func hasMetadata(metadata []Metadata, name string) bool {
	return slices.ContainsFunc(metadata, func(m Metadata) bool { return m.Name == name })
}

// currentSource is where File lies before Apply starts.
func (it *item) currentSource() string { return cmp.Or(string(it.Source), it.renameSource()) }
