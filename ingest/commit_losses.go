package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
)

// A lossChecker keeps a commit from destroying data that no file can give back.
type lossChecker struct {
	cfg    *runConfig
	table  *targetTable
	state  *loadState
	files  *fileSet
	notes  *notes
	report *Table
}

// checkLosses adds to the report what a commit would destroy that no file can give back. If there is
// any such loss and the run does not allow it, it returns an error that names all of it.
func (lc *lossChecker) checkLosses(ctx context.Context, prepared preparedCommit) error {
	orphans, err := lc.orphanedRows(ctx)
	if err != nil {
		return err
	}
	if orphans.deleted > 0 && prepared.deletesRows {
		lc.notes.addf("the table %s has %s marked %s, and a full refresh drops those that no file delivers again",
			lc.table.name, countOfRows(orphans.deleted), DeletedColumn)
	}
	losses := slices.Concat(orphans.losses(lc.table.name), prepared.losses)
	if lc.report.Losses == nil { // Keep the first losses, since a later attempt leaves out the files that cause them.
		lc.report.Losses = losses
	}
	switch {
	case len(losses) == 0 || lc.cfg.opts.AllowLoss:
		return nil
	case orphans.fileRows > 0:
		return lc.lossError(connector.ErrNotFound, losses, "bring the files back, or ")
	}
	return &refusal{lc.lossError(connector.ErrExists, losses, ""), refusedForLoss}
}

// lossError returns the error for some losses. alternative is a remedy to suggest before --allow-loss, or "".
func (lc *lossChecker) lossError(kind error, losses []effects.Loss, alternative string) error {
	subject := "the load"
	if lc.cfg.opts.FullRefresh {
		subject = "a full refresh"
	}
	phrases := make([]string, len(losses))
	for i, loss := range losses {
		phrases[i] = fmt.Sprintf("%s from the table %s", loss.What, loss.Table)
	}
	return connector.Errorf(kind, "%s would drop %s; %saccept that with --allow-loss", subject, strings.Join(phrases, ", and "), alternative)
}

// orphanCounts counts the stored rows that a commit replaces and that no file can give back.
type orphanCounts struct {
	userRows int64           // no load put them there
	fileRows int64           // their files are gone, overwritten or outside the path
	files    map[string]bool // the paths of those files
	deleted  int64           // Mirror has marked them deleted, which is not counted as a loss
}

func (o orphanCounts) losses(table string) (losses []effects.Loss) {
	if o.fileRows > 0 {
		paths := filescan.SummarizePaths(slices.Sorted(maps.Keys(o.files)))
		what := fmt.Sprintf("%s whose files are gone, overwritten or outside the path (%s)", countOfRows(o.fileRows), paths)
		losses = append(losses, effects.Loss{Table: table, What: what, Rows: o.fileRows})
	}
	if o.userRows > 0 {
		losses = append(losses, effects.Loss{Table: table, What: countOfRows(o.userRows) + " that no load put there", Rows: o.userRows})
	}
	return losses
}

func countOfRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}

// orphanedRows counts the rows that would be lost if the commit replaces all rows. It reads the table,
// and does not trust the log, since a full refresh is also the remedy for a broken log.
func (lc *lossChecker) orphanedRows(ctx context.Context) (o orphanCounts, err error) {
	beginsReplacing := !lc.table.hasLoadState && lc.cfg.Mode == Replace
	holdsReplacedSet := lc.table.saved.Mode == Replace || beginsReplacing
	switch {
	case !lc.table.replacesAllRows():
	case !lc.table.isTracked():
		o.userRows, err = lc.countRows(ctx, nil)
	case holdsReplacedSet: // The load's own rows are meant to be replaced, so only the user's rows are lost.
		o.userRows, err = lc.countRows(ctx, connector.IsNull(LoadedAtColumn))
	default:
		return lc.rowsWithoutFiles(ctx)
	}
	return o, err
}

// countRows counts the stored rows that match a filter, or all if it is nil.
func (lc *lossChecker) countRows(ctx context.Context, where connector.Filter) (count int64, _ error) {
	rows, end, err := lc.table.scan(ctx, where, lc.table.checkpoint.Columns[0].Name)
	if err != nil {
		return 0, err
	}
	defer end()
	for rows.Next() {
		count += rows.RecordBatch().NumRows()
	}
	return count, rows.Err()
}

// rowsWithoutFiles counts the stored rows that none of the run's files accounts for.
func (lc *lossChecker) rowsWithoutFiles(ctx context.Context) (orphanCounts, error) {
	o := orphanCounts{files: map[string]bool{}}
	recoverableStamps, unloggedFiles := lc.recoverable()
	rows, end, err := lc.table.scan(ctx, nil, FileColumn, FileModifiedColumn, LoadedAtColumn, DeletedColumn)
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
			o.userRows++
		case r.Deleted != nil && *r.Deleted:
			o.deleted++
		case recoverableStamps[stamp{*r.File, r.LoadedAt.UnixMicro()}], r.Modified.Equal(unloggedFiles[*r.File]): // The row's file is read again.
		default:
			o.files[*r.File] = true
			o.fileRows++
		}
	}
	return o, nil
}

// recoverable returns the stamps of the rows that a full refresh reads again, or is meant to drop.
// It also returns, by path, the modification times of the listed files that the log does not know.
func (lc *lossChecker) recoverable() (kept map[stamp]bool, present map[string]time.Time) {
	kept, present = map[stamp]bool{}, map[string]time.Time{}
	keep := func(d *delivery) {
		if d != nil {
			for _, s := range d.stamps() {
				kept[s] = true
			}
		}
	}
	files := lc.files.all
	if lc.table.saved.Mode == Mirror {
		files = slices.Concat(files, lc.state.deletedFiles(lc.files.all))
	}
	for _, f := range files {
		switch {
		case f.isArchived():
			kept[f.stamp()] = true
			keep(lc.state.archived[f.Path])
		case f.previous != nil:
			keep(f.previous)
		case f.Archive == "":
			present[f.Path] = f.Modified
		}
	}
	return kept, present
}
