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

// An item has one intent file for each of its destinations. All are durable before Commit is called,
// and none is removed until the outcome is stored. So an item that lacks one of them either never
// reached Commit, or is already decided.

// writeIntents durably marks each destination of the item as being changed by it.
func (e *entry[S]) writeIntents(s store) error {
	for _, file := range e.intentFiles() {
		if err := writeJSON(s, e.Plan, file, e); err != nil {
			return err
		}
	}
	return nil
}

// readIntents returns the items whose intents are in files, each once.
func readIntents[S any](s store, files []string) (intents []*entry[S], _ error) {
	for _, file := range files {
		e, err := readJSON[entry[S]](s, file)
		if err != nil {
			return nil, err
		}
		if e != nil && !slices.ContainsFunc(intents, e.isSameItem) {
			intents = append(intents, e)
		}
	}
	return intents, nil
}

// recoverItem finishes an interrupted item, by asking the Target what became of it. If it
// returns nil, the item no longer has an intent.
//
// The caller holds the locks of the item's destinations.
func (o *Outbox[S]) recoverItem(ctx context.Context, s store, e *entry[S]) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	last, err := e.lastOutcome(s)
	if err != nil {
		return err
	}
	// A stored success is final. A stored failure is not: it may be that of an earlier attempt.
	if isApplied(last) {
		return o.recordOutcome(s, e, last)
	}
	stored, err := e.storedIntents(s)
	if err != nil {
		return err
	}
	if len(stored) < len(e.destinations()) {
		if last == nil || last.Status == effects.Unknown {
			last = new(e.newOutcome(effects.Failed, "not applied: it was interrupted before it began"))
		}
		return o.recordOutcome(s, e, last)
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
		return err
	}

	outcome := e.newOutcome(status, reason)
	if status == effects.Unknown {
		outcome.Time = inDoubtSince // so that InDoubtFor keeps growing
	}
	if err := o.recordOutcome(s, e, &outcome); err != nil || status != effects.Unknown {
		return err
	}
	return stillUnknownError{connector.Errorf(connector.ErrConflict, "%s", reason)}
}

// A stillUnknownError says that Inspect reached the Target, but could not tell what became of an item.
type stillUnknownError struct{ error }

func (e stillUnknownError) Unwrap() error { return e.error }

// recordOutcome stores an item's outcome durably, and sets its Time if that is zero. Unless
// the outcome is unknown, it then removes the item's intents.
//
// The caller holds the locks of the item's destinations.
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
	intents, err := e.storedIntents(s)
	for _, file := range intents {
		err = cmp.Or(err, s.removeDurably(file))
	}
	return err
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
	return slices.CompactFunc(intents, (*entry[S]).isSameItem), err
}
