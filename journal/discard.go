package journal

import (
	"context"
	"io/fs"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// Discard removes a plan and its staged files, as [effects.Applier] describes. It discards the
// whole plan, even if it is given only some items of it. Discarding a plan that no longer
// exists does nothing. The files that are kept for an undo of the plan stay until their time is up.
func (j *Journal) Discard(ctx context.Context, plan *effects.Plan) error {
	if plan == nil {
		return plans.ErrNilPlan
	}
	audit, err := plans.AuditFrom(ctx)
	if err != nil {
		return err
	}
	return j.discard(ctx, plan.ID, audit)
}

func (j *Journal) discard(ctx context.Context, id string, audit effects.Audit) error {
	err := j.protocol.withRecoveredPlan(ctx, id, func(r *record) error {
		if err := j.store.retainRecord(r); err != nil {
			return err
		}
		return j.discardRecovered(ctx, r, audit)
	})
	if ignore(err, connector.ErrNotFound) != nil || !plans.IsID(id) {
		return err
	}
	// The removal of the record must be durable before the plan's files go. If the record was already gone,
	// the process that removed it may have died before this fsync.
	if err := j.disk.syncDirs(logDir, planDir(id)); err != nil {
		return ignore(err, fs.ErrNotExist)
	}
	if err := j.store.retainFiles(id); err != nil {
		return err
	}
	if err := j.store.removePlanDir(id); err != nil {
		return err
	}
	return j.store.trimLog()
}
