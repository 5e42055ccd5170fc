package ingest

import "path"

// minDistinctiveSize is the size from which shared content is taken as proof of a rename. Two unrelated
// files may well begin with the same few bytes, but hardly with the same kilobyte of rows.
const minDistinctiveSize = 1 << 10

// isDistinctive reports whether a [delivery] is too long for a file to begin with it by chance.
func (d *delivery) isDistinctive() bool { return d.content.Size >= minDistinctiveSize && d.rows() > 1 }

// isOtherFile reports whether a file cannot be the file of a delivery, whatever its content. That is so if the
// two have different dates in their paths, or if Mirror already has rows under the file's path.
func (m *renameMatcher) isOtherFile(d *delivery, f *file) bool {
	date, _ := m.cfg.pattern.Match(d.File)
	hasOtherDate := m.cfg.covers(d.File) && !date.Equal(f.Date)
	mirrorHasRows := m.cfg.Mode == Mirror && f.previous != nil
	return hasOtherDate || mirrorHasRows
}

// matchIfSameFile takes a file that begins with the content of a lost delivery. It matches the two unless
// the shared content may be a coincidence. It returns an error if it cannot tell, and a wrong guess would
// lose rows or load them twice.
func (m *renameMatcher) matchIfSameFile(d *delivery, f *file) error {
	covered := m.cfg.covers(d.File)
	sameName := path.Base(d.File) == path.Base(f.Path)
	if m.isOtherFile(d, f) {
		return nil
	}
	if !covered && !sameName { // A file from outside the load's path is followed only if it has kept its name.
		return nil
	}
	grew := f.fingerprint.body.Size > d.content.Size
	overwritten := m.listed[d.File] != nil // The delivery's path now has other content.
	compression := m.cfg.framingOf(f.Path).compression
	compressedAgain := compression != "" && f.Checksum != d.Checksum
	recompressed := compression != m.cfg.framingOf(d.File).compression || compressedAgain
	pathWasFree := f.previous == nil || m.matches[f.previous] != nil || f.previous.rows() == 0

	movedWithFolder := sameName && (!covered || m.renamedFolders[path.Dir(d.File)] == path.Dir(f.Path))
	displacedByNewLog := overwritten && (grew || pathWasFree)
	looksRotated := isRotated(d.File, f.Path) && (recompressed || displacedByNewLog)
	date, _ := m.cfg.pattern.Match(d.File)
	isInWindow := m.source.window.contains(date, d.Modified)
	switch {
	case d.isCopy(): // A copy has no rows that a longer file could continue.
		if !grew && f.Path != d.File && liveName(f.Path) == liveName(d.File) {
			m.recordMatch(d, f)
		}
	case d.hasCopy(f.previous), covered && isRotatedOrCompressed(f.Path, d.File):
		m.recordMatch(d, f)
	case !grew && !recompressed && !overwritten: // The same content was delivered again, after the first file was deleted.
	case d.isDistinctive(), movedWithFolder, looksRotated:
		m.recordMatch(d, f)
	case len(m.cfg.Key) == 0 && !m.cfg.opts.FullRefresh && (overwritten || isInWindow):
		// A key would remove the duplicate rows, and a full refresh loads every file once. Without either, the guess matters.
		return invalid("%s begins with all that was loaded from %s, which is too short to tell whether it was renamed; "+
			"if it was, give it that name again for one run, and if it is a new delivery, take it away for one run", f.Path, d.File)
	}
	return nil
}
