package crashtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// A fault is an error that the disk starts to return at some operation.
type fault struct {
	err     error
	lasting bool // every later write fails too
}

// Faults makes each operation of Preview, Apply and Discard fail in turn, in three ways: without
// taking effect, after taking effect, and together with every later write. It then checks recovery
// from the disk as it is, and after power cuts.
func (s Scenario) Faults(ctx context.Context) (int, error) {
	p, err := s.learn(ctx)
	if err != nil {
		return 0, err
	}
	for _, f := range []fault{{err: syscall.EIO}, {err: vfstest.Late{Err: syscall.EIO}}, {err: syscall.ENOSPC, lasting: true}} {
		for step, reached := 0, true; reached; step++ {
			if reached, err = p.runWithFault(f, step); err != nil {
				return p.cases, err
			}
		}
	}
	return p.cases, nil
}

// runWithFault runs the plan with a fault at one step, and reports whether there was such a step.
func (p *proof) runWithFault(f fault, step int) (bool, error) {
	var (
		sim, h   = p.start.Kill(), new(host)
		seen     int
		failedOp vfstest.Op
		retried  bool
	)
	inject := func(op vfstest.Op) error {
		if !op.Writes && f.err != error(syscall.EIO) { //nolint:errorlint // Reads fail in only this way.
			return nil
		}
		if seen++; seen == step+1 {
			failedOp = op
			return f.err
		}
		retried = retried || op.IsSync() && op == failedOp
		if f.lasting && seen > step {
			return f.err
		}
		return nil
	}
	err := p.previewAndApply(sim, h, inject)
	when := fmt.Sprintf("after %v (%+v) in step %d, %s", f.err, f, step, failedOp)
	unapplied := h.outcomes == nil || slices.ContainsFunc(h.outcomes, notApplied)
	switch {
	case retried:
		return false, fmt.Errorf("%s: the failed sync was tried again", when)
	case (err != nil) != unapplied && !errors.Is(err, plans.ErrPurgeUnfinished):
		return false, errors.Join(fmt.Errorf("%s: the error disagrees with the outcomes %q", when, h.outcomes), err)
	case err != nil && !errors.Is(err, syscall.EIO) && !errors.Is(err, syscall.ENOSPC):
		return false, fmt.Errorf("%s: the error hides its cause: %w", when, err)
	case seen <= step:
		_ = p.discard(sim, h, inject) // Recovery shows what came of it.
	}
	if held := sim.Held(); held > 0 {
		return false, fmt.Errorf("%s: %d files or locks are left open", when, held)
	}
	for _, w := range p.crashNow(sim, *h, when, 3) {
		if err := p.checkRecovery(w, false); err != nil {
			return false, err
		}
	}
	return seen > step, nil
}
