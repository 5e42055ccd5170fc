package outbox

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// purgedDestinations returns the tables from which an item erases rows.
func purgedDestinations(item effects.Item) (names []string) {
	if item.Purge {
		names = append(names, cmp.Or(item.Table, item.Path))
	}
	for _, step := range item.Items {
		names = append(names, purgedDestinations(step)...)
	}
	return names
}

// purgeOtherPlans follows an item that has purged some tables. Any other item on those tables may hold the purged
// rows in its staged file, its state or its samples. So it loses all three, and fails for good unless it is applied.
//
// The caller holds the locks of the tables, so none of those items can be running.
func (rec *outcomeRecorder[S]) purgeOtherPlans(ctx context.Context, s store, purge *entry[S]) error {
	purged := purgedDestinations(purge.Item)
	if len(purged) == 0 {
		return nil
	}
	isPurged := func(name string) bool { return slices.Contains(purged, name) }
	if err := s.removeOrphans(); err != nil { // Nothing tells which tables their staged files are of.
		return err
	}
	stored, err := plans.List(s, plansDir)
	for _, plan := range stored {
		planErr := rec.records.editRecord(ctx, s, plan.Name, func(r *record[S]) error {
			for _, e := range r.Entries {
				if !e.isSameItem(purge) && slices.ContainsFunc(e.destinations(), isPurged) {
					if err := rec.failForGood(s, e); err != nil {
						return err
					}
				}
			}
			return r.reduce(s, plan.Name)
		})
		// Even a plan that was reduced earlier has not fsynced that.
		err = cmp.Or(err, ignore(planErr, fs.ErrPermission), ignore(ignore(s.SyncDir(planDir(plan.Name)), fs.ErrNotExist), fs.ErrPermission))
	}
	return cmp.Or(err, s.SyncDir(plansDir)) // Nor has a Discard fsynced the removal of its plan's directory.
}

// removeOrphans removes the staged files that an interrupted Discard or Preview has left without a record.
func (s store) removeOrphans() error {
	hasRecord := func(id string) (bool, error) {
		_, err := s.Lstat(recordFile(id))
		return err == nil, ignore(err, fs.ErrNotExist)
	}
	return s.plans().SweepOrphans(hasRecord, s.finishDiscard)
}

func (rec *outcomeRecorder[S]) failForGood(s store, e *entry[S]) error {
	last, err := e.lastOutcome(s)
	if err != nil {
		return err
	}
	if !last.isFinished() {
		if last != nil {
			e.Approval = last.Approval
		}
		last = &storedOutcome{Outcome: e.newOutcome(effects.Failed, "not applied: its table was purged after the preview; preview it again"), Final: true}
		last.Conflict = true
	}
	return rec.storeOutcome(s, e, last)
}
