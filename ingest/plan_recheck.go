package ingest

import (
	"strings"
	"time"
)

// SFTP and some file systems tell only a file's size and the second in which it was modified. A file that
// is rewritten within that second, with the same size, keeps its version. So if a file was that new when
// it was read, later runs compare its content. They stop after a run that began when that second was over.

const (
	coarseTick = 2 * time.Second  // the coarsest modification times, which are those of FAT
	clockSkew  = 10 * time.Second // by how much a server's clock is assumed to be behind
)

// markRecentlyModified sets recheckUntil for the files that could still change without getting a new
// version. It uses the real clock and not [Options.Now], because the modification times of files do.
func (p *planner) markRecentlyModified() {
	isBucket := p.source.isRemote && !strings.HasPrefix(p.source.root+p.cfg.Path, "sftp://")
	if p.cfg.ArchiveTo != "" || isBucket { // Buckets have exact versions.
		return
	}
	recentSince := p.source.listedAt.Add(-coarseTick)
	if p.source.isRemote {
		recentSince = recentSince.Add(-clockSkew)
	}
	// If the run waits a second or more for files to be stable, a file's second is over before the file is
	// read, whatever the server's clock says. Without that wait, only the modification time of the newest
	// file shows how far behind the server's clock may be.
	if p.source.isRemote && p.cfg.quietPeriod() < time.Second {
		var newest time.Time
		for _, f := range p.files.all {
			if f.Modified.After(newest) && f.Modified.Before(p.source.listedAt) {
				newest = f.Modified
			}
		}
		if since := newest.Add(-coarseTick); since.Before(recentSince) {
			recentSince = since
		}
	}
	for _, f := range p.files.all {
		switch {
		case f.previous.isSameVersion(f):
			if p.source.listedAt.Before(f.previous.recheckUntil) {
				f.recheckUntil = f.previous.recheckUntil
			}
		case f.Modified.Nanosecond() == 0 && f.Modified.After(recentSince): // A time in whole seconds suggests a coarse clock.
			f.recheckUntil = time.Now().Add(coarseTick).UTC()
		}
	}
}
