package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// A planStore reads and writes the records of plans, and manages their directories. It takes
// no locks. Whoever changes a record must hold the locks of the plan's items.
//
// A record is called open while it is in openDir. It is there from the start of an Apply until every item is
// decided and cleaned up. An item is undecided while it is intended or unknown, and decided otherwise.
type planStore struct {
	disk  disk
	clock func() time.Time
	cache *recordCache
	texts textStore
}

func (s planStore) now() time.Time { return s.clock().UTC() }

func (s planStore) directory() plans.Directory {
	return plans.Directory{FS: s.disk.FS, PlansDir: plansDir, PreviewsDir: previewsDir, ClaimsFile: claimsFile}
}

var versionSyntax = regexp.MustCompile(`^v\d+$`)

// checkVersion fails if .berth is not a directory, or holds a journal in another format.
func (s planStore) checkVersion() error {
	info, found, err := s.disk.lookup(vfs.Private)
	if !found {
		return err
	}
	if !info.Mode.IsDir() {
		return connector.Errorf(connector.ErrInvalid, "%s must be a folder, not a file or a link", vfs.Private)
	}
	entries, err := s.disk.ReadDir(vfs.Private)
	for _, e := range entries {
		if versionSyntax.MatchString(e.Name) && e.Name != path.Base(topDir) {
			return connector.Errorf(connector.ErrUnsupported, "%s/%s was written by a newer version of Berth", vfs.Private, e.Name)
		}
	}
	return err
}

// createDirs makes sure that the journal's directories exist and are durable. Some of them may
// be missing even from a journal that was used: tools such as Git do not copy empty directories.
//
// Finding the directories does not prove that they are durable, since their creator may have died before
// its fsync. So readyDir is created last, after the fsync, as a marker that lets later calls skip the work.
func (s planStore) createDirs() error {
	entries, err := s.disk.ReadDir(topDir)
	if ignore(err, fs.ErrNotExist) != nil {
		return err
	}
	existing := 0
	for _, e := range entries {
		if dir := topDir + "/" + e.Name; dir == readyDir || slices.Contains(requiredDirs, dir) {
			existing++
		}
	}
	if existing == len(requiredDirs)+1 { // All of them exist, and so does readyDir.
		return nil
	}
	if existing > 0 { // The marker may be there, and must not vouch for the directories that are created next.
		if err := s.disk.removeIfExists(readyDir); err != nil {
			return err
		}
	}
	for _, dir := range slices.Concat([]string{vfs.Private, topDir}, requiredDirs) {
		if err := ignore(s.disk.Mkdir(dir), fs.ErrExist); err != nil {
			return err
		}
	}
	if err := s.disk.syncDirs(".", vfs.Private, topDir); err != nil {
		return err
	}
	return ignore(s.disk.Mkdir(readyDir), fs.ErrExist)
}

// readRecord reads the record of plan id from a file. It returns nil and no error if the file
// does not exist. If the file has the bytes that cached was decoded from, it returns cached.
func (s planStore) readRecord(name, id string, cached *record) (*record, error) {
	data, err := s.disk.readFile(name)
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	r := cached
	if r == nil || !bytes.Equal(data, r.raw) {
		r = &record{raw: data}
		if err := r.decode(data); err != nil {
			return nil, errDamaged(name, err)
		}
	}
	isMalformed := func(it *item) bool { return it == nil || it.File == nil }
	if r.ID != id || slices.ContainsFunc(r.Items, isMalformed) {
		return nil, errDamaged(name, errors.New("this is not the record of that plan"))
	}
	r.isOpen = name == openRecordFile(id)
	if r.isOpen {
		r.interrupted = filter(r.Items, (*item).isUndecided)
	}
	for i, it := range r.Items {
		it.slot = slotFile(id, i)
		if it.Table != nil && !it.Table.assignSlots(it.slot) {
			return nil, errDamaged(name, errors.New("a table's file is malformed"))
		}
	}
	return r, nil
}

// readFirstRecord reads the first of the named files that exists, or returns nil. The names
// must be in the order in which a record is renamed, so that a concurrent rename cannot hide it.
func (s planStore) readFirstRecord(id string, cached *record, names ...string) (*record, error) {
	for _, name := range names {
		if r, err := s.readRecord(name, id, cached); r != nil || err != nil {
			return r, err
		}
	}
	return nil, nil
}

// load returns the current record of a plan, or fails with connector.ErrNotFound. cached may be nil.
func (s planStore) load(id string, cached *record) (*record, error) {
	if !plans.IsID(id) {
		return nil, plans.NotFound(id)
	}
	r, err := s.readFirstRecord(id, cached, openRecordFile(id), recordFile(id))
	if r == nil && err == nil {
		return nil, plans.NotFound(id)
	}
	return r, err
}

func (s planStore) loadUnexpired(id string) (*record, error) {
	r, err := s.load(id, nil)
	if err == nil && s.now().After(r.Expires) {
		return nil, plans.NotFound(id)
	}
	return r, err
}

// readOpenRecords returns the records of the unfinished plans, oldest first.
func (s planStore) readOpenRecords() (records []*record, _ error) {
	entries, err := plans.List(s.disk, openDir)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		r, err := s.readRecord(openRecordFile(e.Name), e.Name, nil)
		if err != nil {
			return nil, err
		}
		if r != nil {
			records = append(records, r)
		}
	}
	return records, nil
}

// saveNewRecord writes the first record of a plan. If it returns nil, the plan is durable.
func (s planStore) saveNewRecord(r *record) (err error) {
	if r.raw, err = r.encode(); err != nil {
		return err
	}
	r.raw = withText(r.raw, r.text)
	// This fsyncs the plan's directory, and so the names of the staged files too.
	if err := s.disk.writeFile(recordFile(r.ID), r.raw); err != nil {
		return err
	}
	return s.disk.SyncDir(plansDir)
}

// saveOpenRecord writes the record to openDir. If it returns nil, the state of every item is durable.
func (s planStore) saveOpenRecord(r *record) error {
	now := s.now()
	for _, it := range r.Items {
		if it.State != notAttempted && it.Time.IsZero() {
			it.Time = now
		}
	}
	r.isOpen = true
	return s.writeRecord(openRecordFile(r.ID), r)
}

// writeRecord durably replaces a file with r. In the plan's own directory, it keeps the text that r has.
func (s planStore) writeRecord(name string, r *record) error {
	data, err := r.encode()
	if err != nil {
		return err
	}
	if name == recordFile(r.ID) {
		data = withText(data, r.text)
	}
	return s.disk.writeFile(name, data)
}

// closeRecord moves an open record back into its plan's directory, and erases from the plan's text the values
// of the items that are no longer pending. It does not fsync the move: a record that a power cut reopens is
// simply recovered again.
func (s planStore) closeRecord(r *record) error {
	text, err := s.texts.reducedText(r)
	if err != nil {
		return err
	}
	if text != nil && r.hasPendingItem() {
		r.text = text
		if err := s.writeRecord(recordFile(r.ID), r); err != nil {
			return err
		}
		err = s.disk.Remove(openRecordFile(r.ID))
	} else {
		r.text = nil
		s.texts.saveFinishedText(r.ID, text)
		s.stopWaiting(r)
		err = s.disk.Rename(openRecordFile(r.ID), recordFile(r.ID), vfs.Replace)
	}
	r.isOpen = err != nil
	return err
}

// discardRecord ends a plan. It moves the record to the log, or removes the record if no item has an
// outcome. It fails if an item is undecided, or if the plan's cleanup is unfinished.
func (s planStore) discardRecord(r *record, audit effects.Audit) error {
	if i := slices.IndexFunc(r.Items, (*item).isUndecided); i >= 0 {
		return plans.CannotDiscard(r.outcome(r.Items[i]))
	}
	if r.cleanupErr != nil {
		return r.cleanupErr
	}
	if r.isOpen {
		if err := s.closeRecord(r); err != nil {
			return err
		}
	}
	rejected := r.reject(audit, s.now())
	if !r.wasAttempted() {
		return s.disk.Remove(recordFile(r.ID))
	}
	// Without this, a power cut could bring the open record back.
	if err := s.disk.syncDirs(openDir, planDir(r.ID)); err != nil {
		return err
	}
	if r.text == nil && !rejected {
		return s.disk.Rename(recordFile(r.ID), logRecordFile(r.ID), vfs.Replace)
	}
	// The copy in the log has no text. It counts only once the plan's own record is gone.
	if err := s.writeRecord(logRecordFile(r.ID), r); err != nil {
		return err
	}
	return s.disk.Remove(recordFile(r.ID))
}

// removePlanDir removes a plan's directory with all its files. The caller must make sure that no item
// is undecided. The rename of such an item may have moved another writer's content into the directory,
// and that may be the only copy.
func (s planStore) removePlanDir(id string) error {
	entries, err := s.disk.ReadDir(planDir(id))
	if err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	names := []string{temporaryFile(openRecordFile(id))}
	for _, e := range entries {
		names = append(names, planDir(id)+"/"+e.Name)
	}
	for _, name := range append(names, planDir(id)) {
		if err := s.disk.removeIfExists(name); err != nil {
			return err
		}
	}
	return nil
}

// eraseValues durably erases from the stored text of a plan the values of the items for which erase is true.
// It skips a plan that is damaged or is another user's. The caller must keep other writers away from the plan.
func (s planStore) eraseValues(id string, erase func(*item) bool) error {
	r, err := s.readRecord(recordFile(id), id, nil)
	changed := false
	if r != nil {
		r.text, changed, err = r.withoutValues(r.text, erase)
	}
	if !changed || err != nil {
		return ignore(ignore(err, connector.ErrParse), fs.ErrPermission)
	}
	return s.writeRecord(recordFile(id), r)
}

// eraseFinishedValues does for a record that stays open what closeRecord does for the others.
func (s planStore) eraseFinishedValues(r *record) error {
	isFinished := map[string]bool{}
	for _, it := range r.Items {
		isFinished[it.ID] = !it.isPending()
	}
	r.text = nil // It may be about to differ from the file's.
	return s.eraseValues(r.ID, func(it *item) bool { return isFinished[it.ID] })
}

// stopWaiting removes a plan from waitingDir. If that fails, the next sweep does it.
func (s planStore) stopWaiting(r *record) {
	if !r.Transient {
		_ = s.disk.Remove(waitingFile(r.ID))
	}
}
