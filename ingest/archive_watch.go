package ingest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
)

// watchedArchives is how many of a table's archived files each run checks for growth.
const watchedArchives = 1000

// watchedPaths returns the archived files that may still grow: those that were loaded last. An
// object in a bucket is archived as a copy, which no writer holds.
func (t *table) watchedPaths() []string {
	if t.isRemote() {
		return nil
	}
	paths := slices.SortedFunc(maps.Keys(t.archived), func(a, b string) int {
		x, y := t.archived[a], t.archived[b]
		return cmp.Or(cmp.Compare(y.last.loadedAt, x.last.loadedAt), y.Modified.Compare(x.Modified), strings.Compare(a, b))
	})
	return paths[:min(len(paths), watchedArchives)]
}

// watchArchive adds the archived files that have grown to the files of the run. A writer that
// held a file open while it was moved goes on appending to it in the archive.
func (t *table) watchArchive(ctx context.Context) error {
	if t.ArchiveTo == "" || t.fresh() || t.Mode == Replace && len(t.files) > 0 {
		return nil
	}
	grown := map[string]bool{}
	folders := map[string]bool{}
	for _, path := range t.watchedPaths() {
		object, path, err := t.openArchived(ctx, path)
		if errors.Is(err, connector.ErrNotFound) {
			continue
		} else if err != nil {
			t.notes.add(path, []string{"could not be checked for new rows: " + err.Error()})
			continue
		}
		d := t.archived[path]
		if notCompared := d.Status == Moved && d.File == path; notCompared || object.Size() > d.Size {
			grown[path], folders[strings.TrimSuffix(uncompressedName(path), uncompressedName(d.archivedFrom))] = true, true
		}
		object.Close()
	}
	var files []*file
	for _, folder := range slices.Sorted(maps.Keys(folders)) { // Their names are the times of their runs.
		for entry, err := range t.Entries(ctx, folder) {
			if err != nil {
				return err
			} else if grown[entry.Path] {
				files = append(files, t.archivedFile(entry))
			}
		}
	}
	if len(files) > 0 {
		t.files = append(files, t.files...)
		t.separateStamps()
	}
	return context.Cause(ctx)
}

// openArchived opens an archived file, and returns its present path. If the file has been compressed
// or decompressed in the archive, it logs that move. The file's size then says nothing of its growth.
func (t *table) openArchived(ctx context.Context, path string) (connector.Object, string, error) {
	for _, name := range append([]string{path}, recompressedNames(path)...) {
		if name != path && t.archived[name] != nil {
			continue
		}
		object, err := t.openObject(ctx, name, "")
		if errors.Is(err, connector.ErrNotFound) {
			continue
		}
		if err == nil && name != path {
			e := t.movedEntry(t.archived[path], path, name)
			t.logged = append(t.logged, t.log.add(e))
			t.move([]Entry{e})
		}
		if err != nil {
			return nil, path, err
		}
		return object, name, nil
	}
	return nil, path, connector.ErrNotFound
}

func (t *table) archivedFile(entry connector.Entry) *file {
	d := t.archived[entry.Path]
	date, _ := t.pattern.Match(d.archivedFrom)
	return &file{
		File:    File{Path: entry.Path, Table: t.name, Size: entry.Size, Modified: entry.Modified.Truncate(time.Microsecond), Date: date},
		version: entry.Version, origin: d.archivedFrom, loadedAt: t.time, earlier: d,
	}
}

// separateStamps puts a microsecond between the files that arrived at the same path, so that
// each has a stamp of its own.
func (t *table) separateStamps() {
	earlier := map[string]time.Duration{}
	for _, f := range t.files {
		f.loadedAt = t.time.Add(earlier[f.origin])
		earlier[f.origin] += time.Microsecond
	}
}

// refuseArchived returns the error of an archived file that has changed in a way that cannot be loaded.
func (t *table) refuseArchived(f *file, grew bool) error {
	if grew {
		return invalid("%s has grown since it was loaded and archived, so its writer still had it open; to load all of it, make a full refresh", f.Path)
	}
	return invalid("%s was rewritten after it was loaded and archived; to load it as a new file, move it back to %s, "+
		"and otherwise restore it or take it out of the archive", f.Path, f.origin)
}
