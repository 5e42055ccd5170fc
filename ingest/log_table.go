package ingest

import (
	"context"
	"time"
)

// A tableLog is one table's part of the load's log. It builds the entries of that table.
type tableLog struct {
	cfg     *runConfig
	run     *runID
	table   *targetTable
	root    string // of the source
	shared  *loadLog
	rejects *rejectsTable

	earlierEntries []int // the indexes in shared of the entries that earlier runs wrote for this table
}

// add appends an entry to the log, and returns its index there.
func (l *tableLog) add(e Entry) int { return l.shared.add(e) }

// unresolved returns the indexes of the entries that earlier runs left for this one to resolve.
// That includes Interrupted entries of the run that the table's checkpoint names: a slow commit may reach
// the table after a later run has already logged it as Interrupted.
func (l *tableLog) unresolved() (indexes []int) {
	for _, i := range l.earlierEntries {
		e := &l.shared.entries[i]
		committedLate := e.Status == Interrupted && e.Run == l.table.saved.Run
		if e.Status == Started || committedLate {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// resolveStarted gives the entries with some indexes their final status, by what the table's checkpoint
// says was committed. It first removes the rejects of the files that were not committed.
func (l *tableLog) resolveStarted(ctx context.Context, entries []int) error {
	withRejects := map[string][]string{} // the files that did not commit, by run
	for _, i := range entries {
		if e := l.shared.entries[i]; !l.table.saved.hasCommitted(e) && e.Rejected > 0 && !l.cfg.opts.DryRun {
			withRejects[e.Run] = append(withRejects[e.Run], e.File)
		}
	}
	for run, files := range withRejects {
		if err := l.rejects.remove(ctx, l.table.name, run, files); err != nil {
			return err
		}
	}
	for _, i := range entries {
		l.shared.resolve(i, l.table.saved.hasCommitted(l.shared.entries[i]))
	}
	return nil
}

// entry returns the entry for a file of this run. It does not add it to the log.
func (l *tableLog) entry(f *file, status Status) Entry {
	e := Entry{
		Run: l.run.id, Time: l.run.time, Table: l.table.name, Root: l.root, File: f.Path, Class: f.Class, Status: status,
		Size: f.Size, Modified: f.Modified, Version: f.version, Checksum: f.Checksum, Rows: f.Rows, Rejected: f.Rejected,
	}
	if f.loadedAt.After(e.Time) { // Replaying the log takes the rows' stamp from this time. See [fileSet.separateStamps].
		e.Time = f.loadedAt
	}
	if f.Class != Deleted && status != Failed {
		e.Progress = f.progress().encode()
	}
	if f.Err != nil {
		e.Error = f.Err.Error()
	} else if l.cfg.ArchiveTo != "" && f.Class != Deleted && !f.isArchived() {
		e.Archive = sanitize(l.cfg.ArchiveTo + "/" + f.loadedAt.Format(runLayout) + "/" + f.Path)
	}
	return e
}

// followUpEntry returns an entry of this run about a [delivery] that is already loaded.
func (l *tableLog) followUpEntry(d *delivery, status Status) Entry {
	e := d.Entry
	e.Run, e.Time, e.Status = l.run.id, l.run.time, status
	e.Rows, e.Rejected, e.MovedFrom, e.Detail = 0, 0, "", "" // These fields described the earlier entry.
	return e
}

// movedEntry returns the entry which says that the file of a delivery has a new path.
func (l *tableLog) movedEntry(d *delivery, from, to string) Entry {
	e := l.followUpEntry(d, Moved)
	e.Class, e.Archive = Unchanged, ""
	e.Root, e.File, e.MovedFrom = l.root, to, from
	return e
}

// recordOutcome logs what became of a file, unless the commit has done so, and brings the file's previous
// delivery up to date. It reports whether the file is now due to be archived.
func (l *tableLog) recordOutcome(f *file) (needsArchiving bool) {
	switch {
	case f.Status == Failed:
		l.shared.add(l.entry(f, Failed))
	case f.Status == Loaded:
		f.previous = newDelivery(l.entry(f, Loaded), f.progress(), f.continues)
		return f.previous.Archive != ""
	case f.Status == Skipped && f.Archive == "" && f.Err == nil:
		// An unchanged file is logged only if that spares the next run reading it, or to name its path in the archive.
		lacksArchivePath := l.cfg.ArchiveTo != "" && f.previous.Archive == ""
		if f.reread || !f.previous.isSameVersion(f) || lacksArchivePath {
			f.loadedAt = time.UnixMicro(f.previous.lastPart.loadedAt).UTC()
			f.previous.Entry = l.entry(f, Skipped)
			l.shared.add(f.previous.Entry)
		}
		return f.previous.Archive != ""
	}
	return false
}
