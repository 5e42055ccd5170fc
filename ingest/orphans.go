package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
)

// orphans counts the stored rows that a commit replaces and that no file can give back.
type orphans struct {
	ofUsers int64           // no load put them there
	ofFiles int64           // their files are gone, overwritten or outside the path
	files   map[string]bool // the paths of those files
	deleted int64           // Mirror has marked them deleted, which is not counted as a loss
}

func (o orphans) losses(table string) (losses []effects.Loss) {
	if o.ofFiles > 0 {
		what := fmt.Sprintf("%s whose files are gone, overwritten or outside the path (%s)", countOfRows(o.ofFiles), filescan.SomeOf(slices.Sorted(maps.Keys(o.files))))
		losses = append(losses, effects.Loss{Table: table, What: what, Rows: o.ofFiles})
	}
	if o.ofUsers > 0 {
		losses = append(losses, effects.Loss{Table: table, What: countOfRows(o.ofUsers) + " that no load put there", Rows: o.ofUsers})
	}
	return losses
}

func countOfRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}

// orphanedRows asks the table, and not the log, since a full refresh is also the
// remedy for a broken log.
func (t *table) orphanedRows(ctx context.Context) (o orphans, err error) {
	switch {
	case !t.replacesAllRows():
	case !t.isTracked():
		o.ofUsers, err = t.countRows(ctx, nil)
	case t.state.Mode == Replace || !t.own && t.Mode == Replace: // Its rows are there to be replaced.
		o.ofUsers, err = t.countRows(ctx, connector.IsNull(LoadedAtColumn))
	default:
		return t.rowsWithoutFiles(ctx)
	}
	return o, err
}

// countRows counts the stored rows that match a filter, or all if it is nil.
func (t *table) countRows(ctx context.Context, where connector.Filter) (count int64, _ error) {
	rows, end, err := t.to.scan(ctx, t.name, where, t.checkpoint.Columns[0].Name)
	if err != nil {
		return 0, err
	}
	defer end()
	for rows.Next() {
		count += rows.RecordBatch().NumRows()
	}
	return count, rows.Err()
}

func (t *table) rowsWithoutFiles(ctx context.Context) (orphans, error) {
	o := orphans{files: map[string]bool{}}
	kept, present := t.recoverable()
	rows, end, err := t.to.scan(ctx, t.name, nil, FileColumn, FileModifiedColumn, LoadedAtColumn, DeletedColumn)
	if err != nil {
		return o, err
	}
	defer end()
	type row struct {
		File     *string    `berth:"_file"`
		Modified *time.Time `berth:"_file_modified"`
		LoadedAt *time.Time `berth:"_loaded_at"`
		Deleted  *bool      `berth:"_deleted"`
	}
	for r, err := range connector.Rows[row](rows) {
		switch {
		case err != nil:
			return o, err
		case r.File == nil || r.Modified == nil || r.LoadedAt == nil:
			o.ofUsers++
		case r.Deleted != nil && *r.Deleted:
			o.deleted++
		case kept[stamp{*r.File, r.LoadedAt.UnixMicro()}] || r.Modified.Equal(present[*r.File]):
		default:
			o.files[*r.File] = true
			o.ofFiles++
		}
	}
	return o, nil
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
