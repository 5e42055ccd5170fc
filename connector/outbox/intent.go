package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// An item has one intent file for each of its destinations. All are durable before Commit is called,
// and none is removed until the outcome is stored. So an item that lacks one of them either never
// reached Commit, or is already decided.

// writeIntents durably marks each destination of the item as being changed by it.
func (e *entry[S]) writeIntents(s store) error {
	intent := *e
	intent.Item = withoutSamples(e.Item)
	for _, file := range e.intentFiles() {
		if err := writeJSON(s, e.Plan, file, intent); err != nil {
			return err
		}
	}
	return nil
}

// readIntent returns the entry in an intent file, or nil if there is no such file.
func readIntent[S any](s store, file string) (*entry[S], error) {
	e, err := readJSON[entry[S]](s, file)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("another user's item on the same table or path was interrupted, and that user must reconcile it: %w", err)
	}
	return e, err
}

// readIntents returns the items whose intents are in files, each once.
func readIntents[S any](s store, files []string) (intents []*entry[S], _ error) {
	for _, file := range files {
		e, err := readIntent[S](s, file)
		if err != nil {
			return nil, err
		}
		if e != nil && !slices.ContainsFunc(intents, e.isSameItem) {
			intents = append(intents, e)
		}
	}
	return intents, nil
}

// recoverItem finishes an interrupted item. e is the entry in its intent. If recoverItem returns nil, the item
// no longer has an intent.
//
// The caller holds the locks of the item's destinations.
func (o *Outbox[S]) recoverItem(ctx context.Context, s store, e *entry[S]) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	outcome, err := o.decideInterrupted(ctx, s, e)
	if err != nil {
		return err
	}
	if err := o.recordOutcome(ctx, s, e, outcome); err != nil {
		return err
	}
	o.logger.Outcomes(ctx, plans.Recovered, outcome.Outcome)
	if outcome.Status == effects.Unknown {
		return stillUnknownError{connector.Errorf(connector.ErrConflict, "%s", outcome.Reason)}
	}
	return nil
}

// decideInterrupted finds out what became of an item, if need be by asking the Target.
func (o *Outbox[S]) decideInterrupted(ctx context.Context, s store, e *entry[S]) (*storedOutcome, error) {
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

	now := o.now()
	inDoubtSince := now
	if last != nil && last.Status == effects.Unknown {
		inDoubtSince = last.Time
	}
	job := e.job()
	job.InDoubtFor = now.Sub(inDoubtSince)
	status, reason, err := o.target.Inspect(ctx, job)
	if err != nil {
		return nil, err
	}
	outcome := &storedOutcome{Outcome: e.newOutcome(status, reason)}
	if status == effects.Unknown {
		outcome.Time = inDoubtSince // so that InDoubtFor keeps growing
	}
	return outcome, nil
}

// A stillUnknownError says that Inspect reached the Target, but could not tell what became of an item.
type stillUnknownError struct{ error }

func (e stillUnknownError) Unwrap() error { return e.error }

// recordOutcome stores an item's outcome durably, and sets its Time if that is zero. Unless
// the outcome is unknown, it then removes the item's intents.
//
// The caller holds the locks of the item's destinations.
func (o *Outbox[S]) recordOutcome(ctx context.Context, s store, e *entry[S], outcome *storedOutcome) error {
	if err := o.storeOutcome(s, e, outcome); err != nil || outcome.Status == effects.Unknown {
		return err
	}
	if outcome.isApplied() { // The intent stays until this is done, so recovery repeats it.
		if err := o.purgeOtherPlans(ctx, s, e); err != nil {
			return plans.UnfinishedPurge(e.Plan, err)
		}
	}
	intents, _, err := e.storedIntents(s)
	for _, file := range intents {
		err = cmp.Or(err, s.removeDurably(file))
	}
	return err
}

// storeOutcome writes the outcome file. If the item is finished, it then removes the staged file.
func (o *Outbox[S]) storeOutcome(s store, e *entry[S], outcome *storedOutcome) error {
	outcome.Time, outcome.TargetID = cmp.Or(outcome.Time, o.now()), e.TargetID
	if outcome.isFinished() {
		outcome.Entry = withoutValues[*struct{}](e)
	}
	if err := writeJSON(s, e.Plan, outcomeFile(e.Plan, e.Number), outcome); err != nil || !outcome.isFinished() {
		return err
	}
	return ignore(s.Remove(stagedFile(e.Plan, e.Number)), fs.ErrNotExist)
}

// listIntents returns this Target's items that are running or were interrupted, oldest first.
// It leaves out those of other users, and takes no lock.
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
		err = cmp.Or(err, ignore(readErr, fs.ErrPermission))
	}
	slices.SortFunc(intents, func(a, b *entry[S]) int {
		return cmp.Or(cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.Number, b.Number))
	})
	return slices.CompactFunc(intents, (*entry[S]).isSameItem), err
}
