package ingest

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/berthdata/berth/internal/vfs"
)

// byContent knows a file by what a rename keeps: its content and its modification time.
func (m *renameMatcher) matchByContent(ctx context.Context) {
	m.forEachIdentical(ctx, func(_ string, size, modified int64) string { return fmt.Sprint(size, modified) }, func(d *delivery, f *file) bool {
		if date, _ := m.cfg.pattern.Match(d.File); m.cfg.covers(d.File) && !date.Equal(f.Date) || m.cfg.Mode == Mirror && f.previous != nil {
			return false
		}
		if isRotatedOrCompressed(f.Path, d.File) && m.isStillInPlace(ctx, d) { // It is a copy that kept the modification time.
			return false
		}
		m.recordMatch(d, f)
		d.Version = f.version
		return true
	})
}

// refuseCopies fails the files of which only the user can tell whether they are new.
func (m *renameMatcher) refuseCopies(ctx context.Context) {
	m.forEachIdentical(ctx, func(name string, size, _ int64) string { return fmt.Sprint(size, "/", path.Base(name)) }, func(d *delivery, f *file) bool {
		if f.previous != nil || m.cfg.covers(d.File) || d.rows() == 0 || d.deleted && m.cfg.Mode == Mirror {
			return false
		}
		f.fail(invalid("%s has the name and content of %s, which is loaded and which the path no longer covers; "+
			"if it is a copy, remove it or make a full refresh, and if it is a new delivery, let the path cover both", f.Path, d.File))
		return true
	})
}

// match offers each file the strays with its key and its content, until one is taken.
func (m *renameMatcher) forEachIdentical(ctx context.Context, key func(path string, size, modified int64) string, take func(*delivery, *file) bool) {
	like := map[string]map[string][]*delivery{} // by key and checksum
	for _, d := range m.displaced {
		if k := key(d.File, d.Size, d.Modified.UnixMicro()); m.matches[d] == nil {
			if like[k] == nil {
				like[k] = map[string][]*delivery{}
			}
			like[k][d.Checksum] = append(like[k][d.Checksum], d)
		}
	}
	for _, f := range m.files.all {
		if len(like) == 0 || m.claimed[f] || !f.isPending() {
			continue
		}
		if sums := like[key(f.Path, f.Size, f.Modified.UnixMicro())]; sums != nil {
			if err := m.ensureChecksum(ctx, f); err != nil {
				f.fail(err)
			} else if i := slices.IndexFunc(sums[f.Checksum], func(d *delivery) bool { return take(d, f) }); i >= 0 && m.claimed[f] {
				sums[f.Checksum] = slices.Delete(sums[f.Checksum], i, i+1)
			}
		}
	}
}

func (m *renameMatcher) ensureChecksum(ctx context.Context, f *file) error {
	if f.Checksum != "" {
		return nil
	}
	object, err := m.source.openObject(ctx, f.Path, f.version)
	if err != nil {
		return err
	}
	defer object.Close()
	f.Checksum, err = vfs.Checksum(ctx, object, f.Size)
	return err
}
