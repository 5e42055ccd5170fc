package ingest

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/berthdata/berth/internal/vfs"
)

// matchByContent recognizes a file by what a rename keeps: its content and its modification time.
func (m *renameMatcher) matchByContent(ctx context.Context) {
	sizeAndTime := func(_ string, size, modified int64) string { return fmt.Sprint(size, modified) }
	m.forEachIdentical(ctx, sizeAndTime, func(d *delivery, f *file) bool {
		if m.isOtherFile(d, f) {
			return false
		}
		if isRotatedOrCompressed(f.Path, d.File) && m.isStillInPlace(ctx, d) { // The file is a copy that kept the modification time.
			return false
		}
		m.recordMatch(d, f)
		d.Version = f.version
		return true
	})
}

// refuseCopies fails each file that has the name and content of a [delivery] that the load no longer covers.
// Only the user can tell whether such a file is new.
func (m *renameMatcher) refuseCopies(ctx context.Context) {
	sizeAndName := func(name string, size, _ int64) string { return fmt.Sprint(size, "/", path.Base(name)) }
	m.forEachIdentical(ctx, sizeAndName, func(d *delivery, f *file) bool {
		rowsAreMarkedDeleted := d.deleted && m.cfg.Mode == Mirror
		if f.previous != nil || m.cfg.covers(d.File) || d.rows() == 0 || rowsAreMarkedDeleted {
			return false
		}
		f.fail(invalid("%s has the name and content of %s, which is loaded and which the path no longer covers; "+
			"if it is a copy, remove it or make a full refresh, and if it is a new delivery, let the path cover both", f.Path, d.File))
		return true
	})
}

// forEachIdentical pairs unclaimed files with the unmatched deliveries that have the same key and the same
// checksum. For each file it calls visit with one such delivery after another, until visit returns true.
// The key comes from the listing, so only the files with a matching key have to be read.
func (m *renameMatcher) forEachIdentical(ctx context.Context, key func(path string, size, modified int64) string, visit func(*delivery, *file) bool) {
	byKey := map[string]map[string][]*delivery{} // by key, and then by checksum
	for _, d := range m.displaced {
		if m.matches[d] != nil {
			continue
		}
		k := key(d.File, d.Size, d.Modified.UnixMicro())
		if byKey[k] == nil {
			byKey[k] = map[string][]*delivery{}
		}
		byKey[k][d.Checksum] = append(byKey[k][d.Checksum], d)
	}
	if len(byKey) == 0 {
		return
	}
	for _, f := range m.files.all {
		if m.claimed[f] || !f.isPending() {
			continue
		}
		byChecksum := byKey[key(f.Path, f.Size, f.Modified.UnixMicro())]
		if byChecksum == nil {
			continue
		}
		if err := m.ensureChecksum(ctx, f); err != nil {
			f.fail(err)
			continue
		}
		candidates := byChecksum[f.Checksum]
		i := slices.IndexFunc(candidates, func(d *delivery) bool { return visit(d, f) })
		if i >= 0 && m.claimed[f] { // The delivery has found its file.
			byChecksum[f.Checksum] = slices.Delete(candidates, i, i+1)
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
