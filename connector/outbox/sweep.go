package outbox

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// A sweeper removes the plans and the outcomes that nobody will ask for again.
type sweeper[S any] struct {
	records   *recordStore[S]
	log       *outcomeLog
	discarder *discarder[S]
	now       func() time.Time
}

// sweep removes expired plans, what the log's policy does not keep, and what dead processes
// have abandoned. A plan that cannot be discarded waits for the next sweep. A plan of another Target
// waits for a sweep by that Target's Outbox.
func (sw *sweeper[S]) sweep(ctx context.Context, s store) error {
	sw.sweepAbandoned(ctx, s)
	info, err := s.Lstat(plansDir)
	if err != nil {
		return err
	}
	budget := plans.SweepBudget(info, sw.now())
	if budget == 0 {
		return nil
	}
	s.plans().SweepExpired(ctx, sw.now(), budget, func(ctx context.Context, id string) {
		_ = sw.discarder.discard(ctx, id, effects.Audit{}) // The caller's audit is about another plan.
		_ = s.archive(id)
	})
	_ = sw.log.in(s).Trim(sw.now())
	return nil
}

var errInterrupted = errors.New("the plan has an interrupted item")

// sweepAbandoned removes the staged files of each Preview whose process died, and the transient plans
// that nobody is going to apply. It does not contact the Target.
func (sw *sweeper[S]) sweepAbandoned(ctx context.Context, s store) {
	s.plans().SweepAbandoned(func(id string) error {
		if s.hasEnded(id) {
			return sw.discarder.finishDiscard(id)
		}
		r, err := sw.records.readUnfinishedRecord(s, id) // It fails for the plan of another Target, whose own sweep decides.
		if r == nil || !r.Transient {
			return err
		}
		for _, e := range r.Entries {
			if _, attempt, err := e.storedIntents(s); attempt != nil || err != nil {
				return errors.Join(errInterrupted, err)
			}
		}
		const maxWait = 100 * time.Millisecond // for another writer's locks
		ctx, cancel := context.WithTimeout(ctx, maxWait)
		defer cancel()
		return sw.discarder.discard(ctx, id, effects.Audit{})
	})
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
