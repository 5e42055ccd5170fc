package ingest

import (
	"path"
	"regexp"
)

// telling is the size from which one file does not begin with another by chance,
// unless that is little more than a header.
const minDistinctiveSize = 1 << 10

// isTelling reports whether a delivery is too long for a file to begin with it by chance.
func (d *delivery) isDistinctive() bool { return d.content.Size >= minDistinctiveSize && d.rows() > 1 }

// adopt gives a file the delivery with which it begins, unless it is another.
func (m *renameMatcher) matchIfSameFile(d *delivery, f *file) error {
	date, _ := m.cfg.pattern.Match(d.File)
	covered, overwritten := m.cfg.covers(d.File), m.listed[d.File] != nil
	grew, namesake := f.fingerprint.body.Size > d.content.Size, path.Base(d.File) == path.Base(f.Path)
	compression := m.cfg.framingOf(f.Path).compression
	recompressed := compression != m.cfg.framingOf(d.File).compression || compression != "" && f.Checksum != d.Checksum
	vacant := f.previous == nil || m.matches[f.previous] != nil || f.previous.rows() == 0
	switch {
	case covered && !date.Equal(f.Date), !covered && !namesake, m.cfg.Mode == Mirror && f.previous != nil: // It is another file.
	case d.isCopy(): // It has no rows that a longer file could continue.
		if !grew && f.Path != d.File && liveName(f.Path) == liveName(d.File) {
			m.recordMatch(d, f)
		}
	case d.hasCopy(f.previous), covered && isRotatedOrCompressed(f.Path, d.File):
		m.recordMatch(d, f)
	case !grew && !recompressed && !overwritten: // The same again, after the first was deleted.
	case d.isDistinctive(),
		namesake && (!covered || m.renamedFolders[path.Dir(d.File)] == path.Dir(f.Path)),
		isRotated(d.File, f.Path) && (recompressed || overwritten && (grew || vacant)):
		m.recordMatch(d, f)
	case len(m.cfg.Key) == 0 && !m.cfg.opts.FullRefresh && (overwritten || m.source.window.contains(date, d.Modified)):
		return invalid("%s begins with all that was loaded from %s, which is too short to tell whether it was renamed; "+
			"if it was, give it that name again for one run, and if it is a new delivery, take it away for one run", f.Path, d.File)
	}
	return nil
}

var generationSuffix, dateSuffix = regexp.MustCompile(`\.(\d+|gz|zst)\b`), regexp.MustCompile(`[-_]\d+`)

// isRotated tells whether a file is named as a log is once it has rotated: app.csv
// becomes app.1.csv, app.csv.2.gz or app-2026-03-25.csv.
func isRotated(previous, now string) bool {
	if previous, now = path.Base(previous), path.Base(now); previous == now {
		return false
	} else if liveName(now) == previous {
		return true
	}
	previous, now = generationSuffix.ReplaceAllString(previous, ""), generationSuffix.ReplaceAllString(now, "")
	return now == previous || dateSuffix.ReplaceAllString(now, "") == previous
}
