package ingest

import (
	"context"
	"path"
	"slices"
	"strings"
)

// A renameMatcher finds the files that were loaded under other paths, because they have been renamed or
// the load now reaches them another way. If such a file were taken for new, it would be loaded twice.
//
// It matches each file with its [delivery], which is the content that was loaded from the old path. A
// delivery is displaced if its file is not unchanged at that path. A file is claimed once it has been
// matched with a delivery.
type renameMatcher struct {
	cfg      *runConfig
	source   *source
	state    *loadState
	log      *tableLog
	files    *fileSet
	notes    *notes
	comparer *rowComparer

	listed         map[string]*file    // by path
	displaced      []*delivery         // the deliveries whose files are not unchanged at their paths, sorted by path
	matches        map[*delivery]*file // where each displaced delivery has been found
	claimed        map[*file]bool      // the files that already have their delivery
	renamedFolders map[string]string   // from the old path to the new
	vacated        map[string]bool     // the cached results of isVacated, by folder
}

// run matches displaced deliveries with files, from the surest evidence to the weakest. It logs
// each match as a move, and records the delivery in [file.previous].
func (m *renameMatcher) run(ctx context.Context) error {
	m.matches, m.claimed = map[*delivery]*file{}, map[*file]bool{}
	m.renamedFolders, m.vacated = map[string]string{}, map[string]bool{}
	m.findDisplaced()

	m.matchByPath(m.pathFromRoot)
	m.matchByContent(ctx)
	if err := m.matchByPrefix(ctx); err != nil {
		return err
	}
	if err := m.matchByStoredRows(ctx); err != nil {
		return err
	}
	m.matchByPath(m.inRenamedFolder)
	if !m.cfg.opts.FullRefresh {
		if err := m.refuseAmbiguousFolders(ctx); err != nil {
			return err
		}
		m.refuseCopies(ctx)
	}
	m.logMoves()
	return context.Cause(ctx)
}

// findDisplaced fills listed and displaced, and claims the files that are where their deliveries were.
func (m *renameMatcher) findDisplaced() {
	m.listed = map[string]*file{}
	for _, f := range m.files.all {
		m.listed[f.Path] = f
	}
	for name, d := range m.state.deliveries {
		f := m.listed[name]
		isInPlace := f != nil && f.Size == d.Size && f.Modified.Equal(d.Modified)
		if isInPlace || m.source.ignored[name] {
			m.claimed[f] = true
		} else if !m.cfg.covers(name) || !m.cfg.rowsAreTiedToPath() {
			m.displaced = append(m.displaced, d)
		}
	}
	slices.SortFunc(m.displaced, func(a, b *delivery) int { return strings.Compare(a.File, b.File) })
}

// pathFromRoot returns the path of a delivery relative to this run's root, if it is under that root.
func (m *renameMatcher) pathFromRoot(d *delivery) (string, bool) {
	return strings.CutPrefix(d.Root+d.File, m.source.root)
}

// matchByPath handles the deliveries whose old paths the load no longer covers. It asks newPath for the
// present path of each, and matches the delivery with the file at that path.
func (m *renameMatcher) matchByPath(newPath func(*delivery) (string, bool)) {
	for _, d := range m.displaced {
		if m.matches[d] != nil || m.cfg.covers(d.File) {
			continue
		}
		name, ok := newPath(d)
		if !ok || !m.cfg.covers(name) || m.state.deliveries[name] != nil {
			continue
		}
		if f := m.listed[name]; f == nil { // The file is deleted, or outside the range of dates that the run looks at.
			m.matches[d] = &file{File: File{Path: name}}
		} else if !m.claimed[f] {
			m.matches[d], m.claimed[f] = f, true
		}
	}
}

// recordMatch records that a delivery was loaded from the file f. If the file kept its name, the match also shows
// which folders were renamed.
func (m *renameMatcher) recordMatch(d *delivery, f *file) {
	m.matches[d], m.claimed[f] = f, true
	previous, now := d.File, f.Path
	for path.Base(previous) == path.Base(now) && path.Dir(previous) != "." {
		previous, now = path.Dir(previous), path.Dir(now)
		m.renamedFolders[previous] = now
	}
}

// logMoves logs each match as a move, and applies it to the load state.
func (m *renameMatcher) logMoves() {
	var moves []Entry
	for _, d := range m.displaced {
		if f := m.matches[d]; f != nil {
			e := m.log.movedEntry(d, d.File, f.Path)
			m.log.add(e)
			moves = append(moves, e)
		}
	}
	if len(moves) == 0 {
		return
	}
	m.state.applyMoves(moves)
	for _, f := range m.files.all {
		f.previous = m.state.deliveries[f.Path]
	}
	m.notes.addf("%d files were loaded under other paths, such as %s, which is now %s", len(moves), moves[0].MovedFrom, moves[0].File)
}

// lostDeliveries returns the displaced deliveries that are still worth searching for.
func (m *renameMatcher) lostDeliveries(ctx context.Context) (lost []*delivery) {
	for _, d := range m.displaced {
		hasNoRows := d.rows() == 0 && !d.isCopy()
		if m.matches[d] != nil || d.deleted || hasNoRows {
			continue
		}
		// If the load no longer covers the path and its folder still has files, the file is probably still there.
		if m.cfg.covers(d.File) || m.isVacated(ctx, d) {
			lost = append(lost, d)
		}
	}
	return lost
}
