package journal

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// undoState is the part of a record that lets the plan be undone.
//
// A plan's undo window starts with its Apply, and lasts for [Options.Undo]. While it is open, the files
// that the plan has displaced stay in their slots. So keeping them takes no copy and no fsync.
type undoState struct {
	// Until is when the window closes. It is zero if the plan has none.
	Until time.Time `json:"until,omitzero"`

	// Metadata has the table metadata as it was before the plan changed it, by [metadataKey].
	Metadata map[string]metadataHistory `json:"metadata,omitempty"`

	// CreatedDirs are the directories that Apply had to create.
	CreatedDirs []storedPath `json:"created,omitempty"`

	// Expects is set in a plan that undoes another. It has, by [metadataKey], the table metadata that
	// the other plan has published, and that must still be the latest.
	Expects map[string][]byte `json:"expects,omitempty"`

	// Reverses has, for the ID of each undo in the plan, the IDs of the other plan's items that it reverses.
	Reverses map[string][]string `json:"reverses,omitempty"`

	// Dropped is set in a plan that purges what is kept of dropped tables.
	Dropped []droppedTable `json:"dropped,omitempty"`
}

func metadataKey(name string) string { return path.Base(metadataFile(name)) }

// keepsFiles reports whether the files that r has displaced must stay at the given time.
func (r *record) keepsFiles(now time.Time) bool {
	return now.Before(r.Undo.Until) && len(r.appliedPurges()) == 0
}

// An undoPreparer does the part of Apply that concerns undo. It opens the plan's undo window, and checks the
// items that depend on the windows of other plans.
type undoPreparer struct {
	disk     disk
	store    planStore
	metadata metadataStore
	windows  *undoWindowStore
	marks    *undoMarkStore
	period   time.Duration // see [Options.Undo]
}

// prepareApply is the last step before the commit protocol runs for some unapplied items of r. It
// returns those that are worth trying, blocks the undos and purges that are no longer valid, and notes in r what
// an undo of the items will need. The caller holds the plan's locks.
func (p *undoPreparer) prepareApply(r *record, unapplied []*item, found *conflicts) ([]*item, error) {
	items := filter(unapplied, (*item).isPending)
	if len(items) == 0 {
		return nil, nil
	}
	if err := p.blockInvalidItems(r, items, found); err != nil {
		return nil, err
	}
	r.setUndoWindow(p.store.now(), p.period)
	if r.Undo.Until.IsZero() { // A commit can be undone without a window.
		return items, r.Undo.saveMetadata(p.metadata, commitsOf(items))
	}
	if err := r.Undo.saveMetadata(p.metadata, withGroupMembers(items)); err != nil {
		return nil, err
	}
	r.Undo.noteMissingDirs(p.disk, items)
	return items, deadlines{p.disk}.add(r.ID, r.Undo.Until)
}

// setUndoWindow sets the window for an Apply that starts now.
//
// An undo reverses all of a plan's applied items, so it needs the files of every Apply. A later Apply
// of a partly applied plan can therefore shorten the window, but cannot open or extend it.
func (r *record) setUndoWindow(now time.Time, period time.Duration) {
	var until time.Time
	if period > 0 {
		until = now.Add(period)
	}
	mayHaveDisplacedFiles := func(it *item) bool { return (it.State == applied || it.isUndecided()) && it.changesFiles() }
	if !slices.ContainsFunc(r.Items, mayHaveDisplacedFiles) || until.Before(r.Undo.Until) {
		r.Undo.Until = until
	}
}

// saveMetadata saves the table metadata that items are about to replace or end.
func (u *undoState) saveMetadata(store metadataStore, items []*item) error {
	mayExist := func(string) (bool, error) { return true, nil }
	if isLarge(len(items)) { // One listing is cheaper than trying to open a file for each path.
		mayExist = store.existenceTest()
	}
	// save keeps the newest version, and those that may describe file. file may be nil.
	save := func(name string, file *fileState) error {
		if exists, err := mayExist(name); !exists {
			return err
		}
		history, err := store.read(name)
		if err != nil || len(history.Accepted) == 0 && !history.Damaged {
			return err
		}
		if u.Metadata == nil {
			u.Metadata = map[string]metadataHistory{}
		}
		u.Metadata[metadataKey(name)] = history.trimmedTo(file)
		return nil
	}
	for _, it := range items {
		files := map[string]*fileState{} // by the name of their metadata
		for _, m := range it.Metadata {
			files[m.Name] = cmp.Or(it.Replaces, it.File)
		}
		if store.nameForPath != nil && it.Table == nil && !it.CheckOnly {
			if !it.isPut() {
				files[store.nameForPath(string(it.From))] = it.File
			}
			if !it.isRemoval() {
				files[store.nameForPath(string(it.To))] = it.Replaces
			}
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if err := save(name, files[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// trimmedTo returns the newest version of a history, and the older ones that may have the content of file.
func (h *metadataHistory) trimmedTo(file *fileState) metadataHistory {
	trimmed := metadataHistory{Ended: h.Ended, Damaged: h.Damaged}
	for i, v := range h.Accepted {
		if i == 0 || file != nil && v.File.Size == file.Size {
			trimmed.Accepted = append(trimmed.Accepted, v)
		}
	}
	return trimmed
}

// noteMissingDirs adds the directories that Apply is about to create for items.
func (u *undoState) noteMissingDirs(d disk, items []*item) {
	seen := map[string]bool{".": true}
	for _, dir := range u.CreatedDirs { // An earlier attempt has created these.
		seen[string(dir)] = true
	}
	for _, it := range withGroupMembers(items) {
		if it.isRemoval() || it.isGroup() || it.Replaces != nil {
			continue
		}
		for dir := path.Dir(string(it.To)); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			// After an error, Apply fails for the item that needs the directory, and only for that.
			if _, found, err := d.lookup(dir); found || err != nil {
				break
			}
			u.CreatedDirs = append(u.CreatedDirs, storedPath(dir))
		}
	}
}

// blockInvalidItems blocks each undo, and each purge of a dropped table, whose conditions, apart from those on its files, no longer hold.
func (p *undoPreparer) blockInvalidItems(r *record, items []*item, found *conflicts) error {
	for _, it := range items {
		err := p.checkStillDropped(r, it)
		if it.isUndo() {
			err = p.checkUndoIsValid(r, it)
		}
		if !errors.Is(err, connector.ErrConflict) {
			if err != nil {
				return err
			}
			continue
		}
		if found.blockedItems == nil {
			found.blockedItems = map[*item]error{}
		}
		found.blockedItems[it] = err
	}
	return nil
}

func (p *undoPreparer) checkUndoIsValid(r *record, it *item) error {
	undone := r.outcome(it).Undoes
	switch purged, err := p.windows.wasPurged(undone); {
	case err != nil:
		return err
	case purged:
		return conflictf("a table that plan %s changed has been purged since the preview, so that plan cannot be undone", undone)
	}
	if it.changesFiles() { // A rollback has a check of its own.
		isUndone, err := p.marks.undoneItems(undone)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(r.Undo.Reverses[it.ID], func(id string) bool { return isUndone[id] }) {
			return errAlreadyUndone(undone)
		}
	}
	for _, change := range withGroupMembers([]*item{it}) {
		for _, m := range change.Metadata {
			if want, isExpected := r.Undo.Expects[metadataKey(m.Name)]; isExpected {
				if err := p.metadata.checkLatest(m.Name, want); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// checkLatest fails with connector.ErrConflict unless want is the newest metadata under a name.
func (m metadataStore) checkLatest(name string, want []byte) error {
	history, err := m.read(name)
	if err == nil && !bytes.Equal(history.newest(), want) {
		return conflictf("%s has been declared again or changed since, or the plan is already undone; undo the later plans first", describeMetadata(name))
	}
	return err
}

// describeMetadata names table metadata in a message. A name such as table:orders says what kind of thing it describes.
func describeMetadata(name string) string {
	if kind, label, hasKind := strings.Cut(name, ":"); hasKind {
		return kind + " " + strconv.Quote(label)
	}
	return strconv.Quote(name)
}

// newest returns the data of the newest accepted version, or nil.
func (h *metadataHistory) newest() []byte {
	if len(h.Accepted) == 0 {
		return nil
	}
	return h.Accepted[0].Data
}

func (it *item) isUndo() bool { return it.Kind == effects.Undo{}.Kind() }
