package ingest

import (
	"context"
	"path"
	"strings"

	"github.com/berthdata/berth/connector"
)

func (m *renameMatcher) inRenamedFolder(d *delivery) (string, bool) {
	for folder := path.Dir(d.File); folder != path.Dir(folder); folder = path.Dir(folder) {
		if now, ok := m.renamedFolders[folder]; ok && !connector.IsURL(d.File) && !m.source.HasFolder(folder) {
			return path.Join(now, d.File[len(folder):]), true
		}
	}
	return "", false
}

// placeOf returns the path of a delivery as it is spelled from this run's root.
func (m *renameMatcher) currentPath(d *delivery) string {
	if name, ok := strings.CutPrefix(d.Root+d.File, m.source.root); ok {
		return name
	}
	return d.File
}

// isVacated tells whether the folder of a delivery has no files any more, or none that can be listed.
func (m *renameMatcher) isVacated(ctx context.Context, d *delivery) bool {
	folder, _ := path.Split(m.currentPath(d))
	if _, known := m.vacated[folder]; !known && folder != "" {
		m.vacated[folder] = true
		for _, err := range m.source.Entries(ctx, folder) {
			m.vacated[folder] = err != nil
			break
		}
	}
	return m.vacated[folder]
}

// refuseNamesakes stops at a new folder that may be an old one, renamed and with all
// its files rewritten. Their earlier rows would stay beside the new.
func (m *renameMatcher) refuseAmbiguousFolders(ctx context.Context) error {
	if !m.cfg.pathIsData() {
		return nil
	}
	lost := map[string]*delivery{}
	for _, d := range m.lostDeliveries(ctx) {
		lost[path.Base(d.File)] = d
	}
	if len(lost) == 0 {
		return nil
	}
	inUse := map[string]bool{} // the folders from which the load has files
	for name := range m.state.deliveries {
		for folder := name; m.cfg.covers(name) && folder != path.Dir(folder) && !inUse[path.Dir(folder)]; folder = path.Dir(folder) {
			inUse[path.Dir(folder)] = true
		}
	}
	for _, f := range m.files.all {
		if d := lost[path.Base(f.Path)]; d != nil && !m.claimed[f] && !inUse[firstDifferingFolder(f.Path, m.currentPath(d))] {
			return invalid("%s has the name of %s, which is loaded, and whose folder is now empty or gone; if that was renamed, "+
				"let the path cover both or make a full refresh, and if its rows are to stay, put any file there for one run", f.Path, m.currentPath(d))
		}
	}
	return nil
}

// fork returns the first folder of a file that another is not in, or else its last.
func firstDifferingFolder(file, other string) string {
	folder := path.Dir(file)
	for above := path.Dir(folder); above != path.Dir(above) && !strings.HasPrefix(other, above+"/"); above = path.Dir(above) {
		folder = above
	}
	return folder
}
