package ingest

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A committer commits files to the table with one schema. It previews the change, checks it for
// losses, and applies it between two writes of the log.
type committer struct {
	cfg     *runConfig
	run     *runID
	table   *targetTable
	view    *tableView
	log     *tableLog
	rejects *rejectsTable
	changes *changeBuilder
	losses  *lossChecker

	report    *Table
	notes     *notes
	typeNotes []string // from the inference of the schema; they join notes once it is committed
}

// commitFiles makes one commit. After a nil error, the files are Loaded and the deleted files are Gone.
// After a [refusal] or a [fileError], the table is unchanged and the files may be tried again.
func (c *committer) commitFiles(ctx context.Context, files, deleted []*file) error {
	prepared, err := c.prepareCommit(ctx, files, deleted)
	if err != nil {
		return err
	}
	hasRows := slices.ContainsFunc(files, func(f *file) bool { return f.Rows > 0 })
	if c.cfg.Mode == Replace && !hasRows && !c.cfg.AllowEmpty {
		prepared.discard(ctx, c.table.to)
		return connector.Errorf(connector.ErrNotFound, "the files have no rows, and the table %s is left as it was%s", c.table.name, orAllowEmpty)
	}
	if err := c.losses.checkLosses(ctx, prepared); err != nil {
		prepared.discard(ctx, c.table.to)
		return err
	}
	return c.publish(ctx, prepared, files, deleted)
}

// publish logs the files as Started, applies a prepared commit, and resolves those entries. [loadLog]
// explains why that order is safe. A dry run does the same in memory, and applies nothing.
func (c *committer) publish(ctx context.Context, prepared preparedCommit, files, deleted []*file) error {
	var started []int
	for _, f := range slices.Concat(deleted, files) {
		started = append(started, c.log.add(c.log.entry(f, Started)))
	}
	changes := c.view.alterations()
	c.logChanges(changes, started)
	if prepared.plan != nil {
		c.releaseKeyMemory(files)
		if err := c.applyPlan(ctx, prepared.plan, files, started); err != nil {
			return err
		}
	}
	c.table.saved = prepared.checkpoint
	c.report.Changes = append(c.report.Changes, changes...)
	c.report.Columns = c.view.columnsAfter(changes)
	c.notes.add("", c.typeNotes...)
	for _, f := range files {
		f.Status = Loaded
	}
	for _, f := range deleted {
		f.Status = Gone
	}
	return c.log.resolveStarted(ctx, started)
}

// applyPlan writes the Started entries and the rejects of files, and then applies the plan that has
// their rows. If it is unknown whether the plan was applied, the entries stay Started for the next run.
func (c *committer) applyPlan(ctx context.Context, plan *effects.Plan, files []*file, started []int) error {
	if err := c.log.shared.flush(ctx, logCheckpoint{Plan: plan.ID}); err != nil {
		discard(ctx, c.table.to, plan)
		return errors.Join(err, c.log.resolveStarted(ctx, started))
	}
	rejectsBefore := c.rejects.lastSeq
	if err := c.rejects.write(ctx, files); err != nil {
		discard(ctx, c.table.to, plan)
		return err
	}
	outcomes, err := apply(ctx, c.table.to, plan)
	if definitelyFailed := len(outcomes) > 0 && outcomes[0].Status == effects.Failed; !definitelyFailed {
		return err
	}
	resolveErr := c.log.resolveStarted(ctx, started)
	if resolveErr != nil || !errors.Is(err, connector.ErrInvalid) || c.table.isAllOrNothing() {
		return errors.Join(err, resolveErr)
	}
	// The files are about to be tried again, and the log should have only their final outcome.
	c.log.shared.removeLast(len(started))
	c.rejects.lastSeq = rejectsBefore
	return &refusal{err, refusedByApply}
}

// manyKeys is the number of incoming rows above which the memory of their keys is worth a forced collection.
const manyKeys = 1 << 20

// releaseKeyMemory returns the memory of many keys to the operating system, once they have been
// matched. The Go runtime would otherwise keep that memory just when an embedded database needs memory of its own.
func (c *committer) releaseKeyMemory(files []*file) {
	var rows int64
	for _, f := range files {
		rows += f.Rows
	}
	if len(c.cfg.Key) > 0 && rows > manyKeys {
		debug.FreeOSMemory()
	}
}
