package outbox_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berthdata/berth/internal/vfs/vfstest"
)

// A proof crashes the host of a [world] at every step, and checks each recovery.
type proof struct {
	ctx    context.Context
	random *rand.Rand

	skippedSync string          // the call site of an fsync that does nothing
	syncSites   map[string]bool // those of all fsyncs that were reached

	recoveries int
	failure    error // the first
}

func newProof(t *testing.T) *proof {
	return &proof{ctx: t.Context(), random: rand.New(rand.NewPCG(1, 2)), syncSites: map[string]bool{}}
}

func (p *proof) note(history string, err error) {
	if err != nil && p.failure == nil {
		p.failure = fmt.Errorf("%s: %w", history, err)
	}
}

// run runs the host, and calls before ahead of each operation on the disk.
func (p *proof) run(w *world, history string, before func(vfstest.Op) error) {
	w.disk.Before = func(op vfstest.Op) error {
		if err := before(op); err != nil || !op.IsSync() {
			return err
		}
		site := callSite()
		if p.syncSites[site] = true; site == p.skippedSync {
			return vfstest.ErrSkip
		}
		return nil
	}
	p.note(history, w.runHost(p.ctx))
}

// cutPower checks the recovery from up to limit states that a power cut now could leave.
func (p *proof) cutPower(w *world, history string, limit int) {
	if p.failure != nil {
		return
	}
	for _, disk := range w.disk.PowerCuts(p.random, limit) {
		p.recoveries++
		p.note(history, w.restartOn(disk).recoverAndCheck(p.ctx))
	}
}

// runWithPowerCuts is run, with a power cut at each milestone.
func (p *proof) runWithPowerCuts(w *world, history string, limit int, before func(vfstest.Op) error) {
	w.milestone = func(name string) { p.cutPower(w, history+"power cut after "+name, limit) }
	p.run(w, history, before)
}

// powerCuts cuts the power before each change to the disk.
func (p *proof) powerCuts() {
	w := newWorld()
	p.runWithPowerCuts(w, "", 8, func(op vfstest.Op) error {
		if op.Writes {
			p.cutPower(w, fmt.Sprint("power cut before ", op), 4)
		}
		return nil
	})
}

// kills kills the process before each change to the disk. The next process sees changes
// that are not yet durable, and then loses power.
func (p *proof) kills() {
	w := newWorld()
	p.run(w, "", func(op vfstest.Op) error {
		if op.Writes && p.failure == nil {
			p.runWithPowerCuts(w.restartOn(w.disk.Kill()), fmt.Sprintf("killed before %s, ", op), 1, func(vfstest.Op) error { return nil })
		}
		return nil
	})
}

// faults makes each operation fail with fault, in a run of its own.
func (p *proof) faults(fault error, lasting bool) {
	for failAt, reached := 1, true; reached && p.failure == nil; failAt++ {
		w, count, history := newWorld(), 0, ""
		w.faulty = true
		p.run(w, fmt.Sprint("an error at operation ", failAt), func(op vfstest.Op) error {
			if count++; count == failAt {
				history = fmt.Sprint("an error at ", op)
			}
			if count == failAt || lasting && count > failAt {
				return fault
			}
			return nil
		})
		reached = count >= failAt
		p.cutPower(w, history+", then a power cut", 1)
		p.recoveries++
		p.note(history, w.recoverAndCheck(p.ctx))
	}
}

// callSite names the code that is doing an operation on the disk: its two innermost
// frames in package outbox, so that each use of a helper counts apart.
func callSite() string {
	var callers [32]uintptr
	var site []string
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for frame, more := frames.Next(); more && len(site) < 2; frame, more = frames.Next() {
		if strings.Contains(frame.Function, "/outbox.") {
			site = append(site, fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line))
		}
	}
	return strings.Join(site, " from ")
}

func TestProof(t *testing.T) {
	for name, explore := range map[string]func(*proof){
		"PowerCuts":     (*proof).powerCuts,
		"Kills":         (*proof).kills,
		"Errors":        func(p *proof) { p.faults(syscall.EIO, false) },
		"LateErrors":    func(p *proof) { p.faults(vfstest.Late{Err: syscall.EIO}, false) },
		"LastingErrors": func(p *proof) { p.faults(syscall.ENOSPC, true) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProof(t)
			if explore(p); p.failure != nil {
				t.Fatal(p.failure)
			} else if p.recoveries < 200 {
				t.Fatalf("only %d recoveries were checked", p.recoveries)
			}
			t.Logf("%d recoveries", p.recoveries)
		})
	}
}

func TestProofNoticesEachMissingSync(t *testing.T) {
	t.Parallel()
	sound := newProof(t)
	sound.kills() // Some are reached only by a process that follows a killed one.
	if sound.failure != nil {
		t.Fatal(sound.failure)
	}
	if len(sound.syncSites) < 10 {
		t.Fatalf("only these fsyncs were reached: %v", sound.syncSites)
	}
	for _, site := range slices.Sorted(maps.Keys(sound.syncSites)) {
		p := newProof(t)
		p.skippedSync = site
		p.runWithPowerCuts(newWorld(), "", 8, func(vfstest.Op) error { return nil }) // This finds most, and soonest.
		p.powerCuts()
		p.kills()
		if p.failure == nil {
			t.Errorf("the proof holds without the fsync at %s", site)
		}
		t.Logf("without %s: %v", site, p.failure)
	}
}
