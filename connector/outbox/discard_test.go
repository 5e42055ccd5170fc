package outbox_test

import (
	"testing"

	"github.com/berthdata/berth/internal/vfs/vfstest"
)

func TestReconcileFinishesAnInterruptedDiscard(t *testing.T) {
	w := newWorld()
	plan, err := w.outbox().Preview(t.Context(), writes("never")...)
	if err != nil {
		t.Fatal(err)
	}
	var kills []*world
	w.disk.Before = func(op vfstest.Op) error {
		if op.Writes {
			kills = append(kills, w.restartOn(w.disk.Kill()))
		}
		return nil
	}
	if err := w.outbox().Discard(t.Context(), plan); err != nil || len(kills) == 0 {
		t.Fatal(err, len(kills))
	}
	for i, killed := range kills {
		if _, err := killed.outbox().Reconcile(t.Context()); err != nil {
			t.Fatal(err)
		}
		_, err := killed.outbox().Plan(t.Context(), plan.ID)
		if staged := killed.filesLike(plan.ID + "/*.staged"); (err == nil) != (staged != nil) {
			t.Errorf("kill %d: Plan gives %v, and the staged files are %q", i, err, staged)
		}
	}
}
