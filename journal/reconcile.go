package journal

import (
	"cmp"
	"context"
	"errors"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Reconcile recovers plans after a crash, as [effects.Applier] describes. With plan IDs, it
// reports every item of those plans. Without, it reports the attempted items of every unfinished
// plan, discards expired and abandoned plans, and fails the waiting items that can never be applied.
// An error in one plan does not stop the others.
//
// It finishes the renames of a committed group, and takes the supporting files of a failed
// commit out of its table. Neither changes what readers see.
func (j *Journal) Reconcile(ctx context.Context, planIDs ...string) (outcomes []effects.Outcome, err error) {
	if len(planIDs) == 0 {
		return j.reconciler.reconcileAll(ctx)
	}
	return j.reconciler.reconcilePlans(ctx, planIDs...)
}

// A reconciler recovers plans, reports their outcomes, and then runs the sweeps that are due.
type reconciler struct {
	disk         disk
	store        planStore
	log          *logStore
	protocol     *protocol
	sweeper      *sweeper
	staleSweeper *staleSweeper
}

func (c *reconciler) reconcilePlans(ctx context.Context, planIDs ...string) (outcomes []effects.Outcome, err error) {
	for _, id := range planIDs {
		planOutcomes, planErr := c.reconcilePlan(ctx, id)
		outcomes = append(outcomes, planOutcomes...)
		err = cmp.Or(err, planErr)
	}
	c.sweeper.sweepDeadlines(ctx)
	return outcomes, err
}

func (c *reconciler) reconcilePlan(ctx context.Context, id string) (outcomes []effects.Outcome, err error) {
	err = c.protocol.withPlan(ctx, id, func(r *record) error {
		outcomes = r.outcomes(r.Items)
		if c.store.now().After(r.Expires) {
			plans.FailWaiting(outcomes, plans.ReasonExpired)
		}
		return unfinishedPurgeError(r)
	})
	if !errors.Is(err, connector.ErrNotFound) || !plans.IsID(id) {
		return outcomes, err
	}
	// The plan was discarded, but the log may still have its outcomes.
	logged, logErr := c.log.read(id)
	if logged == nil {
		return outcomes, cmp.Or(logErr, err)
	}
	outcomes = logged.outcomes(logged.Items)
	plans.FailWaiting(outcomes, plans.ReasonDiscarded)
	return outcomes, nil
}

func (c *reconciler) reconcileAll(ctx context.Context) (outcomes []effects.Outcome, err error) {
	if err := c.store.checkVersion(); err != nil {
		return nil, err
	}
	entries, err := plans.List(c.disk, openDir)
	for _, e := range entries {
		planErr := c.protocol.withPlan(ctx, e.Name, func(r *record) error {
			outcomes = append(outcomes, r.attemptedOutcomes()...)
			return unfinishedPurgeError(r)
		})
		err = cmp.Or(err, ignore(planErr, connector.ErrNotFound))
	}
	c.sweeper.sweepAll(ctx)
	c.staleSweeper.sweepAll(ctx)
	return outcomes, err
}
