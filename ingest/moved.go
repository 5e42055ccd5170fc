package ingest

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

// A trail finds the deliveries whose files are listed under other paths, because they
// were renamed or are reached another way. Taken for new, they would be loaded twice.
type trail struct {
	*table
	listed  map[string]*file
	strays  []*delivery // that are not at their paths
	found   map[*delivery]*file
	taken   map[*file]bool
	folders map[string]string // the new names of those that were renamed
	vacated map[string]bool   // whether an old folder has no files left, once that is known
}

// follow gives such files their deliveries.
func (t *table) follow(ctx context.Context) error {
	if !t.own || t.Mode == Replace {
		return nil
	}
	r := trail{table: t, listed: map[string]*file{}, found: map[*delivery]*file{}, taken: map[*file]bool{}, folders: map[string]string{}, vacated: map[string]bool{}}
	for _, f := range t.files {
		r.listed[f.Path] = f
	}
	for name, d := range t.deliveries {
		if f := r.listed[name]; t.outside[name] || f != nil && f.Size == d.Size && f.Modified.Equal(d.Modified) {
			r.taken[f] = true
		} else if !t.covers(name) || !t.keysByName() {
			r.strays = append(r.strays, d)
		}
	}
	slices.SortFunc(r.strays, func(a, b *delivery) int { return strings.Compare(a.File, b.File) })
	r.byPath(func(d *delivery) (string, bool) { return strings.CutPrefix(d.Root+d.File, t.root) })
	r.byContent(ctx)
	if err := r.byBeginning(ctx); err != nil {
		return err
	}
	if err := r.byStoredRows(ctx); err != nil {
		return err
	}
	r.byPath(r.inRenamedFolder)
	if !t.opts.FullRefresh {
		if err := r.refuseNamesakes(ctx); err != nil {
			return err
		}
		r.refuseCopies(ctx)
	}
	r.logMoves()
	return context.Cause(ctx)
}

func (r *trail) byPath(now func(*delivery) (string, bool)) {
	for _, d := range r.strays {
		if name, ok := now(d); ok && r.found[d] == nil && !r.covers(d.File) && r.covers(name) && r.deliveries[name] == nil {
			if f := r.listed[name]; f == nil { // It is deleted, or outside the window.
				r.found[d] = &file{File: File{Path: name}}
			} else if !r.taken[f] {
				r.found[d], r.taken[f] = f, true
			}
		}
	}
}

// take notes that a file is that of a delivery, and which folders were renamed then.
func (r *trail) take(d *delivery, f *file) {
	r.found[d], r.taken[f] = f, true
	was, now := d.File, f.Path
	for path.Base(was) == path.Base(now) && path.Dir(was) != "." {
		was, now = path.Dir(was), path.Dir(now)
		r.folders[was] = now
	}
}

// keysByName tells whether the path of a file is part of the data.
func (s *spec) keysByName() bool { return s.Mode == Mirror || slices.Contains(s.Key, FileColumn) }

// movedEntry returns the entry which says that the file of a delivery has a new path.
func (t *table) movedEntry(d *delivery, from, to string) Entry {
	e := d.Entry
	e.Run, e.Time, e.Class, e.Status, e.Rows, e.Rejected, e.Archive = t.id, t.time, Unchanged, Moved, 0, 0, ""
	e.Root, e.File, e.MovedFrom, e.Detail = t.root, to, from, ""
	return e
}

func (r *trail) logMoves() {
	var moves []Entry
	for _, d := range r.strays {
		if f := r.found[d]; f != nil {
			e := r.movedEntry(d, d.File, f.Path)
			r.logged, moves = append(r.logged, r.log.add(e)), append(moves, e)
		}
	}
	if len(moves) == 0 {
		return
	}
	r.move(moves)
	for _, f := range r.files {
		f.earlier = r.deliveries[f.Path]
	}
	r.notes.add("", []string{fmt.Sprintf("%d files were loaded under other paths, such as %s, which is now %s", len(moves), moves[0].MovedFrom, moves[0].File)})
}
