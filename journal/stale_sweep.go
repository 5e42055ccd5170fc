package journal

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/plans"
)

// A staleSweeper fails the waiting items that can never be applied, and frees their staged files.
//
// A plan may become stale while it waits, and its staged files then keep rows that its table has lost. The
// sweeps in this file find such plans without an Apply. They look only at the plans in waitingDir, so finished
// plans cost them nothing. That directory is never fsynced. If a power cut loses an entry, the plan stays
// until it is applied or discarded, or expires.
//
// Discard removes the entry last, so the sweeps also find the files of a Discard that was interrupted.
type staleSweeper struct {
	disk     disk
	store    planStore
	orphans  *orphanRemover
	protocol *protocol
	logger   plans.Logger
}

func waitingFile(id string) string { return waitingDir + "/" + id }

// maySweep reports whether an item waits, and is not an undo. The staged files of an undo are hard links to files
// that are kept anyway, for as long as its plan lasts. One of those may be back in the root, and removing a
// link would change its version, and so fail the plans that are waiting on its table.
func (r *record) maySweep(it *item) bool { return it.isPending() && r.Summaries[it.ID].Undoes == "" }

// sweepAll is the sweep of Reconcile, which examines every waiting plan.
func (s *staleSweeper) sweepAll(ctx context.Context) {
	waiting, _ := plans.List(s.disk, waitingDir)
	for _, e := range waiting {
		if ctx.Err() == nil && s.looksStale(ctx, e.Name) {
			_ = s.failStaleItems(ctx, e.Name)
		}
	}
}

// sweepSome is the periodic sweep of Preview. Most waiting plans are not stale, and every sweep would examine
// them again. So it examines only a few small ones, which it picks at random so that each has its turn.
func (s *staleSweeper) sweepSome(ctx context.Context, budget time.Duration) {
	const (
		alwaysExamined = 4
		searchShare    = 50 // Any more plans are examined only within this fraction of the budget.
		maxRecordBytes = 256 << 10
	)
	if budget == 0 {
		return
	}
	waiting, _ := s.disk.ReadDir(waitingDir)
	rand.Shuffle(len(waiting), func(a, b int) { waiting[a], waiting[b] = waiting[b], waiting[a] })
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	var wasted time.Duration
	for i, e := range waiting {
		if ctx.Err() != nil || i >= alwaysExamined && wasted > budget/searchShare {
			return
		}
		if !plans.IsID(e.Name) {
			continue
		}
		start := time.Now()
		info, _, _ := s.disk.lookup(recordFile(e.Name))
		if info.Size <= maxRecordBytes && s.looksStale(ctx, e.Name) {
			_ = s.failStaleItems(ctx, e.Name)
		} else {
			wasted += time.Since(start)
		}
	}
}

// looksStale reports whether a waiting plan seems to have a stale item. It takes no lock and hashes no
// file. If the plan no longer waits, it removes what is left of that.
func (s *staleSweeper) looksStale(ctx context.Context, id string) bool {
	r, err := s.store.load(id, nil)
	switch {
	case errors.Is(err, connector.ErrNotFound): // A Discard was interrupted, or has yet to finish.
		_ = s.orphans.finishDiscard(id)
		return false
	case err != nil || r.hasUndecidedItem() || s.store.now().After(r.Expires):
		return false
	case !r.hasPendingItem():
		s.store.stopWaiting(r)
		return false
	}
	looksChanged := func(_ context.Context, name string, f *fileState) bool {
		info, _, err := s.disk.lookup(name)
		return err == nil && !f.looksUnchanged(info)
	}
	return slices.ContainsFunc(r.Items, func(it *item) bool {
		return r.maySweep(it) && s.protocol.cleaner.isStaleBy(ctx, it, looksChanged)
	})
}

// failStaleItems fails the stale items of a plan for good, with the error that Apply would give, and frees their
// staged files. It leaves the plan alone while the outcome of another plan on the same files is not known.
func (s *staleSweeper) failStaleItems(ctx context.Context, id string) error {
	return s.protocol.withPlan(ctx, id, func(r *record) error {
		open, err := s.store.readOpenRecords()
		if err != nil || r.hasUndecidedItem() {
			return err
		}
		pending := filter(r.Items, r.maySweep)
		others := findConflicts(id, pending, open)
		if len(others.interruptedPlans) > 0 {
			return nil
		}
		var stale []*item
		for _, it := range pending {
			if others.blockedItems[it] != nil || !s.protocol.cleaner.isStale(ctx, it) {
				continue
			}
			if cause := s.protocol.checker.checkItem(ctx, it); errors.Is(cause, connector.ErrConflict) {
				it.setState(failed, cause)
				it.Final, stale = true, append(stale, it)
			}
		}
		if len(stale) == 0 {
			return nil
		}
		if err := s.store.saveOpenRecord(r); err != nil {
			return err
		}
		s.protocol.cleaner.cleanUp(ctx, r)
		s.logger.Outcomes(ctx, plans.Outdated, r.outcomes(stale)...)
		return nil
	})
}
