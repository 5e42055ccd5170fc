package ingest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
)

// addGrownFiles adds the archived files that have grown to the files of the run. A writer that
// held a file open while it was moved goes on appending to it in the archive.
func (a *archiver) addGrownFiles(ctx context.Context) error {
	newFilesReplaceArchived := a.cfg.Mode == Replace && len(a.files.all) > 0
	if a.cfg.ArchiveTo == "" || a.table.startsOver() || newFilesReplaceArchived {
		return nil
	}
	grown := map[string]bool{}
	folders := map[string]bool{} // the folders of the runs that archived the grown files
	for _, path := range a.state.watchedPaths() {
		object, path, err := a.openArchived(ctx, path)
		if errors.Is(err, connector.ErrNotFound) {
			continue
		} else if err != nil {
			a.notes.add(path, "could not be checked for new rows: "+err.Error())
			continue
		}
		d := a.state.archived[path]
		wasRecompressed := d.Status == Moved && d.File == path // Its size cannot tell whether it has grown.
		if wasRecompressed || object.Size() > d.Size {
			grown[path] = true
			// A path in the archive is the run's folder followed by the path at which the file arrived.
			folder := strings.TrimSuffix(uncompressedName(path), uncompressedName(d.archivedFrom))
			folders[folder] = true
		}
		object.Close()
	}
	var files []*file
	for _, folder := range slices.Sorted(maps.Keys(folders)) { // The folders are named by the times of their runs, so this is oldest first.
		for entry, err := range a.source.Entries(ctx, folder) {
			if err != nil {
				return err
			} else if grown[entry.Path] {
				files = append(files, a.archivedFile(entry))
			}
		}
	}
	if len(files) > 0 {
		a.files.all = append(files, a.files.all...)
		a.files.separateStamps(a.run.time)
	}
	return context.Cause(ctx)
}

// openArchived opens an archived file, and returns its present path. If the file has been compressed
// or decompressed in the archive, it logs that move. The file's size then says nothing of its growth.
func (a *archiver) openArchived(ctx context.Context, path string) (connector.Object, string, error) {
	for _, name := range append([]string{path}, recompressedNames(path)...) {
		if name != path && a.state.archived[name] != nil {
			continue
		}
		object, err := a.source.openObject(ctx, name, "")
		if errors.Is(err, connector.ErrNotFound) {
			continue
		}
		if err == nil && name != path {
			e := a.log.movedEntry(a.state.archived[path], path, name)
			a.log.add(e)
			a.state.applyMoves([]Entry{e})
		}
		if err != nil {
			return nil, path, err
		}
		return object, name, nil
	}
	return nil, path, connector.ErrNotFound
}

// archivedFile returns the file of the run for an archived file that is read again.
func (a *archiver) archivedFile(entry connector.Entry) *file {
	d := a.state.archived[entry.Path]
	date, _ := a.cfg.pattern.Match(d.archivedFrom)
	return &file{
		File:    File{Path: entry.Path, Table: a.table.name, Size: entry.Size, Modified: entry.Modified.Truncate(time.Microsecond), Date: date},
		version: entry.Version, arrivalPath: d.archivedFrom, loadedAt: a.run.time, previous: d,
	}
}
