package journal

import (
	"context"
	"errors"
	"io/fs"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
)

// purge erases the copies that the journal holds of the tables that r has purged. Those copies are
// the staged and displaced files in the directories of plans (see [item.slot]). purge durably removes them
// for every finished item on those tables, in any plan. That includes the purging items themselves,
// which have displaced the old files. It also erases the files that are kept for an undo, and the values
// that stored plans show.
//
// The caller holds the locks of those tables, so none of the other plans can be running.
func (c cleaner) purge(ctx context.Context, r *record) error {
	purges := r.appliedPurges()
	if len(purges) == 0 {
		return nil
	}
	// A plan may change two tables, and a purge of the other table would rewrite its record too.
	lock, err := c.locks.lockRedaction(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := c.orphans.purgeOrphans(); err != nil {
		return err
	}
	purgeIndex := newItemIndex(purges)
	var others undoablePlans
	err = c.windows.forEachKept(func(plan keptPlan) error {
		if plan.ID != r.ID {
			others.add(plan)
		}
		items := filter(plan.Items, purgeIndex.overlaps)
		if len(items) == 0 || plan.isRetained() {
			return nil
		}
		if err := c.disk.emptySlots(filter(items, func(it *item) bool { return c.isFinished(ctx, it) })...); err != nil {
			return err
		}
		return c.store.eraseValues(plan.ID, purgeIndex.overlaps)
	})
	if err != nil {
		return err
	}
	if err := c.purgeKeptFiles(r, purges, others); err != nil {
		return err
	}
	return c.redactRecords(ctx, r, purges)
}

// isFinished reports whether an item is applied, or can never be applied because its files have changed.
// An undecided item is not finished: recovery and Resolve need its slots.
func (c cleaner) isFinished(ctx context.Context, it *item) bool {
	if it.State == applied {
		return true
	}
	return !it.isUndecided() && errors.Is(c.checker.checkItem(ctx, it), connector.ErrConflict)
}

// isUnreadable reports whether an error means that a plan is damaged, or is another user's. A purge skips such a plan.
func isUnreadable(err error) bool {
	return errors.Is(err, connector.ErrParse) || errors.Is(err, fs.ErrPermission)
}

// unfinishedPurgeError returns an error if a purge in the plan is applied, but some of the files
// that it has to remove may still exist.
func unfinishedPurgeError(r *record) error {
	if r.cleanupErr == nil || len(r.appliedPurges()) == 0 {
		return nil
	}
	return plans.UnfinishedPurge(r.ID, r.cleanupErr)
}
