package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
)

// purge follows the recorded outcome of items that purge. It durably removes the
// files that they displaced, and the copies that other plans hold in vain of the
// same tables. None of those plans is running: it would hold our locks.
func (j *Journal) purge(ctx context.Context, r *record) error {
	var purges []*item
	for _, it := range r.Items {
		if it.Purge && it.State == applied {
			purges = append(purges, it)
		}
	}
	if len(purges) == 0 {
		return nil
	}
	all, err := plans.List(j.fs, plansDir)
	if err != nil {
		return err
	}
	ours := indexItems(purges)
	for _, plan := range all {
		other, err := j.load(plan.Name, nil)
		switch {
		case errors.Is(err, connector.ErrNotFound), errors.Is(err, connector.ErrParse), errors.Is(err, fs.ErrPermission):
			continue // It is being previewed, is damaged, or is another user's.
		case err != nil:
			return err
		}
		for _, it := range other.Items {
			if len(ours.meeting(it)) > 0 && j.isSpent(ctx, it) {
				if err := j.emptySlots(it); err != nil {
					return err
				}
			}
		}
	}
	return j.redactRecords(ctx, r, purges)
}

// checkPurgedFiles fails if a purge would leave a file that it is to retire.
func (j *Journal) checkPurgedFiles(it *item) error {
	if !it.Purge {
		return nil
	}
	for _, old := range it.Table.Retire {
		info, found, err := j.look(string(old.From))
		if err != nil {
			return err
		}
		if found && !old.File.unmodified(info) {
			return changed(string(old.From))
		}
	}
	return nil
}

// unfinishedPurge returns an error if a purge of the plan is applied, and some
// of the files that it has to remove may still be there.
func (r *record) unfinishedPurge() error {
	if r.untidy == nil || !slices.ContainsFunc(r.Items, func(it *item) bool { return it.Purge && it.State == applied }) {
		return nil
	}
	return fmt.Errorf("plan %s has deleted its rows, but %w; correct the cause, and reconcile to finish the purge: %w", r.ID, plans.ErrPurgeUnfinished, r.untidy)
}

// isSpent tells whether an item needs its slots no more: it is applied, or its
// condition no longer holds. The slots of an unsettled one are evidence.
func (j *Journal) isSpent(ctx context.Context, it *item) bool {
	return it.State == applied || !it.unsettled() && errors.Is(j.checkCondition(ctx, it), connector.ErrConflict)
}

func (j *Journal) emptySlots(it *item) error {
	slots := []string{it.slot, it.sourceSlot()}
	for _, part := range it.parts() {
		slots = append(slots, part.slot)
	}
	for _, slot := range slots {
		if err := ignore(j.fs.Remove(slot), fs.ErrNotExist); err != nil {
			return err
		}
	}
	return j.syncExisting([]string{path.Dir(it.slot)})
}
