package outbox

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Reconcile implements [effects.Applier]. It calls [Target.Inspect] for each interrupted item,
// and does not contact the Target if there is none. With plan IDs, it reports every item of
// those plans. Without, it reports only the interrupted items.
func (o *Outbox[S]) Reconcile(ctx context.Context, planIDs ...string) (outcomes []effects.Outcome, err error) {
	isWanted := func(*entry[S]) bool { return true }
	if len(planIDs) == 0 {
		var intents []*entry[S]
		intents, err = o.listIntents()
		for _, e := range intents {
			planIDs = append(planIDs, e.Plan)
		}
		planIDs = slices.Compact(planIDs)
		isWanted = func(e *entry[S]) bool { return slices.ContainsFunc(intents, e.isSameItem) }
	}
	for _, id := range planIDs {
		planErr := o.withPlan(ctx, id, shared, func(s store, r *record[S]) (firstErr error) {
			for _, e := range r.Entries {
				if isWanted(e) {
					outcome, err := o.reconcileItem(ctx, s, e)
					outcomes = append(outcomes, outcome)
					firstErr = cmp.Or(firstErr, err)
				}
			}
			return firstErr
		})
		err = cmp.Or(err, planErr)
	}
	return outcomes, err
}

// reconcileItem recovers an item if it was interrupted, and returns its outcome. It is not an
// error that Inspect cannot tell. After an error the outcome is unknown.
func (o *Outbox[S]) reconcileItem(ctx context.Context, s store, e *entry[S]) (effects.Outcome, error) {
	unknown := func(err error) (effects.Outcome, error) { return e.newOutcome(effects.Unknown, err.Error()), err }

	lock, err := s.lockDestinations(ctx, e.intentFiles())
	if err != nil {
		return unknown(err)
	}
	defer lock.Close()
	intents, err := e.storedIntents(s)
	if err != nil {
		return unknown(err)
	}
	if len(intents) > 0 {
		err := o.recoverItem(ctx, s, e)
		if _, stillUnknown := errors.AsType[stillUnknownError](err); err != nil && !stillUnknown {
			return unknown(err)
		}
	}
	outcome, err := e.finalOutcome(s)
	if err != nil {
		return unknown(err)
	}
	return outcome, nil
}

// finalOutcome is like lastOutcome, but reports an item that was never attempted as failed.
func (e *entry[S]) finalOutcome(s store) (effects.Outcome, error) {
	last, err := e.lastOutcome(s)
	if last == nil {
		return e.newOutcome(effects.Failed, plans.ReasonNotAttempted), err
	}
	return *last, nil
}

// Resolve implements [effects.Resolver]. It does not contact the Target.
func (o *Outbox[S]) Resolve(ctx context.Context, planID, itemID string, status effects.Status) (outcome effects.Outcome, err error) {
	if err := plans.CheckResolution(status); err != nil {
		return outcome, err
	}
	err = o.withPlan(ctx, planID, exclusive, func(s store, r *record[S]) error {
		e, err := plans.FindItem(planID, itemID, r.Entries, func(e *entry[S]) string { return e.Item.ID })
		if err != nil {
			return err
		}
		lock, err := s.lockDestinations(ctx, e.intentFiles())
		if err != nil {
			return err
		}
		defer lock.Close()
		intents, err := e.storedIntents(s)
		if err != nil {
			return err
		}
		if len(intents) == 0 {
			known, err := e.finalOutcome(s)
			return cmp.Or(err, plans.CannotResolve(known))
		}
		outcome = e.newOutcome(status, plans.ReasonResolved)
		return o.recordOutcome(s, e, &outcome)
	})
	return outcome, err
}
