package outbox

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// Apply implements [effects.Applier]. It calls [Target.Commit] for each item that is not yet
// applied, unless an item with an unknown outcome blocks its table or path.
// One item's failure does not stop the others.
func (o *Outbox[S]) Apply(ctx context.Context, plan *effects.Plan) (outcomes []effects.Outcome, err error) {
	if plan == nil {
		return nil, plans.ErrNilPlan
	}
	err = o.withPlan(ctx, plan.ID, shared, func(s store, r *record[S]) error {
		entries, err := plans.Match(plan, r.HeaderDigest, r.Entries, func(e *entry[S]) string { return e.Digest })
		if err != nil {
			return err
		}
		if err := plans.CheckExpiry(plan.ID, r.Expires, o.now(), func() (bool, error) { return allApplied(s, entries) }); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}

		outcomes = make([]effects.Outcome, len(entries))
		causes := make([]error, len(entries))
		var group errgroup.Group
		group.SetLimit(max(o.opts.Parallel, 1))
		for i, e := range entries {
			group.Go(func() error {
				outcomes[i], causes[i] = o.applyItem(ctx, s, e)
				return nil
			})
		}
		_ = group.Wait()
		return plans.ApplyError(outcomes, func(i int) error { return causes[i] })
	})
	return outcomes, err
}

func allApplied[S any](s store, entries []*entry[S]) (bool, error) {
	for _, e := range entries {
		if last, err := e.lastOutcome(s); !isApplied(last) {
			return false, err
		}
	}
	return true, nil
}

// applyItem locks an item's destination, finishes any interrupted item there, and commits the
// item unless it is already applied. The error says why the item is not applied.
func (o *Outbox[S]) applyItem(ctx context.Context, s store, e *entry[S]) (effects.Outcome, error) {
	unknown := func(err error) (effects.Outcome, error) { return e.newOutcome(effects.Unknown, err.Error()), err }

	lock, err := s.lockDestination(ctx, e.intentFile())
	if err != nil {
		return unknown(err) // Whoever holds the lock may be applying this very item.
	}
	defer lock.Close()

	interrupted, recoveryErr := o.recoverIntent(ctx, s, e.intentFile())
	last, err := e.lastOutcome(s)
	switch {
	case err != nil:
		return unknown(err)
	case isApplied(last):
		return *last, nil
	case recoveryErr == nil:
		return o.commitItem(ctx, s, e)
	case interrupted == nil || e.isSameItem(interrupted): // The intent is this item's, or is unreadable and may be.
		return unknown(recoveryErr)
	}
	return o.recordFailure(s, e, connector.Errorf(connector.ErrConflict,
		"item %q of the earlier plan %s has an unknown outcome on %q; reconcile or resolve it first: %v",
		interrupted.Item.ID, interrupted.Plan, e.destination(), recoveryErr))
}

// commitItem writes the intent, calls the Target, and records the outcome. The caller holds
// the lock of the destination, which has no intent.
func (o *Outbox[S]) commitItem(ctx context.Context, s store, e *entry[S]) (effects.Outcome, error) {
	err := e.withStaged(s, func(staged *io.SectionReader) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := writeJSON(s, e.Plan, e.intentFile(), e); err != nil {
			return err
		}
		job := e.job()
		job.Staged = staged
		return o.callCommit(ctx, job)
	})
	if _, inDoubt := errors.AsType[inDoubtError](err); inDoubt {
		outcome := e.newOutcome(effects.Unknown, err.Error())
		_ = o.recordOutcome(s, e, &outcome) // If this fails, the intent alone shows that the outcome is unknown.
		return outcome, err
	}
	if err != nil {
		return o.recordFailure(s, e, err)
	}
	outcome := e.newOutcome(effects.Applied, "")
	_ = o.recordOutcome(s, e, &outcome) // If this fails, the intent stays, and Inspect will find the change.
	return outcome, nil
}

// callCommit calls the Target's Commit, and turns a panic into an error that is in doubt.
func (o *Outbox[S]) callCommit(ctx context.Context, job Job[S]) (err error) {
	panicked := true
	defer func() {
		if panicked {
			err = InDoubt(err)
		}
	}()
	defer fault.Recover(connector.ErrInvalid, &err)
	err = o.target.Commit(ctx, job)
	panicked = false
	return err
}

func (o *Outbox[S]) recordFailure(s store, e *entry[S], cause error) (effects.Outcome, error) {
	outcome := e.newOutcome(effects.Failed, cause.Error())
	outcome.Conflict = errors.Is(cause, connector.ErrConflict)
	if err := o.recordOutcome(s, e, &outcome); err != nil {
		cause = fmt.Errorf("%w; recording that failure also failed: %v", cause, err) //nolint:errorlint // An error must match only one sentinel.
	}
	return outcome, cause
}
