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
	approval, err := plans.AuditFrom(ctx)
	if err != nil {
		return nil, err
	}
	for {
		outcomes, interrupted, err := j.tryApply(ctx, plan, approval)
		if len(interrupted) == 0 {
			j.logger.Outcomes(ctx, plans.Attempted, outcomes...)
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
func (j *Journal) tryApply(ctx context.Context, plan *effects.Plan, approval effects.Audit) (outcomes []effects.Outcome, interrupted []string, err error) {
	err = j.protocol.withPlan(ctx, plan.ID, func(r *record) error {
		items, err := j.store.texts.match(r, plan)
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
		if err := j.log.storePolicy(); err != nil {
			return err
		}
		if unapplied, err = j.undoPreparer.prepareApply(r, unapplied, &conflicts); err != nil {
			return err
		}

		wasApplied, approvalNumber := make([]bool, len(items)), r.addAudit(approval)
		for i, it := range items {
			wasApplied[i] = it.State == applied
			if it.isPending() && !it.isUndecided() { // Any other item belongs to an earlier approval.
				it.Approval = approvalNumber
			}
		}
		j.protocol.applyItems(ctx, r, unapplied, conflicts.blockedItems)
		outcomes = r.outcomes(items)
		for i := range outcomes {
			outcomes[i].AlreadyApplied = wasApplied[i]
		}
		cause := func(i int) error { return cmp.Or(items[i].cause, conflictf("%s", items[i].Reason)) }
		return cmp.Or(plans.ApplyError(outcomes, cause), unfinishedPurgeError(r))
	})
	return outcomes, interrupted, err
}
