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

// archive moves the files that are logged as loaded, each to the place that its
// entry names. So after a crash, a file at that place proves the move.
func (t *table) archive(ctx context.Context, files []*file) error {
	if t.archiver == nil || len(files) == 0 {
		return nil
	}
	if err := t.flush(ctx, logNote{}); err != nil {
		return err
	}
	for i, err := range t.archiver.move(ctx, files) {
		switch f := files[i]; {
		case err == nil:
			f.Archive = f.earlier.Archive
			t.endDelivery(f.earlier)
		case t.failedBecauseChanged(ctx, f, err):
			t.notes.add(f.Path, []string{"has changed since it was loaded, and is left for the next run"})
		default:
			f.Err = fmt.Errorf("%s is loaded, but not archived: %w", f.Path, err)
		}
	}
	return context.Cause(ctx)
}

// failedBecauseChanged tells whether a file could not be archived because the version that
// was loaded is gone. The kind of the error alone does not prove that: a conflict may also
// be with the archive's path, or with an earlier item whose outcome is unknown.
func (t *table) failedBecauseChanged(ctx context.Context, f *file, cause error) bool {
	if !errors.Is(cause, connector.ErrConflict) && !errors.Is(cause, connector.ErrChanged) && !errors.Is(cause, connector.ErrNotFound) {
		return false
	}
	object, err := t.openObject(ctx, f.Path, f.version)
	if err == nil {
		object.Close()
	}
	return errors.Is(err, connector.ErrChanged) || errors.Is(err, connector.ErrNotFound)
}

func (t *table) endDelivery(d *delivery) {
	e := d.Entry
	e.Run, e.Time, e.Status, e.Rows, e.Rejected, e.MovedFrom = t.id, t.time, Archived, 0, 0, ""
	e.Detail = "" // That was about the load.
	t.archived[e.Archive], d.archivedFrom = d, e.File
	t.logged = append(t.logged, t.log.add(e))
	delete(t.deliveries, d.File)
}

// resumeArchiving ends the deliveries that an earlier run moved or meant to.
func (t *table) resumeArchiving(ctx context.Context) error {
	still := map[*delivery]*file{}
	for _, f := range t.files {
		if f.earlier.is(f) {
			still[f.earlier] = f
		}
	}
	var left []*file
	for _, path := range slices.Sorted(maps.Keys(t.deliveries)) {
		d := t.deliveries[path]
		if d.Archive == "" || d.gone {
			continue
		}
		if err := t.findCopy(ctx, d); err != nil {
			return err
		}
		if f := still[d]; f != nil && t.ArchiveTo != "" {
			f.Class, f.Status, f.Checksum = Unchanged, Skipped, d.Checksum
			left = append(left, f)
		} else if f == nil && d.copied && !t.outside[path] {
			t.endDelivery(d)
		}
	}
	if err := t.archive(ctx, left); err != nil {
		return err
	}
	for _, f := range t.files {
		if f.earlier = t.deliveries[f.Path]; f.Err != nil && t.opts.FullRefresh {
			return f.Err
		} else if f.Status == Skipped && f.Archive == "" && t.opts.FullRefresh {
			f.Status = ""
		}
	}
	return nil
}

// findCopy finds out whether a delivery is in the archive.
func (t *table) findCopy(ctx context.Context, d *delivery) error {
	object, err := t.openObject(ctx, d.Archive, "")
	if errors.Is(err, connector.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer object.Close()
	// One that was moved while it was open may have grown there.
	sum, err := vfs.Checksum(ctx, object, min(d.Size, object.Size()))
	d.copied = sum == d.Checksum
	return err
}
