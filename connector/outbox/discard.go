package outbox

import (
	"context"
	"errors"
	"io/fs"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Discard implements [effects.Applier]. It discards the whole plan, even if it is given only
// some items of it. Discarding a plan that no longer exists does nothing.
func (o *Outbox[S]) Discard(ctx context.Context, plan *effects.Plan) error {
	if plan == nil {
		return plans.ErrNilPlan
	}
	if err := o.discard(ctx, plan.ID); !errors.Is(err, connector.ErrNotFound) {
		return err
	}
	return o.finishDiscard(plan.ID)
}

// discard removes a plan's record and staged files, and keeps its outcomes for the log. It
// fails with connector.ErrNotFound if this Target has no record of the plan.
func (o *Outbox[S]) discard(ctx context.Context, id string) error {
	return o.withPlan(ctx, id, exclusive, func(s store, r *record[S]) error {
		for _, e := range r.Entries {
			if outcome, _ := o.reconcileItem(ctx, s, e); outcome.Status == effects.Unknown {
				return plans.CannotDiscard(outcome)
			}
		}
		// An earlier call may have removed an intent and failed to fsync that. If a power cut
		// brought the intent back without its plan, it could never be recovered or resolved.
		if err := s.SyncDir(intentsDir); err != nil {
			return err
		}
		if err := s.removeDurably(recordFile(id)); err != nil {
			return err
		}
		return s.removeFiles(id, keepOutcomes)
	})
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
	if err := s.SyncDir(planDir(id)); err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	return s.removeFilesIfNoRecord(id, keepOutcomes)
}

// sweep removes expired plans, and the files of processes that died during Preview. A plan
// that cannot be discarded waits for the next sweep. A plan of another Target waits for a
// sweep by that Target's Outbox.
func (o *Outbox[S]) sweep(ctx context.Context, s store) error {
	s.plans().SweepAbandoned(func(id string) error { return s.removeFilesIfNoRecord(id, keepOutcomes) })
	info, err := s.Lstat(plansDir)
	if err != nil {
		return err
	}
	s.plans().SweepExpired(ctx, o.now(), plans.SweepBudget(info, o.now()), func(ctx context.Context, id string) {
		_ = o.discard(ctx, id)
		_ = s.removeFilesIfNoRecord(id, removeEverything)
	})
	return nil
}
