package ingest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/storerun"
)

// checkLoss refuses a full refresh that would drop rows which no file can give back.
// It asks the table, since the log may be what is broken.
func (t *table) checkLoss(ctx context.Context) error {
	if !t.opts.FullRefresh || t.opts.AllowLoss || !t.isTracked() || t.state.Mode == Replace || !t.own && t.Mode == Replace {
		return nil
	}
	kept, present := t.recoverable()
	rows, end, err := t.to.scan(ctx, t.name, nil, FileColumn, FileModifiedColumn, LoadedAtColumn, DeletedColumn)
	if err != nil {
		return err
	}
	defer end()
	type row struct {
		File     *string    `berth:"_file"`
		Modified *time.Time `berth:"_file_modified"`
		LoadedAt *time.Time `berth:"_loaded_at"`
		Deleted  *bool      `berth:"_deleted"`
	}
	lost, count := map[string]bool{}, 0
	for r, err := range connector.Rows[row](rows) {
		switch {
		case err != nil:
			return err
		case r.File == nil || r.Modified == nil || r.LoadedAt == nil:
			lost["another program"], count = true, count+1
		case r.Deleted != nil && *r.Deleted || kept[stamp{*r.File, r.LoadedAt.UnixMicro()}]:
		case r.Modified.Equal(present[*r.File]):
		default:
			lost[*r.File], count = true, count+1
		}
	}
	if count == 0 {
		return nil
	}
	return connector.Errorf(connector.ErrNotFound, "a full refresh would drop %d rows of the table %s, whose files are gone, overwritten or outside the path: those from %s; "+
		"bring the files back, or allow the loss", count, t.name, storerun.SomeOf(slices.Sorted(maps.Keys(lost))))
}

// recoverable returns the deliveries that a full refresh reads again or may drop, and
// the times of the files at their own paths, which the log may not know.
func (t *table) recoverable() (kept map[stamp]bool, present map[string]time.Time) {
	kept, present = map[stamp]bool{}, map[string]time.Time{}
	keep := func(d *delivery) {
		if d != nil {
			for _, s := range d.stamps() {
				kept[s] = true
			}
		}
	}
	files := t.files
	if t.state.Mode == Mirror {
		files = slices.Concat(files, t.missing())
	}
	for _, f := range files {
		switch {
		case f.Path != f.origin:
			kept[stamp{f.origin, f.loadedAt.UnixMicro()}] = true
			keep(t.archived[f.Path])
		case f.earlier != nil:
			keep(f.earlier)
		case f.Archive == "":
			present[f.Path] = f.Modified
		}
	}
	return kept, present
}

// isTracked tells whether the table exists, and has the columns that a load gives it.
func (t *table) isTracked() bool {
	names := t.checkpoint.Columns.Names()
	return !slices.ContainsFunc(tracking, func(c connector.Column) bool { return !slices.Contains(names, c.Name) })
}
