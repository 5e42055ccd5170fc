package ingest

import (
	"strings"
	"time"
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
func (p *planner) markRecentlyModified() {
	if p.cfg.ArchiveTo != "" || p.source.isRemote && !strings.HasPrefix(p.source.root+p.cfg.Path, "sftp://") { // Buckets have exact versions.
		return
	}
	freshSince := p.source.listedAt.Add(-coarseTick)
	if p.source.isRemote {
		freshSince = freshSince.Add(-clockSkew)
	}
	// Waiting a second for a file to be stable outlasts its tick, whatever the server's clock says.
	// Without that wait, only the server's newest file tells how far behind its clock may be.
	if p.source.isRemote && p.cfg.quietPeriod() < time.Second {
		var newest time.Time
		for _, f := range p.files.all {
			if f.Modified.After(newest) && f.Modified.Before(p.source.listedAt) {
				newest = f.Modified
			}
		}
		if since := newest.Add(-coarseTick); since.Before(freshSince) {
			freshSince = since
		}
	}
	for _, f := range p.files.all {
		switch {
		case f.previous.isSameVersion(f):
			if p.source.listedAt.Before(f.previous.recheckUntil) {
				f.recheckUntil = f.previous.recheckUntil
			}
		case f.Modified.Nanosecond() == 0 && f.Modified.After(freshSince):
			f.recheckUntil = time.Now().Add(coarseTick).UTC()
		}
	}
}
