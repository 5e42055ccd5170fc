package outbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/transient"
)

// Discard implements [effects.Applier]. It discards the whole plan, even if it is given only
// some items of it. Discarding a plan that no longer exists changes nothing.
func (o *Outbox[S]) Discard(ctx context.Context, plan *effects.Plan) error {
	if plan == nil {
		return plans.ErrNilPlan
	}
	audit, err := plans.AuditFrom(ctx)
	if err != nil {
		return err
	}
	defer transient.Release(ctx, plan.ID)
	if err := o.discarder.discard(ctx, plan.ID, audit); !errors.Is(err, connector.ErrNotFound) {
		return err
	}
	if !audit.IsZero() {
		logged, err := o.log.endedOutcomes(plan.ID)
		if err := cmp.Or(ignore(err, connector.ErrNotFound), plans.CheckRejection(logged, audit)); err != nil {
			return err
		}
	}
	return o.discarder.finishDiscard(plan.ID)
}

// A discarder removes plans, once the outcome of each of their items is known.
type discarder[S any] struct {
	location  *location
	targetID  string
	records   *recordStore[S]
	log       *outcomeLog
	recoverer *recoverer[S]
	logger    plans.Logger
	now       func() time.Time
}

// discard removes a plan's record and staged files, and keeps its outcomes for the log. It
// fails with connector.ErrNotFound if this Target has no record of the plan.
func (d *discarder[S]) discard(ctx context.Context, id string, audit effects.Audit) error {
	return d.records.withPlan(ctx, id, exclusive, func(s store, r *record[S]) error {
		outcomes := make([]effects.Outcome, len(r.Entries))
		for i, e := range r.Entries {
			if outcomes[i], _ = d.recoverer.reconcileItem(ctx, s, e); outcomes[i].Status == effects.Unknown {
				_ = d.records.reduceRecord(ctx, s, id) // Earlier items may have been recovered.
				return plans.CannotDiscard(outcomes[i])
			}
		}
		if err := plans.CheckRejection(outcomes, audit); err != nil {
			return err
		}
		lock, err := s.lockRecordFile(ctx, id)
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := d.logDiscard(s, id, outcomes, audit); err != nil {
			return err
		}
		// An earlier call may have removed an intent and failed to fsync that. If a power cut
		// brought the intent back without its plan, it could never be recovered or resolved.
		if err := s.SyncDir(intentsDir); err != nil {
			return err
		}
		draft := s.plans().Reopen(id)
		defer draft.Abandon()
		if err := s.removeDurably(recordFile(id)); err != nil {
			return err
		}
		d.logger.Discarded(ctx, id, audit)
		if err := s.removeFiles(id, keepOutcomes); err != nil {
			return err
		}
		draft.End()
		return nil
	})
}

// logDiscard writes a plan's outcomes to the log if its outcome files do not tell all. They do not if
// the discard is a rejection, or if only some of the items were attempted.
func (d *discarder[S]) logDiscard(s store, id string, outcomes []effects.Outcome, audit effects.Audit) error {
	if err := d.log.storePolicy(s, id); err != nil {
		return err
	}
	rejected, waitingCount := false, 0
	for i := range outcomes {
		if plans.Reject(&outcomes[i], audit, d.now()) {
			rejected = true
		} else if outcomes[i].Status == effects.Waiting {
			waitingCount++
		}
	}
	file := logFile(d.targetID, id)
	if partlyAttempted := waitingCount > 0 && waitingCount < len(outcomes); rejected || partlyAttempted {
		return writeToLog(s, id, file, outcomes)
	}
	return s.removeDurably(file) // An interrupted Discard may have left it, and it is out of date.
}

// finishDiscard completes a Discard that was interrupted after it had removed the record.
func (d *discarder[S]) finishDiscard(id string) error {
	if !plans.IsID(id) {
		return nil
	}
	s, err := d.location.open()
	if err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	defer s.Close()
	return s.finishDiscard(id)
}

func (s store) finishDiscard(id string) error {
	// The removal of the record must be durable before the plan's files go.
	if err := s.SyncDir(planDir(id)); err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	return s.removeFilesIfNoRecord(id, keepOutcomes)
}
