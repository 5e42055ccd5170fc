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

// commitFiles previews one commit and applies it.
func (c *committer) commitFiles(ctx context.Context, files, deleted []*file) error {
	d, err := c.prepareCommit(ctx, files, deleted)
	if err != nil {
		return err
	}
	if c.cfg.Mode == Replace && !c.cfg.AllowEmpty && !slices.ContainsFunc(files, func(f *file) bool { return f.Rows > 0 }) {
		d.discard(ctx, c.table.to)
		return connector.Errorf(connector.ErrNotFound, "the files have no rows, and the table %s is left as it was%s", c.table.name, orAllowEmpty)
	}
	if err := c.losses.checkLosses(ctx, d); err != nil {
		d.discard(ctx, c.table.to)
		return err
	}
	return c.publish(ctx, d, files, deleted)
}

// publish applies a draft, between the two writes of the log that [logbook] explains.
func (c *committer) publish(ctx context.Context, d preparedCommit, files, deleted []*file) error {
	var started []int
	for _, f := range slices.Concat(deleted, files) {
		started = append(started, c.log.add(c.log.entry(f, Started)))
	}
	changes := c.view.alterations()
	c.logChanges(changes, started)
	if d.plan != nil {
		c.releaseKeyMemory(files)
		if err := c.log.shared.flush(ctx, logCheckpoint{Plan: d.plan.ID}); err != nil {
			d.discard(ctx, c.table.to)
			return errors.Join(err, c.log.resolveStarted(ctx, started))
		}
		rejectsBefore := c.rejects.lastSeq
		if err := c.rejects.write(ctx, files); err != nil {
			d.discard(ctx, c.table.to)
			return err
		}
		if outcomes, err := apply(ctx, c.table.to, d.plan); len(outcomes) > 0 && outcomes[0].Status == effects.Failed {
			if failure := c.log.resolveStarted(ctx, started); failure != nil || !errors.Is(err, connector.ErrInvalid) || c.table.isAllOrNothing() {
				return errors.Join(err, failure)
			}
			// The files are about to be tried again, and the log is to have only what becomes of them.
			c.log.shared.removeLast(len(started))
			c.rejects.lastSeq = rejectsBefore
			return &refusal{err, refusedByApply}
		} else if err != nil {
			return err
		}
	}
	c.table.saved, c.report.Changes = d.checkpoint, append(c.report.Changes, changes...)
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

// freeKeys gives the memory of many keys back to the system, once they have been
// matched. Go would keep it, while an embedded database asks for its own.
func (c *committer) releaseKeyMemory(files []*file) {
	var rows int64
	for _, f := range files {
		rows += f.Rows
	}
	if len(c.cfg.Key) > 0 && rows > 1<<20 {
		debug.FreeOSMemory()
	}
}
