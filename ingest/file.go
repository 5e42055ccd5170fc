package ingest

import (
	"errors"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// A file is a [File] with all that a run finds out about it. Its Status is empty while it is pending.
type file struct {
	File
	version     string    // as it was listed; the run reads only this version
	arrivalPath string    // where it arrived, which is its Path unless it is read from the archive
	loadedAt    time.Time // the _loaded_at of its rows

	previous *delivery // what was last loaded from its path, or nil
	required bool      // the table must not change unless this file is loaded

	// supersedes has the stamps of the stored rows that this file replaces, or that Mirror marks if the
	// file is deleted. It is never set for a file that a load with a key reads.
	supersedes []stamp

	// continues is the earlier delivery at the start of the file, if the file has only grown since then.
	// The reader skips the rows before firstRow, which are already loaded. It does not report the bad rows
	// before reportedRows again. Both numbers count rejected rows too.
	continues              *delivery
	firstRow, reportedRows int64

	// cutLine is set in a load with a key if the last row that was loaded from this file turns out to
	// have been cut short. It is that row's stamp, and firstRow points at the row. If format 1 loaded
	// the row, firstRow is 0, and all the rows with the [stamp] are loaded again.
	cutLine *stamp

	// copyOf is set if another file has all of this one's content, and delivers its rows. See [copyFinder].
	copyOf *file

	// arrivals has the load times that the rows keep in a full refresh. The last of them is loadedAt.
	arrivals []arrival

	recheckUntil time.Time // see [planner.markRecentlyModified]
	reread       bool      // its content was compared with the previous delivery

	// comparedWith is set to previous once the fingerprint records whether the file begins with that
	// delivery and with its longer predecessors. That saves reading the file a second time.
	comparedWith *delivery

	compareOnly bool // it is read only to be compared, so reading it reports no progress and no bad rows

	// These are known once the file has been read.
	fingerprint  *fingerprint
	totalRows    int64 // including those that were skipped or rejected
	endsMidLine  bool  // its last loaded row comes from a line with no line break, and so may be cut short
	endsRejected bool  // its last row is bad
}

// forComparison returns a separate file from which to read all of f's rows without affecting f.
func (f *file) forComparison() *file {
	return &file{File: f.File, version: f.version, arrivalPath: f.arrivalPath, fingerprint: new(fingerprint), compareOnly: true}
}

// fail takes a file out of the run. A file that has changed since it was listed is not at fault, and
// only waits for the next run.
func (f *file) fail(err error) {
	f.postpone()
	if !errors.Is(err, connector.ErrChanged) {
		f.Status, f.Err = Failed, err
	}
}

// isPending reports whether the run has yet to decide what becomes of the file.
func (f *file) isPending() bool { return f.Status == "" }

// isArchived reports whether the file is read from the archive, and not from where it arrived.
func (f *file) isArchived() bool { return f.Path != f.arrivalPath }

// stamp returns the stamp of the rows that this run loads from the file.
func (f *file) stamp() stamp { return stamp{f.arrivalPath, f.loadedAt.UnixMicro()} }

// postpone leaves the file for a later run.
func (f *file) postpone() { f.Status, f.Rows, f.Rejected = Waiting, 0, 0 }

// mayHaveLostContent reports whether what was loaded from the file's path may no longer be there.
func (f *file) mayHaveLostContent() bool {
	if f.previous == nil || f.Class == Unchanged || f.continues != nil {
		return false
	}
	return f.previous.rows() > 0 || f.previous.isCopy()
}

// isArriving reports whether the run is to read a file at the path where it arrived.
func (f *file) isArriving() bool {
	return f.isPending() && f.Class != Deleted && !f.isArchived()
}

// needsFullLoad reports whether the file has to be loaded from its start, since the table may have none of its rows.
func (f *file) needsFullLoad(mode Mode) bool {
	switch f.Class {
	case Deleted:
		return false
	case Unchanged:
		// In these modes the rows of a copy leave the table together with its original.
		return f.previous.isCopy() && mode.followsDeletions()
	}
	return f.continues == nil || f.continues.totalRows == 0
}

// isKnownUnchanged reports whether the file is the one that was loaded, and reading it would tell nothing new.
func (f *file) isKnownUnchanged(s *spec) bool {
	return f.previous.isSameVersion(f) && f.previous.recheckUntil.IsZero() && !f.previous.lacksBody(s)
}

// continueDelivery makes the file load only the rows that follow the [delivery] d. The file must begin with
// the content of d. If the last line of d was cut short, that line is read again.
func (f *file) continueDelivery(d *delivery, s *spec) {
	end, _ := f.fingerprint.match(d)
	f.continues, f.firstRow, f.reportedRows = d, d.totalRows, d.totalRows
	switch {
	case d.totalRows == 0 || d.lastRow == lastRowComplete || !end.splitsLine: // No line was cut short.
	case d.lastRow == lastRowUnknown && s.framingOf(f.Path).jsonArray: // An element of a JSON array parses only if it is whole.
	case d.lastRow == lastRowRejected: // The cut line left no row that has to be taken back.
		f.firstRow, f.reportedRows = d.totalRows-1, d.totalRows-1
	case len(s.Key) == 0: // One row cannot be picked out without a key, so the whole last part is replaced.
		f.supersedes = append(f.supersedes, d.lastPart.stamp)
		f.firstRow, f.reportedRows = d.lastPart.firstRow, d.totalRows-1
	case d.lastRow == lastRowUnknown: // Format 1 kept no undo log, so all rows are read again.
		f.cutLine, f.firstRow, f.reportedRows = &d.lastPart.stamp, 0, d.totalRows-1
	default:
		f.cutLine, f.firstRow, f.reportedRows = &d.lastPart.stamp, d.totalRows-1, d.totalRows-1
	}
}

func appendFiles(all []File, files []*file) []File {
	all = slices.Grow(all, len(files))
	for _, f := range files {
		all = append(all, f.File)
	}
	return all
}
