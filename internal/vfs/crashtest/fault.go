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
// from the disk as it is, and after power cuts. It returns the number of recoveries that it checked.
func (s Scenario) Faults(ctx context.Context) (int, error) {
	p, err := s.learn(ctx) // A run without faults shows what the files should become.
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
// The steps are the disk operations that can have the fault, counted from 0.
func (p *proof) runWithFault(f fault, step int) (bool, error) {
	var (
		sim       = p.start.Kill() // a fresh copy of the starting disk
		told      = new(host)      // what Preview, Apply and Discard have told their caller
		stepsSeen int
		failedOp  vfstest.Op
		retried   bool
	)
	inject := func(op vfstest.Op) error {
		// A read has no effect and needs no space, so the only fault that it can have is a plain EIO.
		if !op.Writes && f.err != error(syscall.EIO) { //nolint:errorlint // A Late error must not match.
			return nil
		}
		if stepsSeen++; stepsSeen == step+1 {
			failedOp = op
			return f.err
		}
		retried = retried || op.IsSync() && op == failedOp
		if f.lasting && stepsSeen > step {
			return f.err
		}
		return nil
	}
	hasStruck := func() bool { return stepsSeen > step }

	err := p.previewAndApply(sim, told, inject)
	if err == nil && !hasStruck() { // The fault may be in Discard.
		_ = p.discard(sim, told, inject) // Recovery shows what came of it.
	}
	when := fmt.Sprintf("after %v (%+v) in step %d, %s", f.err, f, step, failedOp)
	allApplied := told.outcomes != nil && !slices.ContainsFunc(told.outcomes, notApplied)
	errorAgrees := allApplied == (err == nil) || errors.Is(err, plans.ErrPurgeUnfinished)
	switch {
	case retried:
		return false, fmt.Errorf("%s: the failed sync was tried again", when)
	case !errorAgrees:
		return false, errors.Join(fmt.Errorf("%s: the error disagrees with the outcomes %q", when, told.outcomes), err)
	case err != nil && !errors.Is(err, syscall.EIO) && !errors.Is(err, syscall.ENOSPC):
		return false, fmt.Errorf("%s: the error hides its cause: %w", when, err)
	}
	if held := sim.Held(); held > 0 {
		return false, fmt.Errorf("%s: %d files or locks are left open", when, held)
	}
	const (
		maxPowerCuts  = 3
		crashRecovery = false // PowerCuts tests crashes during recovery.
	)
	for _, crash := range p.crashNow(sim, *told, when, maxPowerCuts) {
		if err := p.checkRecovery(crash, crashRecovery); err != nil {
			return false, err
		}
	}
	return hasStruck(), nil
}
