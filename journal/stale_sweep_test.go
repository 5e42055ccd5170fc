package journal_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

// keeps reports whether a file under .berth/ has exactly the given content.
func (f *fixture) keeps(content string) bool {
	f.t.Helper()
	private, err := vfstest.ReadTree(f.fs, ".berth")
	f.must(err)
	return private.Find(content) != ""
}

func TestReconcileFailsOnlyTheStaleItemsOfAWaitingPlan(t *testing.T) {
	f, _ := simulated(t, tree{"a": "old a", "b": "old b"})
	plan := f.preview(put("a", "stale a").over(), put("b", "new b").over(), put("c", "new c"))
	f.apply(f.preview(put("a", "other a").over(), put("c", "in the way")), "applied applied", nil)
	f.reconcile("")
	outcomes := f.reconcile("failed waiting waiting", plan.ID)
	if f.keeps("stale a") || !f.keeps("new b") || !f.keeps("new c") || !outcomes[0].Conflict {
		t.Errorf("got %+v", outcomes)
	}
	f.apply(f.preview(remove("c")), "applied", nil)
	if outcomes = f.apply(plan, "failed applied applied", connector.ErrConflict); !strings.HasPrefix(outcomes[0].Reason, `"a" was`) {
		t.Errorf("the reason is %q", outcomes[0].Reason)
	}
	f.wantFiles(tree{"a": "other a", "b": "new b", "c": "new c"})
}

func TestPreviewFailsStalePlansInPassing(t *testing.T) {
	f, _ := onDisk(t, tree{"a": "old"})
	f.preview(put("a", "stale").over())
	f.must(f.fs.Remove("a"))
	f.Journal = journal.New(f.fs, journal.Options{Now: func() time.Time { return time.Now().Add(time.Hour) }})
	for attempt := 0; f.keeps("stale") && attempt < 20; attempt++ { // A sweep may run out of time.
		f.must(f.Discard(t.Context(), f.preview(put("b", "other"))))
	}
	if waiting, err := f.Plans(t.Context()); len(waiting) > 0 || err != nil || f.keeps("stale") {
		t.Errorf("got %v, %v", waiting, err)
	}
}

func TestInterruptedTransientPlanIsKeptUntilItIsReconciled(t *testing.T) {
	f, _ := simulated(t, tree{"a": "old"})
	ctx, end := effects.WithTransient(t.Context())
	defer end()
	plan, err := f.Preview(ctx, put("a", "staged").over())
	f.must(err)
	dead, _ := f.killed(plan, "exchange")
	other := dead.preview(put("b", "other"))
	if waiting, err := dead.Plans(ctx); len(waiting) != 1 || waiting[0].ID != other.ID || err != nil || !dead.keeps("staged") {
		t.Errorf("got %v, %v", waiting, err)
	}
	if dead.reconcile("failed"); dead.keeps("staged") {
		t.Error("the staged file is left")
	}
}

func TestNothingSurvivesAnInterruptedDiscard(t *testing.T) {
	f, sim := simulated(t, tree{"a": "secret"})
	plan := f.preview(put("a", "copy of the secret").over())
	purge := f.NewPlan()
	defer purge.Close()
	f.must(purge.Put(t.Context(), &effects.Item{Path: "a", Purge: true}, journal.Condition{Overwrite: true}, put("a", "clean").write))
	purgePlan, err := purge.Finish(t.Context(), "")
	f.must(err)

	var kills []*vfstest.Sim
	sim.Before = func(vfstest.Op) error {
		kills = append(kills, sim.Kill())
		return nil
	}
	f.must(f.Discard(t.Context(), plan))
	for i, killed := range kills {
		purged, reconciled := newFixture(t, killed.Kill(), nil), newFixture(t, killed, nil)
		if purged.apply(purgePlan, "applied", nil); purged.keeps("copy of the secret") {
			t.Errorf("kill %d: a purge leaves the staged file", i)
		}
		reconciled.reconcile("")
		if _, err := reconciled.Plan(t.Context(), plan.ID); err != nil && reconciled.keeps("copy of the secret") {
			t.Errorf("kill %d: Reconcile leaves the staged file", i)
		}
	}
}
