package iceberg

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Compact stages one snapshot that has the same rows in fewer files. It merges the small data files
// of each partition, and the small manifests. It also copies each data file that has deletes, after
// which the table needs no delete files.
func (t *table) Compact(ctx context.Context, to formats.Commit) (_ formats.CommitResult, err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	tx, err := newTransaction(ctx, t, to)
	if err != nil {
		return formats.CommitResult{}, err
	}
	plan, err := tx.reader.planner.planAll()
	if err != nil {
		return formats.CommitResult{}, err
	}
	update, err := tx.rewriteFiles(plan, filesToCompact(plan.tasks, tx.targetFileSize()))
	if err != nil {
		return formats.CommitResult{}, err
	}
	update.removed = append(update.removed, plan.deleteFiles...)
	return tx.commit(update)
}

// rewriteFiles copies the live rows of some of a plan's files, and returns the update that swaps the copies in.
func (tx *transaction) rewriteFiles(plan *scanPlan, tasks []*scanTask) (snapshotUpdate, error) {
	added, err := tx.writeRows(tx.reader.data.liveRows(tasks, tx.schema.columns))
	return snapshotUpdate{operation: opReplace, parentManifests: plan.manifests, added: added, removed: entriesOf(tasks), compact: true}, err
}

// filesToCompact returns the files partition by partition, so that each partition is written in one go.
func filesToCompact(all []*scanTask, targetSize int64) (tasks []*scanTask) {
	candidates := slices.DeleteFunc(slices.Clone(all), func(t *scanTask) bool {
		return t.FileSizeBytes() >= targetSize/4*3 && !t.hasDeletes()
	})
	for _, group := range groupBy(candidates, (*scanTask).partitionKey) {
		if len(group) > 1 || group[0].hasDeletes() {
			tasks = append(tasks, group...)
		}
	}
	return tasks
}
