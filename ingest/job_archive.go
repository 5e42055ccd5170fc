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
			logged[e.Archive], j.source.ignored[e.Archive] = e, true
			folders[e.Archive[:max(0, len(e.Archive)-len("/"+runLayout+"/"+e.File))]] = true
		}
	}
	for _, t := range j.tables { // An earlier archive may lie among the arriving files.
		t.files.all = slices.DeleteFunc(t.files.all, func(f *file) bool {
			if len(logged) == 0 {
				return false
			}
			_, archived := logged[archivedName(f.Path, logged)]
			return archived
		})
	}
	if !j.cfg.opts.FullRefresh {
		if len(logged) > 0 && slices.ContainsFunc(j.tables, func(t *tableLoader) bool { return !t.table.hasLoadState && len(t.log.earlierEntries) > 0 }) {
			j.notes.add("", "a table is made anew without the files that were archived earlier; a full refresh reads those too")
		}
		return nil
	}
	folders[j.cfg.ArchiveTo] = true
	delete(folders, "")
	now, err := openSource(ctx, j.from, j.cfg) // This run may have archived some.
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
			if _, known := logged[name]; !known && !j.cfg.pattern.Covers(origin) { // The log may have been lost.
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
			if f := j.cfg.newFile(&filescan.Roster{Format: j.cfg.Format}, entry, origin); f != nil && err == nil && j.cfg.pattern.Covers(origin) {
				f.loadedAt, f.required = loadedAt, true
				byTable[f.Table] = append(byTable[f.Table], f)
			}
		}
	}
	for _, t := range j.tables {
		t.archiver.addArchived(byTable[t.table.name])
		delete(byTable, t.table.name)
	}
	for _, name := range slices.Sorted(maps.Keys(byTable)) {
		if err := j.openTable(ctx, name, nil); err != nil {
			return err
		}
		t := j.tables[len(j.tables)-1]
		t.err = t.resume(ctx)
		t.archiver.addArchived(byTable[name])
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
