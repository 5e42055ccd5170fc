package journal

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Apply carries out a plan, as [effects.Applier] describes. It waits for other writers to the
// same files, until ctx is done.
func (j *Journal) Apply(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
	if plan == nil {
		return nil, plans.ErrNilPlan
	}
	for {
		outcomes, interrupted, err := j.tryApply(ctx, plan)
		if len(interrupted) == 0 {
			return outcomes, err
		}
		// Recovering another plan takes that plan's locks, so it cannot be done under ours.
		for _, id := range interrupted {
			if _, err := j.Reconcile(ctx, id); ignore(err, connector.ErrNotFound) != nil {
				return nil, fmt.Errorf("recovering the earlier plan %s: %w", id, err)
			}
		}
	}
}

// tryApply applies a plan. If other plans were interrupted on the same paths, it applies nothing and
// returns their IDs. Those plans must be recovered first, because applying this plan would change the
// files from which their outcomes are decided.
func (j *Journal) tryApply(ctx context.Context, plan *effects.Plan) (outcomes []effects.Outcome, interrupted []string, err error) {
	err = j.protocol.withRecoveredPlan(ctx, plan.ID, func(r *record) error {
		items, err := plans.Match(plan, r.HeaderDigest, r.Items, func(it *item) string { return it.Digest })
		if err != nil {
			return err
		}
		unapplied := notInState(items, applied)
		allApplied := func() (bool, error) { return len(unapplied) == 0, nil }
		if err := plans.CheckExpiry(r.ID, r.Expires, j.store.now(), allApplied); err != nil {
			return err
		}
		open, err := j.store.readOpenRecords()
		if err != nil {
			return err
		}
		conflicts := findConflicts(r.ID, unapplied, open)
		if interrupted = conflicts.interruptedPlans; len(interrupted) > 0 {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}

		j.protocol.applyItems(ctx, r, unapplied, conflicts.blockedItems)
		outcomes = r.outcomes(items)
		cause := func(i int) error { return cmp.Or(items[i].cause, conflictf("%s", items[i].Reason)) }
		return cmp.Or(plans.ApplyError(outcomes, cause), unfinishedPurgeError(r))
	})
	return outcomes, interrupted, err
}
