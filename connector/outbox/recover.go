package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// A recoverer finds out what became of interrupted items, and records it.
type recoverer[S any] struct {
	target   Target[S]
	recorder *outcomeRecorder[S]
	logger   plans.Logger
	now      func() time.Time
}

// recoverItem finishes an interrupted item. e is the entry in its intent. If recoverItem returns nil, the item
// no longer has an intent.
//
// The caller holds the locks of the item's destinations.
func (rc *recoverer[S]) recoverItem(ctx context.Context, s store, e *entry[S]) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	outcome, err := rc.decideInterrupted(ctx, s, e)
	if err != nil {
		return err
	}
	if err := rc.recorder.recordOutcome(ctx, s, e, outcome); err != nil {
		return err
	}
	rc.logger.Outcomes(ctx, plans.Recovered, outcome.Outcome)
	if outcome.Status == effects.Unknown {
		return stillUnknownError{connector.Errorf(connector.ErrConflict, "%s", outcome.Reason)}
	}
	return nil
}

// decideInterrupted finds out what became of an item, if need be by asking the Target.
func (rc *recoverer[S]) decideInterrupted(ctx context.Context, s store, e *entry[S]) (*storedOutcome, error) {
	// Any other stored failure proves nothing: it may be that of an earlier attempt.
	last, err := e.lastOutcome(s)
	if err != nil || last.isFinished() {
		return last, err
	}
	files, _, err := e.storedIntents(s)
	if err != nil {
		return nil, err
	}
	if len(files) < len(e.destinations()) {
		if last != nil && last.Status == effects.Failed && !last.Time.Before(e.Started) {
			return last, nil
		}
		return &storedOutcome{Outcome: e.newOutcome(effects.Failed, "not applied: it was interrupted before it began")}, nil
	}

	now := rc.now()
	inDoubtSince := now
	if last != nil && last.Status == effects.Unknown {
		inDoubtSince = last.Time
	}
	job := e.job()
	job.InDoubtFor = now.Sub(inDoubtSince)
	status, reason, err := rc.target.Inspect(ctx, job)
	if err != nil {
		return nil, err
	}
	outcome := &storedOutcome{Outcome: e.newOutcome(status, reason)}
	if status == effects.Unknown {
		outcome.Time = inDoubtSince // so that InDoubtFor keeps growing
	}
	return outcome, nil
}

// reconcileItem recovers an item if it was interrupted, and returns its outcome. It is not an
// error that Inspect cannot tell. After an error the outcome is unknown.
func (rc *recoverer[S]) reconcileItem(ctx context.Context, s store, e *entry[S]) (effects.Outcome, error) {
	unknown := func(err error) (effects.Outcome, error) { return e.newOutcome(effects.Unknown, err.Error()), err }

	lock, err := s.lockDestinations(ctx, e.intentFiles())
	if err != nil {
		return unknown(err)
	}
	defer lock.Close()
	_, attempt, err := e.storedIntents(s)
	if err != nil {
		return unknown(err)
	}
	if attempt != nil {
		e.Approval = attempt.Approval
		err := rc.recoverItem(ctx, s, attempt)
		if _, stillUnknown := errors.AsType[stillUnknownError](err); err != nil && !stillUnknown {
			return unknown(err)
		}
	}
	outcome, err := e.currentOutcome(s)
	if err != nil {
		return unknown(err)
	}
	return outcome, nil
}

// A stillUnknownError says that Inspect reached the Target, but could not tell what became of an item.
type stillUnknownError struct{ error }

func (e stillUnknownError) Unwrap() error { return e.error }
