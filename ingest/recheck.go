package ingest

import (
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
)

// SFTP and some file systems tell only a file's size and the second in which it was modified.
// A file that is rewritten with the same size within that second keeps its version. So a file
// that was that fresh when it was read is compared by content, until a run has done so that
// began after the second was over.

const (
	coarseTick = 2 * time.Second  // the coarsest modification times, which are those of FAT
	clockSkew  = 10 * time.Second // by how much a server's clock is assumed to be behind
)

// markFresh sets recheckUntil for the files of a table. It goes by the real clock, as they do.
func (t *table) markFresh() {
	if t.ArchiveTo != "" || t.isRemote() && !strings.HasPrefix(t.root+t.Path, "sftp://") { // Buckets have exact versions.
		return
	}
	freshSince := t.listedAt.Add(-coarseTick)
	if t.isRemote() {
		freshSince = freshSince.Add(-clockSkew)
	}
	// Waiting a second for a file to be stable outlasts its tick, whatever the server's clock says.
	// Without that wait, only the server's newest file tells how far behind its clock may be.
	if t.isRemote() && t.quietPeriod() < time.Second {
		var newest time.Time
		for _, f := range t.files {
			if f.Modified.After(newest) && f.Modified.Before(t.listedAt) {
				newest = f.Modified
			}
		}
		if since := newest.Add(-coarseTick); since.Before(freshSince) {
			freshSince = since
		}
	}
	for _, f := range t.files {
		switch {
		case f.earlier.is(f):
			if t.listedAt.Before(f.earlier.recheckUntil) {
				f.recheckUntil = f.earlier.recheckUntil
			}
		case f.Modified.Nanosecond() == 0 && f.Modified.After(freshSince):
			f.recheckUntil = time.Now().Add(coarseTick).UTC()
		}
	}
}

// isRemote reports whether the files are on a server, which has a clock of its own.
func (j *job) isRemote() bool {
	_, remote := j.from.(connector.Remote)
	return remote || connector.IsURL(j.Path)
}

// isKnown reports whether a file is the one that was delivered, and nothing is to be learned by reading it.
func (t *table) isKnown(f *file) bool {
	return f.earlier.is(f) && f.earlier.recheckUntil.IsZero() && !t.lacksBody(f.earlier)
}
