package journal

import (
	"context"
	"errors"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/transient"
)

// handOver passes on the draft of a plan that has just been saved. That of a transient plan goes to its
// scope. That of any other plan becomes its entry in waitingDir.
func (s planStore) handOver(draft *plans.Draft, id string, scope *transient.Scope) {
	if scope == nil {
		s.directory().MoveDraft(id, waitingFile(id))
		draft.Abandon()
		return
	}
	scope.Hold(id, func() {
		_, isFinished, _ := s.disk.lookup(finishedTextFile(id))
		if _, exists, err := s.disk.lookup(recordFile(id)); isFinished || !exists && err == nil {
			draft.End()
		} else {
			draft.Abandon()
		}
	})
}

var errUndecided = errors.New("the plan has an undecided item")

// removeAbandoned removes what is left of a plan whose draft nobody holds. That is the staged files
// of an unfinished Preview, or a transient plan with an item left to apply.
func (s *sweeper) removeAbandoned(ctx context.Context, id string) error {
	r, err := s.store.load(id, nil)
	switch {
	case errors.Is(err, connector.ErrNotFound):
	case err != nil:
		return err
	case !r.Transient:
		s.store.directory().MoveDraft(id, waitingFile(id))
		return nil
	case r.hasUndecidedItem():
		return errUndecided
	case !r.isOpen && !r.hasPendingItem():
		return nil
	}
	const maxWait = 100 * time.Millisecond // for another writer's locks
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	return s.discarder.discard(ctx, id, effects.Audit{})
}
