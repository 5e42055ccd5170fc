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
	return j.discarder.discard(ctx, plan.ID, audit)
}

// A discarder ends plans, for [Journal.Discard] and for the sweeps.
type discarder struct {
	protocol *protocol
	store    planStore
	log      *logStore
	windows  *undoWindowStore
	orphans  *orphanRemover
	logger   plans.Logger
}

func (d *discarder) discard(ctx context.Context, id string, audit effects.Audit) error {
	err := d.protocol.withRecoveredPlan(ctx, id, func(r *record) error {
		if err := r.checkRejection(audit); err != nil {
			return err
		}
		if err := d.windows.retainRecord(r); err != nil {
			return err
		}
		return d.discardRecovered(ctx, r, audit)
	})
	if ignore(err, connector.ErrNotFound) != nil || !plans.IsID(id) {
		return err
	}
	if wasGone := err != nil; wasGone && !audit.IsZero() {
		if logged, _ := d.log.read(id); logged != nil {
			if err := logged.checkRejection(audit); err != nil {
				return err
			}
		}
	}
	if err := d.orphans.finishDiscard(id); err != nil {
		return err
	}
	return d.log.trim()
}

// discardRecovered ends a plan that the caller has locked and recovered. If audit is not zero,
// the log keeps it as the resolution of the items that are not applied.
func (d *discarder) discardRecovered(ctx context.Context, r *record, audit effects.Audit) error {
	d.logger.Outcomes(ctx, plans.Recovered, r.outcomes(r.interrupted)...)
	if err := d.log.storePolicy(); err != nil {
		return err
	}
	if err := d.store.discardRecord(r, audit); err != nil {
		return err
	}
	d.logger.Discarded(ctx, r.ID, audit)
	return nil
}
