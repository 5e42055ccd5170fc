package ingest

import (
	"path"
	"regexp"
)

// telling is the size from which one file does not begin with another by chance,
// unless that is little more than a header.
const telling = 1 << 10

// isTelling reports whether a delivery is too long for a file to begin with it by chance.
func (d *delivery) isTelling() bool { return d.content.Size >= telling && d.rows() > 1 }

// adopt gives a file the delivery with which it begins, unless it is another.
func (r *trail) adopt(d *delivery, f *file) error {
	date, _ := r.pattern.Match(d.File)
	covered, overwritten := r.covers(d.File), r.listed[d.File] != nil
	grew, namesake := f.fingerprint.body.Size > d.content.Size, path.Base(d.File) == path.Base(f.Path)
	compression := r.framingOf(f.Path).compression
	recompressed := compression != r.framingOf(d.File).compression || compression != "" && f.Checksum != d.Checksum
	vacant := f.earlier == nil || r.found[f.earlier] != nil || f.earlier.rows() == 0
	switch {
	case covered && !date.Equal(f.Date), !covered && !namesake, r.Mode == Mirror && f.earlier != nil: // It is another file.
	case d.isCopy(): // It has no rows that a longer file could continue.
		if !grew && f.Path != d.File && liveName(f.Path) == liveName(d.File) {
			r.take(d, f)
		}
	case d.hasCopy(f.earlier), covered && isFormOf(f.Path, d.File):
		r.take(d, f)
	case !grew && !recompressed && !overwritten: // The same again, after the first was deleted.
	case d.isTelling(),
		namesake && (!covered || r.folders[path.Dir(d.File)] == path.Dir(f.Path)),
		isRotated(d.File, f.Path) && (recompressed || overwritten && (grew || vacant)):
		r.take(d, f)
	case len(r.Key) == 0 && !r.opts.FullRefresh && (overwritten || r.holds(date, d.Modified)):
		return invalid("%s begins with all that was loaded from %s, which is too short to tell whether it was renamed; "+
			"if it was, give it that name again for one run, and if it is a new delivery, take it away for one run", f.Path, d.File)
	}
	return nil
}

var generation, dateSuffix = regexp.MustCompile(`\.(\d+|gz|zst)\b`), regexp.MustCompile(`[-_]\d+`)

// isRotated tells whether a file is named as a log is once it has rotated: app.csv
// becomes app.1.csv, app.csv.2.gz or app-2026-03-25.csv.
func isRotated(was, now string) bool {
	if was, now = path.Base(was), path.Base(now); was == now {
		return false
	} else if liveName(now) == was {
		return true
	}
	was, now = generation.ReplaceAllString(was, ""), generation.ReplaceAllString(now, "")
	return now == was || dateSuffix.ReplaceAllString(now, "") == was
}
