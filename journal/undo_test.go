package journal_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/crashtest"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

const undoPeriod = 30 * 24 * time.Hour

// keeping returns a journal that keeps files for a period, and whose clock is ahead by some time.
func keeping(fsys vfs.FS, period, ahead time.Duration) applier {
	opts := tableOptions(fsys)
	opts.Undo, opts.MetadataNameFor = period, func(path string) string { return path }
	opts.Now = func() time.Time { return time.Now().Add(ahead) }
	return applier{journal.New(fsys, opts), fsys}
}

func (f *fixture) keeping(period, ahead time.Duration) *fixture {
	return &fixture{keeping(f.fs, period, ahead), f.t}
}

func (a applier) previewUndo(ctx context.Context, id string) (*effects.Plan, error) {
	builder := a.NewPlan()
	defer builder.Close()
	if err := builder.Undo(ctx, &effects.Item{Undoes: id}, journal.UndoOptions{}); err != nil {
		return nil, err
	}
	return builder.Finish(ctx, "test")
}

func (f *fixture) previewUndo(id string) *effects.Plan {
	f.t.Helper()
	plan, err := f.applier.previewUndo(f.t.Context(), id)
	f.must(err)
	return plan
}

func (f *fixture) wantNoUndo(id string, kind error, text string) {
	f.t.Helper()
	if _, err := f.applier.previewUndo(f.t.Context(), id); !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		f.t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

// wantKept checks whether any file of the journal has some content.
func (f *fixture) wantKept(content string, want bool) {
	f.t.Helper()
	private, err := vfstest.ReadTree(f.fs, vfs.Private)
	if at := private.Find(content); err != nil || (at != "") != want {
		f.t.Errorf("%q is kept at %q, %v", content, at, err)
	}
}

func TestFilesAreKeptUntilTheTimeIsUp(t *testing.T) {
	for ending, end := range map[string]func(*fixture, *effects.Plan){
		"live":      func(*fixture, *effects.Plan) {},
		"discarded": func(f *fixture, plan *effects.Plan) { f.must(f.Discard(t.Context(), plan)) },
		"expired":   func(f *fixture, _ *effects.Plan) { f.keeping(0, journal.Lifetime+time.Hour).reconcile("") },
	} {
		for sweeper, sweep := range map[string]func(*fixture, *effects.Plan){
			"preview":       func(f *fixture, _ *effects.Plan) { f.preview(put("other", "other")) },
			"reconcile":     func(f *fixture, _ *effects.Plan) { f.reconcile("") },
			"reconcile one": func(f *fixture, plan *effects.Plan) { _, _ = f.Reconcile(t.Context(), plan.ID) },
			"undo":          func(f *fixture, plan *effects.Plan) { f.wantNoUndo(plan.ID, connector.ErrNotFound, "the time is up") },
		} {
			t.Run(ending+"/"+sweeper, func(t *testing.T) {
				f, _ := simulated(t, files)
				f = f.keeping(undoPeriod, 0)
				plan := f.preview(put("out/a", "new a").over(), put("x", "never applied"))
				first, err := plan.Select("1")
				f.must(err)
				f.apply(first, "applied", nil)
				end(f, plan)
				f.wantKept("never applied", ending == "live")

				// The setting of the process that undoes or sweeps does not matter.
				justInTime := f.keeping(0, undoPeriod-time.Minute)
				waiting := justInTime.previewUndo(plan.ID)
				late := f.keeping(undoPeriod, undoPeriod+time.Second)
				sweep(late, plan)
				f.wantKept("old a", false)
				if _, err := late.Apply(t.Context(), waiting); err == nil {
					t.Error("an undo was applied after the time was up")
				}
				late.keeping(0, undoPeriod+48*time.Hour).reconcile("")
				for _, dir := range []string{"undo", "deadlines"} {
					if left, _ := f.fs.ReadDir(".berth/v1/" + dir); len(left) > 0 {
						t.Errorf("%s still has %v", dir, left)
					}
				}
			})
		}
	}
}

func TestAShortWindowClosesWhileThePlanLives(t *testing.T) {
	f, _ := simulated(t, files)
	plan := f.preview(remove("in/b"))
	f.keeping(time.Hour, 0).apply(plan, "applied", nil)
	f.keeping(0, 59*time.Minute).reconcile("")
	f.wantKept("old b", true)
	f.keeping(0, 61*time.Minute).reconcile("applied", plan.ID)
	f.wantKept("old b", false)
	f.apply(plan, "applied", nil)
}

func TestAnUndoDoesNotNeedTheLog(t *testing.T) {
	f, _ := simulated(t, files)
	plan := f.preview(remove("in/b"))
	f.keeping(time.Hour, 0).apply(plan, "applied", nil)
	f.must(f.Discard(t.Context(), plan))
	f.must(f.fs.Remove(".berth/v1/log/" + plan.ID))
	f.apply(f.previewUndo(plan.ID), "applied", nil)
	f.wantFiles(files)
}

func TestALaterApplyCannotOpenOrExtendTheWindow(t *testing.T) {
	for _, c := range []struct {
		first, second time.Duration
		kind          error
	}{{0, time.Hour, connector.ErrUnsupported}, {time.Hour, 0, connector.ErrUnsupported}, {time.Hour, undoPeriod, connector.ErrNotFound}} {
		f, _ := simulated(t, files)
		plan := f.preview(remove("in/b"), remove("in/c"))
		first, err := plan.Select("1")
		f.must(err)
		f.keeping(c.first, 0).apply(first, "applied", nil)
		f.keeping(c.second, 0).apply(plan, "applied applied", nil)
		f.keeping(0, 2*time.Hour).wantNoUndo(plan.ID, c.kind, `"undo" setting`)
		f.wantKept("old b", false)
		f.wantKept("old c", false)
	}
}

func TestAPlanWithAnUnknownItemIsNotUndone(t *testing.T) {
	f, sim := simulated(t, files)
	f = f.keeping(time.Hour, 0)
	plan, blocked := f.preview(put("out/a", "new a").over()), f.preview(put("out/a", "blocked a").over())
	sim.Before = func(op vfstest.Op) error {
		if op.Verb == "exchange" {
			return sim.Direct().Overwrite("out/a", "raced")
		}
		return nil
	}
	f.apply(plan, "unknown", connector.ErrConflict)
	f.wantNoUndo(plan.ID, connector.ErrConflict, "unknown outcome")
	f.apply(blocked, "failed", connector.ErrConflict)
	f.wantKept("blocked a", true)
	f.keeping(0, 2*time.Hour).reconcile("unknown")
	f.wantKept("raced", true)

	_, err := f.Resolve(t.Context(), plan.ID, "1", effects.Applied)
	f.must(err)
	f.wantNoUndo(plan.ID, connector.ErrUnsupported, "a person resolved")
}

func TestAKeptFileIsCopiedIfItCannotBeLinked(t *testing.T) {
	f, sim := simulated(t, files)
	sim.Before = func(op vfstest.Op) error {
		if op.Verb == "link" {
			return syscall.EPERM
		}
		return nil
	}
	plan := f.preview(put("out/a", "new a").over())
	f.keeping(time.Hour, 0).apply(plan, "applied", nil)
	f.must(f.Discard(t.Context(), plan))
	f.apply(f.previewUndo(plan.ID), "applied", nil)
	f.wantFiles(files)
}

func TestAKeptFileThatWasWrittenToIsNotRestored(t *testing.T) {
	f, sim := simulated(t, files)
	plan := f.preview(remove("in/b"))
	f.keeping(time.Hour, 0).apply(plan, "applied", nil)
	undo := f.previewUndo(plan.ID)
	f.must(sim.Overwrite(".berth/v1/plans/"+plan.ID+"/0", "OLD B"))
	f.wantNoUndo(plan.ID, connector.ErrConflict, "written to")
	f.apply(undo, "failed", connector.ErrConflict)
}

func TestOnlyAConflictThatLastsFreesTheStagedFiles(t *testing.T) {
	f, _ := simulated(t, with(files, tables))
	stale := f.preview(put("out/a", "stale a").over(), secondCommit, rewrite)
	blocked := f.preview(put("x", "new x"))
	f.must(tree{"out/a": "other", "ice/v3": "other", "dir/e": "other", "x": "in the way"}.Write(f.fs))
	first := f.apply(stale, "failed failed failed", connector.ErrConflict)
	for _, staged := range []string{"stale a", "rows 2", "new d"} {
		f.wantKept(staged, false)
	}
	for i, again := range f.apply(stale, "failed failed failed", connector.ErrConflict) {
		if again.Reason != first[i].Reason || !again.Conflict {
			t.Errorf("applying again gives %q, after %q", again, first[i])
		}
	}

	f.apply(blocked, "failed", connector.ErrConflict)
	f.must(f.fs.Remove("x"))
	_, err := f.WithAllow(func(string) error { return fs.ErrPermission }).Apply(t.Context(), blocked)
	f.wantKind(err, fs.ErrPermission)
	f.apply(blocked, "applied", nil)
}

// undonePlans are the plans of the proofs. Together they have each way to change a file.
var undonePlans = map[string][]step{
	"replace": {put("out/a", "new a").over().attaching("types")},
	"files":   {remove("in/b"), move("in/d", "done/d").over(), put("new/x", "new x")},
	"group":   {rewrite},
	"chain":   plans["chain"],
}

// proveUndo runs the three proofs on a scenario for each plan.
func proveUndo(t *testing.T, scenarioOf func(steps []step, hasRogue bool) crashtest.Scenario) {
	t.Parallel()
	for name, steps := range undonePlans {
		if !*thorough && name != "replace" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenarioOf(steps, false)
			cuts, cutsErr := s.PowerCuts(t.Context(), effort(2, 8), effort(0, 100))
			faults, faultsErr := s.Faults(t.Context())
			rogues, roguesErr := scenarioOf(steps, true).Rogues(t.Context())
			if err := errors.Join(cutsErr, faultsErr, roguesErr); err != nil || min(cuts, faults, rogues) < 20 {
				t.Error(err)
			}
			t.Log(cuts, faults, rogues, "cases")
		})
	}
}

func asEffects(steps []step) (items []effects.Effect) {
	for _, s := range steps {
		items = append(items, s)
	}
	return items
}

// A keepingApplier keeps files for an undo. After a Discard it checks that they are all there, and lets their time run out.
type keepingApplier struct {
	applier
	before   tree // the files that an undo must give back
	hasRogue bool // another writer changes files, so an undo may rightly conflict
}

// timeIsUpFile exists once a keepingApplier has begun to let the time run out.
const timeIsUpFile = vfs.Private + "/late"

func (a keepingApplier) Discard(ctx context.Context, plan *effects.Plan) error {
	if err := a.applier.Discard(ctx, plan); err != nil {
		return err
	}
	sim := a.fs.(*vfstest.Sim)
	if _, err := sim.Direct().Lstat(timeIsUpFile); err != nil && !a.hasRogue {
		if err := checkUndoRestores(ctx, sim.Direct().Kill(), plan.ID, a.before); err != nil {
			panic(err) // The proofs expect Discard to fail now and then.
		}
	}
	if err := errors.Join(tree{timeIsUpFile: ""}.Write(sim.Direct()), sim.Direct().SyncDir(vfs.Private)); err != nil {
		return err
	}
	// The sweep ignores errors, so it is repeated where no fault can strike.
	_, err := keeping(sim, 0, 2*time.Hour).Reconcile(ctx)
	_, _ = keeping(sim.Direct(), 0, 2*time.Hour).Reconcile(ctx)
	return err
}

func checkUndoRestores(ctx context.Context, fsys vfs.FS, id string, want tree) error {
	a := keeping(fsys, 0, 0)
	if got, err := vfstest.ReadTree(fsys, "."); err != nil || maps.Equal(got, want) { // Nothing was applied.
		return err
	}
	undo, err := a.previewUndo(ctx, id)
	if err == nil {
		_, err = a.Apply(ctx, undo)
	}
	if got, _ := vfstest.ReadTree(fsys, "."); err != nil || !maps.Equal(got, want) {
		return errors.Join(fmt.Errorf("the undo leaves %q", got), err)
	}
	return nil
}

func TestTheProofsHoldWhileFilesAreKept(t *testing.T) {
	start := with(files, tables)
	proveUndo(t, func(steps []step, hasRogue bool) crashtest.Scenario {
		return crashtest.Scenario{
			Files: start, View: view, Hints: []string{"ice/hint"},
			Effects: func(vfs.FS) []effects.Effect { return asEffects(steps) },
			Open: func(fsys vfs.FS) effects.Applier {
				return keepingApplier{keeping(fsys, time.Hour, 0), start, hasRogue}
			},
		}
	})
}

// An undoingApplier previews only undos.
type undoingApplier struct{ applier }

func (a undoingApplier) Preview(ctx context.Context, items ...effects.Effect) (*effects.Plan, error) {
	return a.previewUndo(ctx, items[0].(effects.Undo).Plan)
}

func TestTheProofsHoldForAnUndo(t *testing.T) {
	proveUndo(t, func(steps []step, _ bool) crashtest.Scenario {
		// applyOnce turns the files into those from before the plan, and applies it.
		applyOnce := func(sim *vfstest.Sim) string {
			f := newFixture(t, sim, nil).keeping(time.Hour, 0)
			if retained, _ := sim.ReadDir(".berth/v1/undo"); len(retained) > 0 {
				return retained[0].Name
			}
			present, err := vfstest.ReadTree(sim, ".")
			f.must(err)
			for _, name := range slices.Sorted(maps.Keys(present)) {
				f.must(sim.Remove(name))
			}
			_ = sim.Remove("new") // The undo is to remove this directory.
			f.must(with(files, tables).Write(sim))
			plan := f.preview(asEffects(steps)...)
			_, err = f.Apply(t.Context(), plan)
			f.must(errors.Join(err, f.Discard(t.Context(), plan)))
			sim.SyncAll()
			return plan.ID
		}
		sim := vfstest.New()
		applyOnce(sim)
		applied, _ := vfstest.ReadTree(sim, ".")
		return crashtest.Scenario{
			Files: applied, View: view, Hints: []string{"ice/hint"},
			Effects: func(fsys vfs.FS) []effects.Effect {
				return []effects.Effect{effects.Undo{Plan: applyOnce(fsys.(*vfstest.Sim))}}
			},
			Open: func(fsys vfs.FS) effects.Applier { return undoingApplier{keeping(fsys, 0, 0)} },
			Check: func(fsys vfs.FS, published []bool) error {
				for _, s := range attaching(steps...) {
					_, byContent, err := attachments(fsys, s.path)
					if want := map[bool]string{false: s.attach}[published[0]]; err != nil || byContent != want {
						return errors.Join(fmt.Errorf("%s has the metadata %q, want %q", s.path, byContent, want), err)
					}
				}
				return nil
			},
		}
	})
}
