package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// An outcomeRecorder makes the outcome of an item durable, and then removes what the item no longer needs.
type outcomeRecorder[S any] struct {
	records *recordStore[S]
	now     func() time.Time
}

// recordOutcome stores an item's outcome durably, and sets its Time if that is zero. Unless
// the outcome is unknown, it then removes the item's intents.
//
// The caller holds the locks of the item's destinations.
func (rec *outcomeRecorder[S]) recordOutcome(ctx context.Context, s store, e *entry[S], outcome *storedOutcome) error {
	if err := rec.storeOutcome(s, e, outcome); err != nil || outcome.Status == effects.Unknown {
		return err
	}
	if outcome.isApplied() { // The intent stays until this is done, so recovery repeats it.
		if err := rec.purgeOtherPlans(ctx, s, e); err != nil {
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
func (rec *outcomeRecorder[S]) storeOutcome(s store, e *entry[S], outcome *storedOutcome) error {
	outcome.Time, outcome.TargetID = cmp.Or(outcome.Time, rec.now()), e.TargetID
	if outcome.isFinished() {
		outcome.Entry = withoutValues[*struct{}](e)
	}
	if err := writeJSON(s, e.Plan, outcomeFile(e.Plan, e.Number), outcome); err != nil || !outcome.isFinished() {
		return err
	}
	return ignore(s.Remove(stagedFile(e.Plan, e.Number)), fs.ErrNotExist)
}

func (rec *outcomeRecorder[S]) recordFailure(ctx context.Context, s store, e *entry[S], cause error) (effects.Outcome, error) {
	outcome := storedOutcome{Outcome: e.newOutcome(effects.Failed, cause.Error())}
	outcome.Conflict = errors.Is(cause, connector.ErrConflict)
	_, isStale := errors.AsType[staleError](cause)
	outcome.Final = isStale && outcome.Conflict
	if err := rec.recordOutcome(ctx, s, e, &outcome); err != nil {
		cause = fmt.Errorf("%w; recording that failure also failed: %v", cause, err) //nolint:errorlint // An error must match only one sentinel.
	}
	return outcome.Outcome, cause
}
