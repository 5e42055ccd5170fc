package outbox

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Reconcile implements [effects.Applier]. It calls [Target.Inspect] for each interrupted item,
// and does not contact the Target if there is none. With plan IDs, it reports every item of
// those plans. Without, it reports only the interrupted items, and removes the plans that were abandoned.
func (o *Outbox[S]) Reconcile(ctx context.Context, planIDs ...string) (outcomes []effects.Outcome, err error) {
	if len(planIDs) == 0 {
		return o.reconcileInterrupted(ctx)
	}
	for _, id := range planIDs {
		planOutcomes, planErr := o.reconcilePlan(ctx, id, func(*entry[S]) bool { return true })
		if errors.Is(planErr, connector.ErrNotFound) && len(planOutcomes) == 0 {
			planOutcomes, planErr = o.log.endedOutcomes(id)
		}
		outcomes, err = append(outcomes, planOutcomes...), cmp.Or(err, planErr)
	}
	return outcomes, err
}

func (o *Outbox[S]) reconcileInterrupted(ctx context.Context) (outcomes []effects.Outcome, _ error) {
	intents, err := o.listIntents()
	isInterrupted := func(e *entry[S]) bool { return slices.ContainsFunc(intents, e.isSameItem) }
	for i, e := range intents {
		if i == 0 || e.Plan != intents[i-1].Plan {
			planOutcomes, planErr := o.reconcilePlan(ctx, e.Plan, isInterrupted)
			outcomes, err = append(outcomes, planOutcomes...), cmp.Or(err, planErr)
		}
	}
	if s, err := o.location.open(); err == nil {
		defer s.Close()
		o.sweeper.sweepAbandoned(ctx, s)
	}
	return outcomes, err
}

func (o *Outbox[S]) reconcilePlan(ctx context.Context, id string, isWanted func(*entry[S]) bool) (outcomes []effects.Outcome, _ error) {
	err := o.records.withPlan(ctx, id, shared, func(s store, r *record[S]) (firstErr error) {
		for _, e := range r.Entries {
			if isWanted(e) {
				outcome, err := o.recoverer.reconcileItem(ctx, s, e)
				outcomes, firstErr = append(outcomes, outcome), cmp.Or(firstErr, err)
			}
		}
		if o.now().After(r.Expires) {
			plans.FailWaiting(outcomes, plans.ReasonExpired)
		}
		_ = o.records.reduceRecord(ctx, s, id)
		return firstErr
	})
	return outcomes, err
}

// currentOutcome is like lastOutcome, but reports an item that was never attempted as waiting.
func (e *entry[S]) currentOutcome(s store) (effects.Outcome, error) {
	last, err := e.lastOutcome(s)
	if last == nil {
		return e.newOutcome(effects.Waiting, ""), err
	}
	return last.Outcome, nil
}

// Resolve implements [effects.Resolver]. It does not contact the Target.
func (o *Outbox[S]) Resolve(ctx context.Context, planID, itemID string, status effects.Status) (effects.Outcome, error) {
	resolution, err := plans.AuditFrom(ctx)
	if err := cmp.Or(plans.CheckResolution(status), err); err != nil {
		return effects.Outcome{}, err
	}
	var outcome storedOutcome
	err = o.records.withPlan(ctx, planID, exclusive, func(s store, r *record[S]) error {
		e, err := plans.FindItem(planID, itemID, r.Entries, func(e *entry[S]) string { return e.Item.ID })
		if err != nil {
			return err
		}
		lock, err := s.lockDestinations(ctx, e.intentFiles())
		if err != nil {
			return err
		}
		defer lock.Close()
		_, attempt, err := e.storedIntents(s)
		if err != nil {
			return err
		}
		last, err := e.lastOutcome(s)
		if err != nil {
			return err
		}
		if attempt == nil || last.isFinished() {
			known, err := e.currentOutcome(s)
			return cmp.Or(err, plans.CannotResolve(known))
		}
		outcome.Outcome = attempt.newOutcome(status, plans.ReasonResolved)
		outcome.Resolution = resolution
		if err := o.recorder.recordOutcome(ctx, s, attempt, &outcome); err != nil {
			return err
		}
		o.logger.Outcomes(ctx, plans.Resolved, outcome.Outcome)
		_ = o.records.reduceRecord(ctx, s, planID)
		return nil
	})
	return outcome.Outcome, err
}
