package ingest

import (
	"context"
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
)

// inRenamedFolder returns the new path of a [delivery], if other matches have shown that a folder above it
// was renamed, and that folder is gone.
func (m *renameMatcher) inRenamedFolder(d *delivery) (string, bool) {
	for folder := path.Dir(d.File); folder != path.Dir(folder); folder = path.Dir(folder) {
		newFolder, wasRenamed := m.renamedFolders[folder]
		if wasRenamed && !connector.IsURL(d.File) && !m.source.HasFolder(folder) {
			return path.Join(newFolder, d.File[len(folder):]), true
		}
	}
	return "", false
}

// currentPath returns the path of a delivery relative to this run's root, or else as it was logged.
func (m *renameMatcher) currentPath(d *delivery) string {
	if name, ok := m.pathFromRoot(d); ok {
		return name
	}
	return d.File
}

// isVacated reports whether the folder of a delivery has no files any more, or none that can be listed.
func (m *renameMatcher) isVacated(ctx context.Context, d *delivery) bool {
	folder, _ := path.Split(m.currentPath(d))
	if _, known := m.vacated[folder]; !known && folder != "" {
		m.vacated[folder] = true
		for _, err := range m.source.Entries(ctx, folder) {
			m.vacated[folder] = err != nil // One entry is enough to show that the folder is in use.
			break
		}
	}
	return m.vacated[folder]
}

// refuseAmbiguousFolders returns an error for a new folder that may be an old folder that was renamed and
// had all its files rewritten. Loading such a folder would leave the earlier rows beside the new rows.
func (m *renameMatcher) refuseAmbiguousFolders(ctx context.Context) error {
	if !m.cfg.rowsAreTiedToPath() {
		return nil
	}
	lost := map[string]*delivery{} // by file name
	for _, d := range m.lostDeliveries(ctx) {
		lost[path.Base(d.File)] = d
	}
	if len(lost) == 0 {
		return nil
	}
	inUse := map[string]bool{} // the folders from which the load has files
	for name := range m.state.deliveries {
		if !m.cfg.covers(name) {
			continue
		}
		for child := name; child != path.Dir(child) && !inUse[path.Dir(child)]; child = path.Dir(child) {
			inUse[path.Dir(child)] = true
		}
	}
	for _, f := range m.files.all {
		d := lost[path.Base(f.Path)]
		if d != nil && !m.claimed[f] && !inUse[firstDifferingFolder(f.Path, m.currentPath(d))] {
			return invalid("%s has the name of %s, which is loaded, and whose folder is now empty or gone; if that was renamed, "+
				"let the path cover both or make a full refresh, and if its rows are to stay, put any file there for one run", f.Path, m.currentPath(d))
		}
	}
	return nil
}

// firstDifferingFolder returns the topmost folder above a file that does not also hold the path other.
// If there is none, it returns the file's own folder.
func firstDifferingFolder(file, other string) string {
	folder := path.Dir(file)
	for above := path.Dir(folder); above != path.Dir(above) && !strings.HasPrefix(other, above+"/"); above = path.Dir(above) {
		folder = above
	}
	return folder
}
