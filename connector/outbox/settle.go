package outbox

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

// The callers of this file hold the lock of the destination.

// settle ends the intent in a file, if there is one, by asking the Target. It
// returns the item that had it, and an error if that is still unknown.
func (o *Outbox[S]) settle(ctx context.Context, f folder, intent string) (e *entry[S], err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	if e, err = read[entry[S]](f, intent); e == nil {
		return nil, err
	}
	last, err := e.lastOutcome(f)
	if err != nil {
		return e, err
	}
	if last != nil && last.Status == effects.Applied { // A failure may be of an earlier attempt.
		return e, o.record(f, e, last)
	}
	job, since := e.job(), o.now()
	if last != nil && last.Status == effects.Unknown {
		job.Doubted, since = since.Sub(last.Time), last.Time
	}
	status, reason, err := o.target.Inspect(ctx, job)
	if err != nil {
		return e, err
	}
	outcome := e.outcome(status, reason)
	if status == effects.Unknown {
		outcome.Time = since
	}
	if err := o.record(f, e, &outcome); err != nil || status != effects.Unknown {
		return e, err
	}
	return e, undecided{connector.Errorf(connector.ErrConflict, "%s", reason)}
}

// undecided is the error of an item on which the Target has answered, and cannot tell.
type undecided struct{ error }

func (u undecided) Unwrap() error { return u.error }

// record stores the outcome of an item, and unless that is unknown, ends its intent.
func (o *Outbox[S]) record(f folder, e *entry[S], outcome *effects.Outcome) error {
	outcome.Time = cmp.Or(outcome.Time, o.now())
	if err := write(f, e.Plan, outcomeFile(e.Plan, e.Number), verdict{*outcome, e.Place}); err != nil || outcome.Status == effects.Unknown {
		return err
	}
	if outcome.Status == effects.Applied {
		if err := ignore(f.Remove(stagedFile(e.Plan, e.Number)), fs.ErrNotExist); err != nil {
			return err
		}
	}
	if open, err := e.isOpen(f); !open {
		return err
	}
	return f.remove(e.intentFile())
}

// isOpen tells whether the intent on the destination is this item's.
func (e *entry[S]) isOpen(f folder) (bool, error) {
	open, err := read[entry[S]](f, e.intentFile())
	return open != nil && open.identity() == e.identity(), err
}
