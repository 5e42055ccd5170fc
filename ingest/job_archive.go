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

// findArchived takes the files that the log knows as archived out of the listed files. In a full refresh
// it then adds all the archived files to their tables, since a full refresh has to read them again.
func (j *job) findArchived(ctx context.Context) error {
	logged := map[string]Entry{} // the Archived entries, by the path in the archive
	for _, e := range j.log.entries {
		if e.Status == Archived {
			logged[e.Archive] = e
			j.source.ignored[e.Archive] = true
		}
	}
	if len(logged) > 0 {
		isArchived := func(f *file) bool {
			_, found := logged[archivedName(f.Path, logged)]
			return found
		}
		for _, t := range j.tables { // An earlier archive may lie among the arriving files.
			t.files.all = slices.DeleteFunc(t.files.all, isArchived)
		}
	}
	if j.cfg.opts.FullRefresh {
		return j.addArchivedFiles(ctx, logged)
	}
	isRecreated := func(t *tableLoader) bool { return !t.table.hasLoadState && len(t.log.earlierEntries) > 0 }
	if len(logged) > 0 && slices.ContainsFunc(j.tables, isRecreated) {
		j.notes.add("", "a table is created again without the files that were archived earlier; a full refresh reads those too")
	}
	return nil
}

// addArchivedFiles gives each table its files from the load's archive, and from any other archive that the log names.
func (j *job) addArchivedFiles(ctx context.Context, logged map[string]Entry) error {
	folders := map[string]bool{j.cfg.ArchiveTo: true}
	for _, e := range logged { // The path in the archive is FOLDER/RUN/FILE.
		folderLength := len(e.Archive) - len("/"+runLayout+"/"+e.File)
		folders[e.Archive[:max(0, folderLength)]] = true
	}
	delete(folders, "")

	// This run may have archived some files, which only a new listing shows.
	current, err := openSource(ctx, j.from, j.cfg)
	if err != nil {
		return err
	}
	defer current.Close()
	byTable := map[string][]*file{}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		files, err := current.listArchive(ctx, folder, logged)
		if err != nil {
			return err
		}
		for _, f := range files {
			byTable[f.Table] = append(byTable[f.Table], f)
		}
	}

	for _, t := range j.tables {
		t.archiver.addArchived(byTable[t.table.name])
		delete(byTable, t.table.name)
	}
	for _, name := range slices.Sorted(maps.Keys(byTable)) { // These tables have only archived files.
		if err := j.openTable(ctx, name, nil); err != nil {
			return err
		}
		t := j.tables[len(j.tables)-1]
		t.err = t.resume(ctx)
		t.archiver.addArchived(byTable[name])
	}
	return nil
}

// listArchive returns the load's files in one archive folder. A path there has the form FOLDER/RUN/PATH,
// from which each file gets its load time and the path at which it arrived.
func (s *source) listArchive(ctx context.Context, folder string, logged map[string]Entry) (files []*file, _ error) {
	var entries []connector.Entry
	listed := map[string]bool{}
	for entry, err := range s.Entries(ctx, folder+"/") {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
		listed[entry.Path] = true
	}
	for _, entry := range entries {
		name := archivedName(entry.Path, logged)
		run, arrivalPath, _ := strings.Cut(strings.TrimPrefix(name, folder+"/"), "/")
		// If the log was lost, it cannot tell that the file was compressed in the archive.
		if _, known := logged[name]; !known && !s.cfg.pattern.Covers(arrivalPath) {
			name, arrivalPath = uncompressedName(name), uncompressedName(arrivalPath)
		}
		if name != entry.Path && listed[name] { // The file is there both compressed and uncompressed, and the other form is read.
			continue
		}
		listed[name] = true
		if e, ok := logged[name]; ok {
			entry.Modified = e.Modified // A copy in the archive has another modification time than its original.
		}
		loadedAt, err := time.Parse(runLayout, run)
		if err != nil || !s.cfg.pattern.Covers(arrivalPath) {
			continue
		}
		if f := s.cfg.newFile(&filescan.FileFilter{Format: s.cfg.Format}, entry, arrivalPath); f != nil {
			f.loadedAt, f.required = loadedAt, true
			files = append(files, f)
		}
	}
	return files, nil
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
