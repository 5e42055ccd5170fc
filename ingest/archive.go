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

// archive moves the files that are logged as loaded, each to the place that its
// entry names. So after a crash, a file at that place proves the move.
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

// failedBecauseChanged tells whether a file could not be archived because the version that
// was loaded is gone. The kind of the error alone does not prove that: a conflict may also
// be with the archive's path, or with an earlier item whose outcome is unknown.
func (a *archiver) failedBecauseChanged(ctx context.Context, f *file, cause error) bool {
	if !errors.Is(cause, connector.ErrConflict) && !errors.Is(cause, connector.ErrChanged) && !errors.Is(cause, connector.ErrNotFound) {
		return false
	}
	object, err := a.source.openObject(ctx, f.Path, f.version)
	if err == nil {
		object.Close()
	}
	return errors.Is(err, connector.ErrChanged) || errors.Is(err, connector.ErrNotFound)
}

func (a *archiver) markArchived(d *delivery) {
	e := d.Entry
	e.Run, e.Time, e.Status, e.Rows, e.Rejected, e.MovedFrom = a.run.id, a.run.time, Archived, 0, 0, ""
	e.Detail = "" // That was about the load.
	a.state.archived[e.Archive], d.archivedFrom = d, e.File
	a.log.add(e)
	delete(a.state.deliveries, d.File)
}

// resumeArchiving ends the deliveries that an earlier run moved or meant to.
func (a *archiver) resumeMoves(ctx context.Context) error {
	still := map[*delivery]*file{}
	for _, f := range a.files.all {
		if f.previous.isSameVersion(f) {
			still[f.previous] = f
		}
	}
	var left []*file
	for _, path := range slices.Sorted(maps.Keys(a.state.deliveries)) {
		d := a.state.deliveries[path]
		if d.Archive == "" || d.deleted {
			continue
		}
		if err := a.checkInArchive(ctx, d); err != nil {
			return err
		}
		if f := still[d]; f != nil && a.cfg.ArchiveTo != "" {
			f.Class, f.Status, f.Checksum = Unchanged, Skipped, d.Checksum
			left = append(left, f)
		} else if f == nil && d.inArchive && !a.source.ignored[path] {
			a.markArchived(d)
		}
	}
	if err := a.moveFiles(ctx, left); err != nil {
		return err
	}
	for _, f := range a.files.all {
		if f.previous = a.state.deliveries[f.Path]; f.Err != nil && a.cfg.opts.FullRefresh {
			return f.Err
		} else if f.Status == Skipped && f.Archive == "" && a.cfg.opts.FullRefresh {
			f.Status = ""
		}
	}
	return nil
}

// findCopy finds out whether a delivery is in the archive.
func (a *archiver) checkInArchive(ctx context.Context, d *delivery) error {
	object, err := a.source.openObject(ctx, d.Archive, "")
	if errors.Is(err, connector.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer object.Close()
	// One that was moved while it was open may have grown there.
	sum, err := vfs.Checksum(ctx, object, min(d.Size, object.Size()))
	d.inArchive = sum == d.Checksum
	return err
}

// addArchived puts archived files before the others, in the order in which they
// came. Under Replace only the last to come count.
func (a *archiver) addArchived(archived []*file) {
	a.state.followRecompressed(archived)
	pending := map[string]bool{}
	for _, d := range a.state.deliveries {
		pending[d.Archive] = true
	}
	archived = slices.DeleteFunc(archived, func(f *file) bool { return pending[f.Path] })
	slices.SortStableFunc(archived, func(x, y *file) int { return x.loadedAt.Compare(y.loadedAt) })
	if a.cfg.Mode == Replace && len(archived) > 0 {
		last := archived[len(archived)-1].loadedAt
		waiting := slices.ContainsFunc(a.files.all, func(f *file) bool { return f.isPending() })
		archived = slices.DeleteFunc(archived, func(f *file) bool { return waiting || f.loadedAt.Before(last) })
	}
	a.files.all = append(archived, a.files.all...)
}
