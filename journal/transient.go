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
func (j *Journal) handOver(draft *plans.Draft, id string, scope *transient.Scope) {
	if scope == nil {
		j.store.directory().MoveDraft(id, waitingFile(id))
		draft.Abandon()
		return
	}
	scope.Hold(id, func() {
		_, isFinished, _ := j.disk.lookup(finishedTextFile(id))
		if _, exists, err := j.disk.lookup(recordFile(id)); isFinished || !exists && err == nil {
			draft.End()
		} else {
			draft.Abandon()
		}
	})
}

var errUndecided = errors.New("the plan has an undecided item")

// removeAbandoned removes what is left of a plan whose draft nobody holds. That is the staged files
// of an unfinished Preview, or a transient plan with an item left to apply.
func (j *Journal) removeAbandoned(ctx context.Context, id string) error {
	r, err := j.store.load(id, nil)
	switch {
	case errors.Is(err, connector.ErrNotFound):
	case err != nil:
		return err
	case !r.Transient:
		j.store.directory().MoveDraft(id, waitingFile(id))
		return nil
	case r.hasUndecidedItem():
		return errUndecided
	case !r.isOpen && !r.hasPendingItem():
		return nil
	}
	const maxWait = 100 * time.Millisecond // for another writer's locks
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	return j.discard(ctx, id, effects.Audit{})
}
