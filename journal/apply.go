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
			j.logger().Outcomes(ctx, plans.Attempted, outcomes...)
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
	err = j.withPlan(ctx, plan.ID, func(r *record) error {
		items, err := j.store.match(r, plan)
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
		if err := j.storeLogPolicy(); err != nil {
			return err
		}
		if unapplied, err = j.prepareApply(r, unapplied, &conflicts); err != nil {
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

// withPlan locks and recovers a plan, and calls use with its record.
func (j *Journal) withPlan(ctx context.Context, id string, use func(*record) error) error {
	return j.protocol.withRecoveredPlan(ctx, id, func(r *record) error {
		j.logger().Outcomes(ctx, plans.Recovered, r.outcomes(r.interrupted)...)
		err := use(r)
		if r.isOpen {
			_ = j.store.eraseFinishedValues(r) // If this fails, the next recovery does it.
		}
		return err
	})
}

// discardRecovered ends a plan that the caller has locked and recovered. If audit is not zero,
// the log keeps it as the resolution of the items that are not applied.
func (j *Journal) discardRecovered(ctx context.Context, r *record, audit effects.Audit) error {
	j.logger().Outcomes(ctx, plans.Recovered, r.outcomes(r.interrupted)...)
	if err := j.storeLogPolicy(); err != nil {
		return err
	}
	if err := j.store.discardRecord(r, audit); err != nil {
		return err
	}
	j.logger().Discarded(ctx, r.ID, audit)
	return nil
}
