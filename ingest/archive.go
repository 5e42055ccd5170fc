package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// An archiver moves the loaded files of one table to the archive, and keeps track of them there.
type archiver struct {
	cfg    *runConfig
	run    *runID
	source *source
	table  *targetTable
	state  *loadState
	log    *tableLog
	files  *fileSet
	notes  *notes
	mover  *fileMover // nil unless this run archives files
}

// moveFiles archives loaded files, and records in each file whether that worked. It first flushes the
// log, whose entries name the path to which each file goes. After a crash, a file at that path
// therefore proves that the move happened.
func (a *archiver) moveFiles(ctx context.Context, files []*file) error {
	if a.mover == nil || len(files) == 0 {
		return nil
	}
	if err := a.log.shared.flush(ctx, logCheckpoint{}); err != nil {
		return err
	}
	for i, err := range a.mover.move(ctx, files) {
		switch f := files[i]; {
		case err == nil:
			f.Archive = f.previous.Archive
			a.markArchived(f.previous)
		case a.failedBecauseChanged(ctx, f, err):
			a.notes.add(f.Path, "has changed since it was loaded, and is left for the next run")
		default:
			f.Err = fmt.Errorf("%s is loaded, but not archived: %w", f.Path, err)
		}
	}
	return context.Cause(ctx)
}

// failedBecauseChanged reports whether a file could not be archived because the version that
// was loaded is gone. The kind of the error alone does not prove that: a conflict may also
// be with the archive's path, or with an earlier item whose outcome is unknown.
func (a *archiver) failedBecauseChanged(ctx context.Context, f *file, cause error) bool {
	mayHaveChanged := errors.Is(cause, connector.ErrConflict) || errors.Is(cause, connector.ErrChanged) || errors.Is(cause, connector.ErrNotFound)
	if !mayHaveChanged {
		return false
	}
	object, err := a.source.openObject(ctx, f.Path, f.version)
	if err == nil {
		object.Close()
	}
	return errors.Is(err, connector.ErrChanged) || errors.Is(err, connector.ErrNotFound)
}

// markArchived logs that the file of a [delivery] is now in the archive, and updates the load state.
func (a *archiver) markArchived(d *delivery) {
	a.log.add(a.log.followUpEntry(d, Archived))
	a.state.markArchived(d, d.File, d.Archive)
}

// resumeMoves finishes the archiving that an earlier run began. It logs the moves that happened,
// and moves the loaded files that are still at their paths.
func (a *archiver) resumeMoves(ctx context.Context) error {
	stillInPlace := map[*delivery]*file{}
	for _, f := range a.files.all {
		if f.previous.isSameVersion(f) {
			stillInPlace[f.previous] = f
		}
	}
	var toMove []*file
	for _, path := range slices.Sorted(maps.Keys(a.state.deliveries)) {
		d := a.state.deliveries[path]
		if d.Archive == "" || d.deleted {
			continue
		}
		if err := a.checkInArchive(ctx, d); err != nil {
			return err
		}
		if f := stillInPlace[d]; f != nil && a.cfg.ArchiveTo != "" {
			f.Class, f.Status, f.Checksum = Unchanged, Skipped, d.Checksum
			toMove = append(toMove, f)
		} else if f == nil && d.inArchive && !a.source.ignored[path] {
			a.markArchived(d)
		}
	}
	if err := a.moveFiles(ctx, toMove); err != nil {
		return err
	}
	for _, f := range a.files.all {
		f.previous = a.state.deliveries[f.Path]
		if !a.cfg.opts.FullRefresh {
			continue
		}
		// A full refresh needs every file, so a file that is still at its path is pending again.
		if f.Err != nil {
			return f.Err
		} else if f.Status == Skipped && f.Archive == "" {
			f.Status = ""
		}
	}
	return nil
}

// checkInArchive sets inArchive if the archive has the content of a delivery.
func (a *archiver) checkInArchive(ctx context.Context, d *delivery) error {
	object, err := a.source.openObject(ctx, d.Archive, "")
	if errors.Is(err, connector.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer object.Close()
	// A file that was moved while its writer had it open may have grown in the archive.
	sum, err := vfs.Checksum(ctx, object, min(d.Size, object.Size()))
	d.inArchive = sum == d.Checksum
	return err
}

// addArchived adds the archived files of a full refresh to the run. They come before the other files,
// in the order in which they were loaded.
func (a *archiver) addArchived(archived []*file) {
	a.state.followRecompressed(archived)
	unfinishedMoves := map[string]bool{} // paths in the archive; these files are still read from where they arrived
	for _, d := range a.state.deliveries {
		unfinishedMoves[d.Archive] = true
	}
	archived = slices.DeleteFunc(archived, func(f *file) bool { return unfinishedMoves[f.Path] })
	slices.SortStableFunc(archived, func(x, y *file) int { return x.loadedAt.Compare(y.loadedAt) })

	// Replace keeps only the latest set of files: the pending files, or else the files that were archived last.
	if a.cfg.Mode == Replace && len(archived) > 0 {
		if slices.ContainsFunc(a.files.all, (*file).isPending) {
			return
		}
		latest := archived[len(archived)-1].loadedAt
		archived = slices.DeleteFunc(archived, func(f *file) bool { return f.loadedAt.Before(latest) })
	}
	a.files.all = append(archived, a.files.all...)
}
