package journal

import (
	"context"
	"math"
	"time"

	"github.com/berthdata/berth/internal/plans"
)

// sweepExpired discards expired plans, for at most the given time. It skips a plan with an
// unknown item. A plan that cannot be discarded waits for the next sweep.
func (j *Journal) sweepExpired(ctx context.Context, budget time.Duration) {
	j.store.directory().SweepExpired(ctx, j.store.now(), budget, func(ctx context.Context, id string) {
		r, _ := j.store.readRecord(openRecordFile(id), id, nil)
		if r == nil || len(inState(r.Items, unknown)) == 0 {
			_ = j.discard(ctx, id)
		}
	})
}

// sweepAbandoned removes the staged files of each Preview whose process died.
func (j *Journal) sweepAbandoned(ctx context.Context) {
	j.store.directory().SweepAbandoned(func(id string) error {
		for _, name := range []string{recordFile(id), openRecordFile(id)} {
			if _, hasRecord, err := j.disk.lookup(name); hasRecord || err != nil {
				return err
			}
		}
		return j.discard(ctx, id)
	})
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
			j.sweepExpired(ctx, noTimeLimit)
		}
	}
	j.sweepAbandoned(ctx)
}
