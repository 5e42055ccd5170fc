package outbox

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Discard frees a plan, as [effects.Applier] describes: all of it, also if it
// was narrowed. Discarding a plan that is gone does nothing.
func (o *Outbox[S]) Discard(ctx context.Context, plan *effects.Plan) error {
	if plan == nil {
		return plans.ErrNoPlan
	}
	if err := o.discard(ctx, plan.ID); !errors.Is(err, connector.ErrNotFound) {
		return err
	}
	return o.finishDiscard(plan.ID)
}

// finishDiscard completes a Discard that was cut short after it had removed the record.
func (o *Outbox[S]) finishDiscard(id string) error {
	if !plans.IsID(id) {
		return nil
	}
	f, err := o.opts.openFolder()
	if err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	defer f.Close()
	if err := f.SyncDir(planDir(id)); err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	return f.removeUnsealed(id, true)
}

// discard fails with connector.ErrNotFound if the plan has no record of this Target.
func (o *Outbox[S]) discard(ctx context.Context, id string) error {
	return o.withPlan(ctx, id, false, func(f folder, r *record[S]) error {
		for _, e := range r.Entries {
			if outcome, _ := o.reconcile(ctx, f, &e); outcome.Status == effects.Unknown {
				return connector.Errorf(connector.ErrConflict, "plan %s is kept, because item %q has an unknown outcome: %s", id, e.Item.ID, outcome.Reason)
			}
		}
		// An earlier call may have removed an intent and failed to sync that. If the intent
		// came back without its plan, nothing could settle it.
		if err := f.SyncDir(openDir); err != nil {
			return err
		}
		if err := f.remove(recordFile(id)); err != nil {
			return err
		}
		return f.removePlan(id, true)
	})
}

// removePlan empties the folder of a plan that has no record, and removes it
// unless outcomes are kept there.
func (f folder) removePlan(id string, keepOutcomes bool) error {
	names, err := f.names(planDir(id))
	if err != nil {
		return err
	}
	for _, name := range names {
		if keepOutcomes && isOutcome(name) {
			continue
		}
		if err := ignore(f.Remove(planDir(id)+"/"+name), fs.ErrNotExist); err != nil {
			return err
		}
	}
	if keepOutcomes && slices.ContainsFunc(names, isOutcome) {
		return nil
	}
	return ignore(f.Remove(planDir(id)), fs.ErrNotExist)
}

// sweep clears away expired plans, and what was staged by processes that died in
// Preview. It leaves to the next sweep those that are in trouble, and to their own
// connection those of another Target.
func (o *Outbox[S]) sweep(ctx context.Context, f folder) error {
	f.drafts().Sweep(func(id string) error { return f.removeUnsealed(id, true) })
	folder, err := f.Lstat(plansDir)
	if err != nil {
		return err
	}
	plans.Sweep(ctx, f, plansDir, o.now(), plans.SweepBudget(folder, o.now()), func(ctx context.Context, id string) {
		_ = o.discard(ctx, id)
		_ = f.removeUnsealed(id, false)
	})
	return nil
}

// removeUnsealed is removePlan, unless the plan has a record.
func (f folder) removeUnsealed(id string, keepOutcomes bool) error {
	if _, err := f.Lstat(recordFile(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return f.removePlan(id, keepOutcomes)
}
