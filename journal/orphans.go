package journal

import (
	"io/fs"
)

// An orphanRemover removes the directories of plans whose records are gone.
//
// An orphan is the directory of a plan that has no record, and that nobody is previewing. An interrupted
// Discard or Preview leaves one, and its staged files may be a whole copy of a table.
type orphanRemover struct {
	disk    disk
	store   planStore
	windows *undoWindowStore
}

// finishDiscard removes the files of a plan whose record is gone, apart from those that an undo needs.
func (o *orphanRemover) finishDiscard(id string) error {
	// The removal of the record must be durable before the plan's files go. If the record was already gone,
	// the process that removed it may have died before this fsync.
	if err := o.disk.syncDirs(logDir, planDir(id)); ignore(err, fs.ErrNotExist) != nil {
		return err
	} else if err == nil {
		if err := o.windows.retainFiles(id); err != nil {
			return err
		}
		if err := o.store.removePlanDir(id); err != nil {
			return err
		}
	}
	return o.disk.removeIfExists(waitingFile(id))
}

// removeOrphans looks at every plan, and removes the orphans. It does not fsync their removal.
func (o *orphanRemover) removeOrphans() error {
	hasRecord := func(id string) (bool, error) {
		// The first name comes again, because closeRecord may rename the second to it meanwhile.
		for _, name := range []string{recordFile(id), openRecordFile(id), recordFile(id)} {
			if _, found, err := o.disk.lookup(name); found || err != nil {
				return found, err
			}
		}
		return false, nil
	}
	return o.store.directory().SweepOrphans(hasRecord, o.finishDiscard)
}

// purgeOrphans durably removes the orphans, whose tables are not known. It also makes sure that a power cut
// cannot bring back the directory of a plan that was discarded earlier.
func (o *orphanRemover) purgeOrphans() error {
	if err := o.removeOrphans(); err != nil {
		return err
	}
	return o.disk.SyncDir(plansDir)
}
