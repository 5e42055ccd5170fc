package journal

import (
	"context"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/transient"
)

// Discard removes a plan and its staged files, as [effects.Applier] describes. It discards the
// whole plan, even if it is given only some items of it. Discarding a plan that no longer
// exists changes nothing. The files that are kept for an undo of the plan stay until their time is up.
func (j *Journal) Discard(ctx context.Context, plan *effects.Plan) error {
	if plan == nil {
		return plans.ErrNilPlan
	}
	audit, err := plans.AuditFrom(ctx)
	if err != nil {
		return err
	}
	defer transient.Release(ctx, plan.ID)
	return j.discard(ctx, plan.ID, audit)
}

func (j *Journal) discard(ctx context.Context, id string, audit effects.Audit) error {
	err := j.protocol.withRecoveredPlan(ctx, id, func(r *record) error {
		if err := r.checkRejection(audit); err != nil {
			return err
		}
		if err := j.store.retainRecord(r); err != nil {
			return err
		}
		return j.discardRecovered(ctx, r, audit)
	})
	if ignore(err, connector.ErrNotFound) != nil || !plans.IsID(id) {
		return err
	}
	if wasGone := err != nil; wasGone && !audit.IsZero() {
		if logged, _ := j.store.readRecord(logRecordFile(id), id, nil); logged != nil {
			if err := logged.checkRejection(audit); err != nil {
				return err
			}
		}
	}
	if err := j.store.finishDiscard(id); err != nil {
		return err
	}
	return j.store.trimLog()
}
