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

// A sweeper removes what has outlived its use: expired plans, abandoned previews, and the files of undo
// windows that have closed. A sweep reports no error. Whatever it cannot remove waits for the next one.
type sweeper struct {
	disk      disk
	store     planStore
	windows   *undoWindowStore
	orphans   *orphanRemover
	discarder *discarder
}

// sweepExpired is the sweep of Preview. The budget limits only the time that it spends on expired plans.
func (s *sweeper) sweepExpired(ctx context.Context, budget time.Duration) {
	s.sweepDeadlines(ctx)
	s.discardExpired(ctx, budget)
}

// discardExpired discards expired plans, for at most the given time. It skips a plan with an
// unknown item. A plan that cannot be discarded waits for the next sweep.
func (s *sweeper) discardExpired(ctx context.Context, budget time.Duration) {
	s.store.directory().SweepExpired(ctx, s.store.now(), budget, func(ctx context.Context, id string) {
		r, _ := s.store.readRecord(openRecordFile(id), id, nil)
		if r == nil || len(inState(r.Items, unknown)) == 0 {
			_ = s.discarder.discard(ctx, id, effects.Audit{})
		}
	})
}

// sweepAbandoned removes the staged files of each Preview whose process died, and the transient plans
// that nobody is going to apply.
func (s *sweeper) sweepAbandoned(ctx context.Context) {
	s.store.directory().SweepAbandoned(func(id string) error { return s.removeAbandoned(ctx, id) })
}

// sweepAll is the sweep of Reconcile, which has no time limit. Listing many plans would make
// Reconcile slow, so a large plansDir is normally swept only by Preview. But if there has been no
// Preview for so long that every plan has expired, sweepAll sweeps a large plansDir too.
func (s *sweeper) sweepAll(ctx context.Context) {
	if info, err := s.disk.Lstat(plansDir); err == nil {
		isSmall := plans.SweepPeriod(info) == time.Second // the shortest period
		allExpired := s.store.now().Sub(time.Unix(0, info.Modified)) > Lifetime
		if isSmall || allExpired {
			const noTimeLimit = math.MaxInt64
			s.discardExpired(ctx, noTimeLimit)
			_ = s.orphans.removeOrphans()
		}
	}
	s.sweepDeadlines(ctx)
	s.sweepAbandoned(ctx)
}

// sweepDeadlines removes the files that were kept for an undo, and whose time is up. Whatever it cannot
// remove waits for the next sweep.
func (s *sweeper) sweepDeadlines(ctx context.Context) {
	now := s.store.now()
	deadlines{s.disk}.sweep(ctx, now, func(id string) error {
		if err := s.discardExpiredUndo(ctx, id, now); err != nil {
			return err
		}
		return s.windows.closeUndoWindow(id, now)
	})
}

// discardExpiredUndo discards a plan that has expired with an unapplied undo in it. Such a plan has
// staged the files of the plan that it undoes, and expires when their time is up.
func (s *sweeper) discardExpiredUndo(ctx context.Context, id string, now time.Time) error {
	r, err := s.store.load(id, nil)
	if err != nil {
		return ignore(err, connector.ErrNotFound)
	}
	if now.Before(r.Expires) || !slices.ContainsFunc(notInState(r.Items, applied), (*item).isUndo) {
		return nil
	}
	const maxWait = 100 * time.Millisecond // for another writer's locks
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	return s.discarder.discard(ctx, id, effects.Audit{})
}
