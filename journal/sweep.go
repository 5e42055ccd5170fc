package journal

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// sweepExpired is the sweep of Preview. The budget limits only the time that it spends on expired plans.
func (j *Journal) sweepExpired(ctx context.Context, budget time.Duration) {
	j.sweepDeadlines(ctx)
	j.discardExpired(ctx, budget)
}

// discardExpired discards expired plans, for at most the given time. It skips a plan with an
// unknown item. A plan that cannot be discarded waits for the next sweep.
func (j *Journal) discardExpired(ctx context.Context, budget time.Duration) {
	j.store.directory().SweepExpired(ctx, j.store.now(), budget, func(ctx context.Context, id string) {
		r, _ := j.store.readRecord(openRecordFile(id), id, nil)
		if r == nil || len(inState(r.Items, unknown)) == 0 {
			_ = j.discard(ctx, id, effects.Audit{})
		}
	})
}

// sweepAbandoned removes the staged files of each Preview whose process died, and the transient plans
// that nobody is going to apply.
func (j *Journal) sweepAbandoned(ctx context.Context) {
	j.store.directory().SweepAbandoned(func(id string) error { return j.removeAbandoned(ctx, id) })
}

// sweepAll is the sweep of Reconcile, which has no time limit. Listing many plans would make
// Reconcile slow, so a large plansDir is normally swept only by Preview. But if there has been no
// Preview for so long that every plan has expired, sweepAll sweeps a large plansDir too.
func (j *Journal) sweepAll(ctx context.Context) {
	if info, err := j.disk.Lstat(plansDir); err == nil {
		isSmall := plans.SweepPeriod(info) == time.Second // the shortest period
		allExpired := j.store.now().Sub(time.Unix(0, info.Modified)) > Lifetime
		if isSmall || allExpired {
			const noTimeLimit = math.MaxInt64
			j.discardExpired(ctx, noTimeLimit)
			_ = j.store.removeOrphans()
		}
	}
	j.sweepDeadlines(ctx)
	j.sweepAbandoned(ctx)
}

// sweepDeadlines removes the files that were kept for an undo, and whose time is up. Whatever it cannot
// remove waits for the next sweep.
func (j *Journal) sweepDeadlines(ctx context.Context) {
	now := j.store.now()
	deadlines{j.disk}.sweep(ctx, now, func(id string) error {
		if err := j.discardExpiredUndo(ctx, id, now); err != nil {
			return err
		}
		return j.store.closeUndoWindow(id, now)
	})
}

// discardExpiredUndo discards a plan that has expired with an unapplied undo in it. Such a plan has
// staged the files of the plan that it undoes, and expires when their time is up.
func (j *Journal) discardExpiredUndo(ctx context.Context, id string, now time.Time) error {
	r, err := j.store.load(id, nil)
	if err != nil {
		return ignore(err, connector.ErrNotFound)
	}
	if now.Before(r.Expires) || !slices.ContainsFunc(notInState(r.Items, applied), (*item).isUndo) {
		return nil
	}
	const maxWait = 100 * time.Millisecond // for another writer's locks
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	return j.discard(ctx, id, effects.Audit{})
}
