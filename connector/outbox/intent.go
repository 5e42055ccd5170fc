package outbox

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// recoverIntent finishes the interrupted item whose intent is in intentFile, by asking the
// Target what became of it. It returns that item, or nil if the file is missing or unreadable.
// If the error is nil, the destination no longer has an intent.
//
// The caller holds the lock of the destination.
func (o *Outbox[S]) recoverIntent(ctx context.Context, s store, intentFile string) (e *entry[S], err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if e, err = readJSON[entry[S]](s, intentFile); e == nil {
		return nil, err
	}
	last, err := e.lastOutcome(s)
	if err != nil {
		return e, err
	}
	// A stored success is final. A stored failure is not: it may be that of an earlier attempt.
	if isApplied(last) {
		return e, o.recordOutcome(s, e, last)
	}

	now := o.now()
	inDoubtSince := now
	if last != nil && last.Status == effects.Unknown {
		inDoubtSince = last.Time
	}
	job := e.job()
	job.InDoubtFor = now.Sub(inDoubtSince)
	status, reason, err := o.target.Inspect(ctx, job)
	if err != nil {
		return e, err
	}

	outcome := e.newOutcome(status, reason)
	if status == effects.Unknown {
		outcome.Time = inDoubtSince // so that InDoubtFor keeps growing
	}
	if err := o.recordOutcome(s, e, &outcome); err != nil || status != effects.Unknown {
		return e, err
	}
	return e, stillUnknownError{connector.Errorf(connector.ErrConflict, "%s", reason)}
}

// A stillUnknownError says that Inspect reached the Target, but could not tell what became of an item.
type stillUnknownError struct{ error }

func (e stillUnknownError) Unwrap() error { return e.error }

// recordOutcome stores an item's outcome durably, and sets its Time if that is zero. Unless
// the outcome is unknown, it then removes the item's intent.
//
// The caller holds the lock of the destination.
func (o *Outbox[S]) recordOutcome(s store, e *entry[S], outcome *effects.Outcome) error {
	outcome.Time = cmp.Or(outcome.Time, o.now())
	if err := writeJSON(s, e.Plan, outcomeFile(e.Plan, e.Number), storedOutcome{*outcome, e.TargetID}); err != nil {
		return err
	}
	if outcome.Status == effects.Unknown {
		return nil
	}
	if outcome.Status == effects.Applied {
		if err := ignore(s.Remove(stagedFile(e.Plan, e.Number)), fs.ErrNotExist); err != nil {
			return err
		}
	}
	if hasIntent, err := e.hasIntent(s); !hasIntent {
		return err
	}
	return s.removeDurably(e.intentFile())
}

// listIntents returns this Target's items that are running or were interrupted, oldest first.
// It takes no lock.
func (o *Outbox[S]) listIntents() (intents []*entry[S], err error) {
	s, err := o.location.open()
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	defer s.Close()
	names, err := s.list(intentsDir)
	for _, name := range names {
		e, readErr := readIfOwned[entry[S]](s, intentsDir+"/"+name, o.opts.TargetID)
		if e != nil {
			intents = append(intents, e)
		}
		err = cmp.Or(err, readErr)
	}
	slices.SortFunc(intents, func(a, b *entry[S]) int {
		return cmp.Or(cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.Number, b.Number))
	})
	return intents, err
}
