package crashtest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// A crashState is a disk after a crash, and what its host had been told by then.
type crashState struct {
	sim  *vfstest.Sim
	host host
	when string
}

// PowerCuts runs the plan twice: once it is applied and discarded, and once only discarded. It
// crashes before every operation that writes, and after the last. For each crash it checks the
// disk that a dead process leaves, and up to breadth disks that a power cut might leave.
//
// About one recovery in recrash is itself crashed at every operation; 0 means none. If Skip is
// set, only the crashes after that fsync are tried.
func (s Scenario) PowerCuts(ctx context.Context, breadth, recrash int) (int, error) {
	p, err := s.learn(ctx)
	if err != nil {
		return 0, err
	}
	var crashes []crashState
	for _, applies := range []bool{true, false} {
		if !applies && s.Skip != 0 {
			break
		}
		sim, h, syncs := p.start.Kill(), new(host), 0
		watch := func(op vfstest.Op) error {
			if op.Writes && (applies || h.plan != nil) && syncs >= s.Skip {
				crashes = append(crashes, p.crashNow(sim, *h, "before "+op.String(), breadth)...)
			}
			if op.IsSync() && applies {
				if syncs++; syncs == s.Skip {
					return vfstest.ErrSkip
				}
			}
			return nil
		}
		run := p.preview
		if applies {
			run = p.previewAndApply
		}
		if err := run(sim, h, watch); err != nil {
			return 0, err
		}
		crashes = append(crashes, p.crashNow(sim, *h, "before discarding", breadth)...)
		if err := p.discard(sim, h, watch); err != nil {
			return 0, err
		}
		crashes = append(crashes, p.crashNow(sim, *h, "after discarding", breadth)...)
	}
	for _, w := range crashes {
		if err := p.checkRecovery(w, recrash > 0 && p.random.IntN(recrash) == 0); err != nil {
			return p.cases, err
		}
	}
	return p.cases, nil
}

// crashNow returns the states in which a dead process or a power cut could leave sim.
func (p *proof) crashNow(sim *vfstest.Sim, h host, when string, breadth int) []crashState {
	crashes := []crashState{{sim.Kill(), h, "killed " + when}}
	for i, cut := range sim.PowerCuts(p.random, breadth) {
		crashes = append(crashes, crashState{cut, h, fmt.Sprintf("power cut %d %s", i, when)})
	}
	return crashes
}

// checkRecovery recovers from a crash. If recrash is set, it also crashes that recovery before each
// write, and recovers from those crashes.
func (p *proof) checkRecovery(w crashState, recrash bool) error {
	const breadth = 3
	p.cases++
	var again []crashState
	if recrash {
		w.sim.Before = func(op vfstest.Op) error {
			if op.Writes {
				again = append(again, p.crashNow(w.sim, w.host, "before "+op.String(), breadth)...)
			}
			return nil
		}
	}
	err := cmp.Or(p.checkRemembered(w.sim, w.host), p.recover(w.sim, &w.host))
	if held := w.sim.Held(); err == nil && held > 0 {
		err = fmt.Errorf("%d files or locks are left open", held)
	}
	for _, next := range again {
		if err == nil {
			err = p.checkRecovery(next, false)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w.when, err)
	}
	return nil
}
