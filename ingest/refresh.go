package ingest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
)

// findArchived gives the tables of a full refresh their archived files, from the
// load's archive and any other that its log names.
func (j *job) findArchived(ctx context.Context) error {
	folders, logged := map[string]bool{}, map[string]Entry{}
	for _, e := range j.log.entries {
		if e.Status == Archived {
			logged[e.Archive], j.outside[e.Archive] = e, true
			folders[e.Archive[:max(0, len(e.Archive)-len("/"+runLayout+"/"+e.File))]] = true
		}
	}
	for _, t := range j.tables { // An earlier archive may lie among the arriving files.
		t.files = slices.DeleteFunc(t.files, func(f *file) bool {
			if len(logged) == 0 {
				return false
			}
			_, archived := logged[archivedName(f.Path, logged)]
			return archived
		})
	}
	if !j.opts.FullRefresh {
		if len(logged) > 0 && slices.ContainsFunc(j.tables, func(t *table) bool { return !t.own && len(t.logged) > 0 }) {
			j.notes.add("", []string{"a table is made anew without the files that were archived earlier; a full refresh reads those too"})
		}
		return nil
	}
	folders[j.ArchiveTo] = true
	delete(folders, "")
	now, err := j.opts.openSource(ctx, j.from, j.spec) // This run may have archived some.
	if err != nil {
		return err
	}
	defer now.Close()
	byTable := map[string][]*file{}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		var entries []connector.Entry
		listed := map[string]bool{}
		for entry, err := range now.Entries(ctx, folder+"/") {
			if err != nil {
				return err
			}
			entries, listed[entry.Path] = append(entries, entry), true
		}
		for _, entry := range entries {
			name := archivedName(entry.Path, logged)
			run, origin, _ := strings.Cut(strings.TrimPrefix(name, folder+"/"), "/")
			if _, known := logged[name]; !known && !j.pattern.Covers(origin) { // The log may have been lost.
				name, origin = uncompressedName(name), uncompressedName(origin)
			}
			if name != entry.Path && listed[name] { // It is there in two forms.
				continue
			}
			listed[name] = true
			loadedAt, err := time.Parse(runLayout, run)
			if e, ok := logged[name]; ok {
				entry.Modified = e.Modified // A copy has its own.
			}
			if f := j.admit(&filescan.Roster{Format: j.Format}, entry, origin); f != nil && err == nil && j.pattern.Covers(origin) {
				f.loadedAt, f.required = loadedAt, true
				byTable[f.Table] = append(byTable[f.Table], f)
			}
		}
	}
	for _, t := range j.tables {
		t.addArchived(byTable[t.name])
		delete(byTable, t.name)
	}
	for _, name := range slices.Sorted(maps.Keys(byTable)) {
		if err := j.openTable(ctx, name, nil); err != nil {
			return err
		}
		t := j.tables[len(j.tables)-1]
		t.err = t.resume(ctx)
		t.addArchived(byTable[name])
	}
	return nil
}

// archivedName returns the path at which the log says that a file was archived. That differs
// from the file's own path if it was compressed or decompressed in the archive.
func archivedName(path string, logged map[string]Entry) string {
	for _, name := range append([]string{path}, recompressedNames(path)...) {
		if _, ok := logged[name]; ok {
			return name
		}
	}
	return path
}

// followRecompressed gives the archived files that have a new extension their deliveries.
func (t *table) followRecompressed(archived []*file) {
	for _, f := range archived {
		for _, name := range recompressedNames(f.Path) {
			if d := t.archived[name]; d != nil && t.archived[f.Path] == nil && d.archivedFrom == f.origin {
				t.archived[f.Path] = d
			}
		}
	}
}

// addArchived puts archived files before the others, in the order in which they
// came. Under Replace only the last to come count.
func (t *table) addArchived(archived []*file) {
	t.followRecompressed(archived)
	pending := map[string]bool{}
	for _, d := range t.deliveries {
		pending[d.Archive] = true
	}
	archived = slices.DeleteFunc(archived, func(f *file) bool { return pending[f.Path] })
	slices.SortStableFunc(archived, func(a, b *file) int { return a.loadedAt.Compare(b.loadedAt) })
	if t.Mode == Replace && len(archived) > 0 {
		last := archived[len(archived)-1].loadedAt
		waiting := slices.ContainsFunc(t.files, func(f *file) bool { return f.Status == "" })
		archived = slices.DeleteFunc(archived, func(f *file) bool { return waiting || f.loadedAt.Before(last) })
	}
	t.files = append(archived, t.files...)
}
