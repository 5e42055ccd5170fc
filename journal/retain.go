package journal

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// An undoWindowStore keeps the files that plans have displaced, until their undo windows close or a purge erases them.
//
// A plan that is discarded while its undo window is open is retained. Its directory keeps the displaced
// files and a copy of the record, and moves to undoDir, where it is in nobody's way until the window closes.
type undoWindowStore struct {
	disk  disk
	store planStore
}

// retainRecord gives the record of a plan that is about to be discarded a second name, if the plan
// can still be undone. The caller holds the plan's locks, and then fsyncs the plan's directory.
func (s *undoWindowStore) retainRecord(r *record) error {
	if r.Undo.Until.IsZero() || r.hasUndecidedItem() {
		return nil
	}
	retained := planDir(r.ID) + "/" + retainedRecordName
	if err := s.disk.removeIfExists(retained); err != nil { // An interrupted Discard may have left an older one.
		return err
	}
	if !r.keepsFiles(s.store.now()) || len(inState(r.Items, applied)) == 0 {
		return nil
	}
	// While an item is pending, the record's file also has the plan's text, which is not to be kept.
	if !r.isOpen && !r.hasPendingItem() && s.disk.Link(recordFile(r.ID), retained) == nil {
		return nil
	}
	return s.store.writeRecord(retained, r)
}

// retainFiles moves the directory of a discarded plan to undoDir, with only what an undo needs in it. It does
// nothing unless the plan has a retained record and an open window.
func (s *undoWindowStore) retainFiles(id string) error {
	r, err := s.store.readRecord(planDir(id)+"/"+retainedRecordName, id, nil)
	if r == nil || !r.keepsFiles(s.store.now()) {
		return ignore(err, connector.ErrParse)
	}
	needed := r.keptSlots()
	needed[retainedRecordName], needed[purgedName] = true, true
	if err := s.disk.removeFiles(planDir(id), func(name string) bool { return !needed[name] && !strings.HasPrefix(name, undoMarkPrefix) }); err != nil {
		return err
	}
	// A purge looks for staged files only in plansDir, so a power cut must not bring them back.
	if hadStagedFiles := len(notInState(r.Items, applied)) > 0; hadStagedFiles {
		if err := s.disk.syncExistingDirs(planDir(id)); err != nil {
			return err
		}
	}
	if err := ignore(s.disk.Mkdir(undoDir), fs.ErrExist); err != nil {
		return err
	}
	// Nothing but the deadline leads a sweep to undoDir. This also makes undoDir itself durable.
	if err := (deadlines{s.disk}).addDurably(id, r.Undo.Until); err != nil {
		return err
	}
	if err := ignore(s.disk.Rename(planDir(id), retainedDir(id), vfs.Replace), fs.ErrNotExist); err != nil {
		return err
	}
	if !r.keepsFiles(s.store.now()) { // A sweep may have taken the deadline before the directory arrived.
		return s.removeRetained(id)
	}
	return nil
}

// A keptPlan is the record of a plan, and the place of its files.
type keptPlan struct {
	*record
	dir string // empty if only the log has the plan
}

// loadKept returns a plan that is live or retained. Its record is nil if the plan is neither.
func (s *undoWindowStore) loadKept(id string) (keptPlan, error) {
	r, err := s.store.load(id, nil)
	if !errors.Is(err, connector.ErrNotFound) {
		return keptPlan{record: r, dir: planDir(id)}, err
	}
	for _, dir := range placesOf(id) {
		if r, err := s.store.readRecord(dir+"/"+retainedRecordName, id, nil); r != nil || err != nil {
			return keptPlan{record: r, dir: dir}, err
		}
	}
	return keptPlan{}, nil
}

// forEachKept calls visit for each plan that is live or retained, until visit fails. It skips the plans that are
// still being previewed, are damaged, or are another user's.
func (s *undoWindowStore) forEachKept(visit func(keptPlan) error) error {
	seen := map[string]bool{}
	for _, dir := range []string{plansDir, undoDir} { // in the order in which Discard moves a plan
		entries, err := plans.List(s.disk, dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if seen[entry.Name] {
				continue
			}
			seen[entry.Name] = true
			plan, err := s.loadKept(entry.Name)
			if err != nil && !isUnreadable(err) {
				return err
			}
			if plan.record == nil {
				continue
			}
			if err := visit(plan); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p keptPlan) isRetained() bool { return p.dir == retainedDir(p.ID) }

// slotOf returns where the slot of one of the plan's items is now.
func (p keptPlan) slotOf(it *item) string { return p.dir + "/" + slotName(it) }

// closeUndoWindow durably removes the files that a plan keeps for an undo, if their time is up.
func (s *undoWindowStore) closeUndoWindow(id string, now time.Time) error {
	plan, err := s.loadKept(id)
	if err != nil || plan.record != nil && plan.keepsFiles(now) {
		return err
	}
	if plan.dir == planDir(id) {
		if err := s.removeKeptFiles(plan, plan.dir); err != nil {
			return err
		}
	}
	return s.removeRetained(id) // A Discard may have moved the files meanwhile.
}

// markPurged durably notes that a plan can no longer be undone, and removes the files that it keeps.
func (s *undoWindowStore) markPurged(plan keptPlan) error {
	for _, dir := range placesOf(plan.ID) {
		if err := ignore(s.disk.createEmpty(dir+"/"+purgedName), fs.ErrNotExist); err != nil {
			return err
		}
		if err := s.removeKeptFiles(plan, dir); err != nil {
			return err
		}
	}
	return nil
}

// removeKeptFiles durably removes from dir what a plan keeps for an undo. It needs no lock, because
// nothing else has a use for the slot of an applied item.
func (s *undoWindowStore) removeKeptFiles(plan keptPlan, dir string) error {
	if plan.isOpen { // Recovery would need the files if a power cut took back the outcomes.
		if err := s.disk.SyncDir(openDir); err != nil {
			return err
		}
	}
	hasDisplaced := map[string]bool{}
	for _, it := range withGroupMembers(inState(plan.Items, applied)) {
		hasDisplaced[slotName(it)] = it.displacedFile() != nil
	}
	if err := s.disk.removeFiles(dir, func(name string) bool { return hasDisplaced[name] }); err != nil {
		return err
	}
	if err := s.disk.syncExistingDirs(dir); err != nil {
		return err
	}
	// The retained record goes last. Without it, the other files could not be found after an interruption.
	if err := s.disk.Remove(dir + "/" + retainedRecordName); err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	return s.disk.syncExistingDirs(dir)
}

// keptSlots returns the names of the slots that hold the files which an undo of r needs.
func (r *record) keptSlots() map[string]bool {
	names, links := map[string]bool{}, r.linkIndex()
	for _, it := range withGroupMembers(inState(r.Items, applied)) {
		if it.displacedFile() != nil && links[it.userPath()] == nil {
			names[slotName(it)] = true
		}
	}
	return names
}

func (s *undoWindowStore) removeRetained(id string) error {
	return s.disk.removeDirDurably(retainedDir(id))
}

// wasPurged reports whether [undoWindowStore.markPurged] was called for a plan.
func (s *undoWindowStore) wasPurged(id string) (bool, error) {
	for _, dir := range placesOf(id) {
		if _, found, err := s.disk.lookup(dir + "/" + purgedName); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// removeFiles removes the files of a directory for whose names match is true. The directory need not exist.
func (d disk) removeFiles(dir string, match func(name string) bool) error {
	entries, err := d.ReadDir(dir)
	if err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	for _, e := range slices.DeleteFunc(entries, func(e vfs.Entry) bool { return !match(e.Name) }) {
		if err := d.removeIfExists(dir + "/" + e.Name); err != nil {
			return err
		}
	}
	return nil
}

// removeDirDurably removes a directory of files. It fsyncs the parent even if the directory is already gone,
// because whoever removed it may have died before that.
func (d disk) removeDirDurably(dir string) error {
	if err := d.removeFiles(dir, func(string) bool { return true }); err != nil {
		return err
	}
	if err := d.removeIfExists(dir); err != nil {
		return err
	}
	return d.syncExistingDirs(path.Dir(dir))
}
