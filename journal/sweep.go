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
// Reconcile slow, so it leaves a large directory to the Previews that keep adding to it. If they
// have stopped for so long that every plan has expired, it sweeps that directory too.
func (j *Journal) sweepAll(ctx context.Context) {
	if info, err := j.disk.Lstat(plansDir); err == nil {
		isSmall := plans.SweepPeriod(info) == time.Second
		allExpired := j.store.now().Sub(time.Unix(0, info.Modified)) > Lifetime
		if isSmall || allExpired {
			j.sweepExpired(ctx, math.MaxInt64)
		}
	}
	j.sweepAbandoned(ctx)
}
