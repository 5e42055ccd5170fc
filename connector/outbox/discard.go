package outbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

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
	if err := o.discard(ctx, plan.ID, audit); !errors.Is(err, connector.ErrNotFound) {
		return err
	}
	if !audit.IsZero() {
		logged, err := o.endedOutcomes(plan.ID)
		if err := cmp.Or(ignore(err, connector.ErrNotFound), plans.CheckRejection(logged, audit)); err != nil {
			return err
		}
	}
	return o.finishDiscard(plan.ID)
}

// discard removes a plan's record and staged files, and keeps its outcomes for the log. It
// fails with connector.ErrNotFound if this Target has no record of the plan.
func (o *Outbox[S]) discard(ctx context.Context, id string, audit effects.Audit) error {
	return o.withPlan(ctx, id, exclusive, func(s store, r *record[S]) error {
		outcomes := make([]effects.Outcome, len(r.Entries))
		for i, e := range r.Entries {
			if outcomes[i], _ = o.reconcileItem(ctx, s, e); outcomes[i].Status == effects.Unknown {
				_ = o.reduceRecord(ctx, s, id) // Earlier items may have been recovered.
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
		if err := o.logDiscard(s, id, outcomes, audit); err != nil {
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
		o.logger.Discarded(ctx, id, audit)
		if err := s.removeFiles(id, keepOutcomes); err != nil {
			return err
		}
		draft.End()
		return nil
	})
}

// logDiscard writes a plan's outcomes to the log if its outcome files do not tell all. They do not if
// the discard is a rejection, or if only some of the items were attempted.
func (o *Outbox[S]) logDiscard(s store, id string, outcomes []effects.Outcome, audit effects.Audit) error {
	if err := o.storeLogPolicy(s, id); err != nil {
		return err
	}
	rejected, waitingCount := false, 0
	for i := range outcomes {
		if plans.Reject(&outcomes[i], audit, o.now()) {
			rejected = true
		} else if outcomes[i].Status == effects.Waiting {
			waitingCount++
		}
	}
	file := logFile(o.opts.TargetID, id)
	if partlyAttempted := waitingCount > 0 && waitingCount < len(outcomes); rejected || partlyAttempted {
		return writeToLog(s, id, file, outcomes)
	}
	return s.removeDurably(file) // An interrupted Discard may have left it, and it is out of date.
}

// finishDiscard completes a Discard that was interrupted after it had removed the record.
func (o *Outbox[S]) finishDiscard(id string) error {
	if !plans.IsID(id) {
		return nil
	}
	s, err := o.location.open()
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

// archive moves the outcomes of an expired plan that has no record to the log of its Target, and removes the plan's directory.
func (s store) archive(id string) error {
	if _, err := s.Lstat(recordFile(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	stored, err := s.readOutcomeFiles(id)
	if err != nil {
		return err
	}
	if len(stored) > 0 {
		targetID := stored[0].TargetID
		outcomes, err := s.readOutcomes(id, targetID)
		if err != nil {
			return err
		}
		if err := writeToLog(s, id, logFile(targetID, id), outcomes); err != nil {
			return err
		}
	}
	return s.removeFiles(id, removeEverything)
}

// sweep removes expired plans, what the log's policy does not keep, and what dead processes
// have abandoned. A plan that cannot be discarded waits for the next sweep. A plan of another Target
// waits for a sweep by that Target's Outbox.
func (o *Outbox[S]) sweep(ctx context.Context, s store) error {
	o.sweepAbandoned(ctx, s)
	info, err := s.Lstat(plansDir)
	if err != nil {
		return err
	}
	budget := plans.SweepBudget(info, o.now())
	if budget == 0 {
		return nil
	}
	s.plans().SweepExpired(ctx, o.now(), budget, func(ctx context.Context, id string) {
		_ = o.discard(ctx, id, effects.Audit{}) // The caller's audit is about another plan.
		_ = s.archive(id)
	})
	_ = o.log(s).Trim(o.now())
	return nil
}
