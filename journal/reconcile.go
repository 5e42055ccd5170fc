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
		return j.reconcileAll(ctx)
	}
	for _, id := range planIDs {
		planOutcomes, planErr := j.reconcilePlan(ctx, id)
		outcomes = append(outcomes, planOutcomes...)
		err = cmp.Or(err, planErr)
	}
	j.sweepDeadlines(ctx)
	return outcomes, err
}

func (j *Journal) reconcilePlan(ctx context.Context, id string) (outcomes []effects.Outcome, err error) {
	err = j.withPlan(ctx, id, func(r *record) error {
		outcomes = r.outcomes(r.Items)
		if j.store.now().After(r.Expires) {
			plans.FailWaiting(outcomes, plans.ReasonExpired)
		}
		return unfinishedPurgeError(r)
	})
	if !errors.Is(err, connector.ErrNotFound) || !plans.IsID(id) {
		return outcomes, err
	}
	// The plan was discarded, but the log may still have its outcomes.
	logged, logErr := j.store.readRecord(logRecordFile(id), id, nil)
	if logged == nil {
		return outcomes, cmp.Or(logErr, err)
	}
	outcomes = logged.outcomes(logged.Items)
	plans.FailWaiting(outcomes, plans.ReasonDiscarded)
	return outcomes, nil
}

func (j *Journal) reconcileAll(ctx context.Context) (outcomes []effects.Outcome, err error) {
	if err := j.store.checkVersion(); err != nil {
		return nil, err
	}
	entries, err := plans.List(j.disk, openDir)
	for _, e := range entries {
		planErr := j.withPlan(ctx, e.Name, func(r *record) error {
			outcomes = append(outcomes, r.attemptedOutcomes()...)
			return unfinishedPurgeError(r)
		})
		err = cmp.Or(err, ignore(planErr, connector.ErrNotFound))
	}
	j.sweepAll(ctx)
	j.sweepAllStale(ctx)
	return outcomes, err
}
