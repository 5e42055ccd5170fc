package ingest

import (
	"errors"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
)

// A file is a [File] in the course of a run. Its Status is empty while it is in hand.
type file struct {
	File
	version     string
	arrivalPath string    // where it arrived, which is its Path unless it is read from the archive
	loadedAt    time.Time // of the rows that it brings

	previous *delivery // what has been loaded from its path, if anything
	required bool      // the table is not to change without it

	// supersedes names the stored rows that this file replaces, or that Mirror marks
	// if the file is deleted. It is never set for a file that a load with a key reads.
	supersedes []stamp

	// A file that has only grown continues a delivery. Its rows before firstRow were
	// delivered then, and the reader skips them. The bad rows before seenRows were
	// reported then. Both numbers count rejected rows too.
	continues              *delivery
	firstRow, reportedRows int64

	// cut is set in a load with a key if the last row that was delivered from this file turns
	// out to have been cut short. It is that row's stamp, and firstRow points at the row.
	// If format 1 loaded it, firstRow is 0: all rows with the stamp are delivered again.
	cutLine *stamp

	// copyOf is set if another file has all of this one's content, and delivers its rows. See [table.findCopies].
	copyOf *file

	// arrivals has the load times that the rows keep in a full refresh. The last of them is loadedAt.
	arrivals []arrival

	recheckUntil time.Time // see [table.markFresh]
	reread       bool      // it was compared by content with the earlier one

	scannedFor *delivery // the earlier one, if the fingerprint already tells whether the file begins with its chain

	compareOnly bool // it is read only to be compared, which reports no progress and no bad rows

	// These are known once the file has been read.
	fingerprint  *fingerprint
	totalRows    int64 // including those that were skipped or rejected
	endsMidLine  bool  // its last delivered row comes from a last line with no line break, and so may be cut
	endsRejected bool  // its last row is bad
}

// fail takes a file out of the run. One that has changed since it was listed is
// not at fault.
func (f *file) fail(err error) {
	f.Rows, f.Rejected = 0, 0
	if f.Status = Waiting; !errors.Is(err, connector.ErrChanged) {
		f.Status, f.Err = Failed, err
	}
}

func appendFiles(all []File, files []*file) []File {
	all = slices.Grow(all, len(files))
	for _, f := range files {
		all = append(all, f.File)
	}
	return all
}

// isPending reports whether the run has yet to decide what becomes of the file.
func (f *file) isPending() bool { return f.Status == "" }

// isArchived reports whether the file is read from the archive, and not from where it arrived.
func (f *file) isArchived() bool { return f.Path != f.arrivalPath }

// stamp returns the stamp of the rows that this run loads from the file.
func (f *file) stamp() stamp { return stamp{f.arrivalPath, f.loadedAt.UnixMicro()} }

// postpone leaves the file for a later run.
func (f *file) postpone() { f.Status, f.Rows, f.Rejected = Waiting, 0, 0 }

// losesContent reports whether what was loaded from the file's path may no longer be there.
func (f *file) losesContent() bool {
	if f.previous == nil || f.Class == Unchanged || f.continues != nil {
		return false
	}
	return f.previous.rows() > 0 || f.previous.isCopy()
}

// isArriving reports whether the run is to read a file at the path where it arrived.
func (f *file) isArriving() bool {
	return f.isPending() && f.Class != Deleted && !f.isArchived()
}

// isUnloaded reports whether no rows of a file's present content are known to be in the table.
func (f *file) isUnloaded(mode Mode) bool {
	switch f.Class {
	case Deleted:
		return false
	case Unchanged:
		return f.previous.isCopy() && (mode == Mirror || mode == Replace)
	}
	return f.continues == nil || f.continues.totalRows == 0
}

// isKnown reports whether a file is the one that was delivered, and nothing is to be learned by reading it.
func (f *file) isKnown(s *spec) bool {
	return f.previous.isSameVersion(f) && f.previous.recheckUntil.IsZero() && !f.previous.lacksBody(s)
}

// continueDelivery makes a file that begins with a delivery deliver only the rows that
// follow it, and whatever has to be read again because the delivery's last row was cut.
func (f *file) continueDelivery(d *delivery, s *spec) {
	end, _ := f.fingerprint.match(d)
	f.continues, f.firstRow, f.reportedRows = d, d.totalRows, d.totalRows
	switch {
	case d.totalRows == 0 || d.lastRow == lastRowComplete || !end.splitsLine:
	case d.lastRow == lastRowUnknown && s.framingOf(f.Path).jsonArray: // Its elements are whole.
	case d.lastRow == lastRowRejected:
		f.firstRow, f.reportedRows = d.totalRows-1, d.totalRows-1
	case len(s.Key) == 0:
		f.supersedes = append(f.supersedes, d.lastPart.stamp)
		f.firstRow, f.reportedRows = d.lastPart.firstRow, d.totalRows-1
	case d.lastRow == lastRowUnknown:
		f.cutLine, f.firstRow, f.reportedRows = &d.lastPart.stamp, 0, d.totalRows-1
	default:
		f.cutLine, f.firstRow, f.reportedRows = &d.lastPart.stamp, d.totalRows-1, d.totalRows-1
	}
}
