package outbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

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
	approval, err := plans.AuditFrom(ctx)
	if err != nil {
		return nil, err
	}
	err = o.records.withPlan(ctx, plan.ID, shared, func(s store, r *record[S]) error {
		entries, err := o.records.acceptPlan(s, r, plan)
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := o.log.storePolicy(s, plan.ID); err != nil {
			return err
		}

		outcomes = make([]effects.Outcome, len(entries))
		causes := make([]error, len(entries))
		recoveredPlans := make([][]string, len(entries))
		var group errgroup.Group
		group.SetLimit(max(o.opts.Parallel, 1))
		for i, e := range entries {
			e.Approval = approval
			group.Go(func() error {
				outcomes[i], causes[i] = o.committer.applyItem(ctx, s, e, &recoveredPlans[i])
				return nil
			})
		}
		_ = group.Wait()
		changedPlans := append(slices.Concat(recoveredPlans...), plan.ID)
		slices.Sort(changedPlans)
		for _, id := range slices.Compact(changedPlans) {
			_ = o.records.reduceRecord(ctx, s, id)
		}
		// If every item is applied, a cause is that of an unfinished purge.
		return cmp.Or(plans.ApplyError(outcomes, func(i int) error { return causes[i] }), cmp.Or(causes...))
	})
	o.logger.Outcomes(ctx, plans.Attempted, outcomes...)
	return outcomes, err
}

// A committer takes one item at a time through the commit protocol. It is safe for concurrent use.
type committer[S any] struct {
	target    Target[S]
	recorder  *outcomeRecorder[S]
	recoverer *recoverer[S]
	now       func() time.Time
}

// applyItem locks an item's destinations, finishes any interrupted item there, and commits the
// item unless it is already applied. The error says why the item is not applied. It adds
// to recovered the IDs of the interrupted items' plans.
func (c *committer[S]) applyItem(ctx context.Context, s store, e *entry[S], recovered *[]string) (effects.Outcome, error) {
	unknown := func(err error) (effects.Outcome, error) { return e.newOutcome(effects.Unknown, err.Error()), err }

	// A stored success is final, so it stands even if the locks cannot be taken.
	lock, interrupted, lockErr := e.lockWithInterrupted(ctx, s)
	if lockErr == nil {
		defer lock.Close()
	}
	var ownErr, blockedErr error
	for _, other := range interrupted {
		*recovered = append(*recovered, other.Plan)
		if err := c.recoverer.recoverItem(ctx, s, other); e.isSameItem(other) {
			ownErr = err
		} else if err != nil {
			blockedErr = e.blockedBy(other, err)
		}
	}
	last, err := e.lastOutcome(s)
	if last.isApplied() {
		last.AlreadyApplied = true
		return last.Outcome, onlyUnfinishedPurge(ownErr)
	}
	if last.isFinished() {
		return last.Outcome, connector.Errorf(connector.ErrConflict, "%s", last.Reason)
	}
	if i := slices.IndexFunc(interrupted, e.isSameItem); i >= 0 && ownErr != nil {
		e.Approval = interrupted[i].Approval // The outcome is that of the earlier attempt.
	}
	if err := cmp.Or(lockErr, err, ownErr); err != nil {
		return unknown(err) // Whoever holds the locks may be applying this very item.
	}
	if blockedErr != nil {
		return c.recorder.recordFailure(ctx, s, e, blockedErr)
	}
	return c.commitItem(ctx, s, e)
}

// blockedBy returns the error of an item that shares a destination with one that could not be recovered.
func (e *entry[S]) blockedBy(other *entry[S], cause error) error {
	own, others := e.destinations(), other.destinations()
	shared := slices.IndexFunc(own, func(name string) bool { return slices.Contains(others, name) })
	return connector.Errorf(connector.ErrConflict,
		"item %q of the earlier plan %s has an unknown outcome on %q; reconcile or resolve it first: %v",
		other.Item.ID, other.Plan, own[max(shared, 0)], cause)
}

// commitItem writes the intents, calls the Target, and records the outcome. The caller holds
// the locks of the destinations, which have no intents.
func (c *committer[S]) commitItem(ctx context.Context, s store, e *entry[S]) (effects.Outcome, error) {
	err := e.withStaged(s, func(staged *io.SectionReader) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		e.Started = c.now()
		if err := e.writeIntents(s); err != nil {
			return err
		}
		job := e.job()
		job.Staged = staged
		return c.callCommit(ctx, job)
	})
	if _, inDoubt := errors.AsType[inDoubtError](err); inDoubt {
		outcome := storedOutcome{Outcome: e.newOutcome(effects.Unknown, err.Error())}
		_ = c.recorder.recordOutcome(ctx, s, e, &outcome) // If this fails, the intent alone shows that the outcome is unknown.
		return outcome.Outcome, err
	}
	if err != nil {
		return c.recorder.recordFailure(ctx, s, e, err)
	}
	outcome := storedOutcome{Outcome: e.newOutcome(effects.Applied, "")}
	err = c.recorder.recordOutcome(ctx, s, e, &outcome) // If this fails, the intent stays, and Inspect will find the change.
	return outcome.Outcome, onlyUnfinishedPurge(err)
}

// onlyUnfinishedPurge returns the one kind of error that is reported for an applied item, and otherwise nil.
func onlyUnfinishedPurge(err error) error {
	if errors.Is(err, plans.ErrPurgeUnfinished) {
		return err
	}
	return nil
}

// callCommit calls the Target's Commit, and turns a panic into an error that is in doubt.
func (c *committer[S]) callCommit(ctx context.Context, job Job[S]) (err error) {
	panicked := true
	defer func() {
		if panicked {
			err = InDoubt(err)
		}
	}()
	defer fault.Recover(connector.ErrInvalid, &err)
	err = c.target.Commit(ctx, job)
	panicked = false
	return err
}
