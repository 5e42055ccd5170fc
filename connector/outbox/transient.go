package outbox

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

var errInterrupted = errors.New("the plan has an interrupted item")

// sweepAbandoned removes the staged files of each Preview whose process died, and the transient plans
// that nobody is going to apply. It does not contact the Target.
func (o *Outbox[S]) sweepAbandoned(ctx context.Context, s store) {
	s.plans().SweepAbandoned(func(id string) error {
		if s.hasEnded(id) {
			return o.finishDiscard(id)
		}
		r, err := o.readUnfinishedRecord(s, id) // It fails for the plan of another Target, whose own sweep decides.
		if r == nil || !r.Transient {
			return err
		}
		for _, e := range r.Entries {
			if _, attempt, err := e.storedIntents(s); attempt != nil || err != nil {
				return errors.Join(errInterrupted, err)
			}
		}
		const maxWait = 100 * time.Millisecond // for another writer's locks
		ctx, cancel := context.WithTimeout(ctx, maxWait)
		defer cancel()
		return o.discard(ctx, id, effects.Audit{})
	})
}

// hasEnded reports whether a plan certainly has no item left to apply, because its record is gone or empty.
func (s store) hasEnded(id string) bool {
	info, err := s.Lstat(recordFile(id))
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size == 0
}

// releaseTransient ends the draft of a transient plan, after the store in which it began has been closed.
func (o *Outbox[S]) releaseTransient(draft *plans.Draft, id string) {
	s, err := o.location.open()
	if err != nil {
		draft.Abandon()
		return
	}
	defer s.Close()
	if s.hasEnded(id) {
		s.plans().RemoveDraft(id)
	}
	draft.Abandon()
}
