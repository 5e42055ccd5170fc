package plans_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// killed returns the host as the death of its process would leave it. A copy of its directory has no locks.
func (h *host) killed() *host {
	dead := *h
	dead.dir = h.TempDir()
	h.must(os.CopyFS(dead.dir, os.DirFS(h.dir)))
	return &dead
}

func (h *host) reconcileAll() {
	h.Helper()
	_, err := h.conn().Reconcile(h.Context())
	h.must(err)
}

func (h *host) wantNoDrafts() {
	h.Helper()
	if drafts, _ := filepath.Glob(h.dir + "/.berth/*/draft*/*"); drafts != nil {
		h.Errorf("%q are left", drafts)
	}
}

func TestTransientPlanIsNeverListedAndDiesWithItsProcess(t *testing.T) {
	onBoth(t, func(h *host) {
		ctx, end := effects.WithTransient(h.as("job"))
		defer end()
		plan, err := h.conn().Preview(ctx, update("a"))
		h.must(err)
		h.reconcileAll()
		h.wantPending(h.preview(update("waits")))

		for name, sweep := range map[string]func(*host){"Preview": func(h *host) { h.preview() }, "Reconcile": (*host).reconcileAll} {
			dead := h.killed()
			sweep(dead)
			dead.wantNoDrafts()
			if left := dead.filesWith(plan.ID); left != nil || len(dead.log()) > 0 || dead.filesWith("private-waits") == nil {
				h.Errorf("%s leaves %q, and the log %v", name, left, dead.log())
			}
		}

		h.apply("job", plan)
		dead := h.killed()
		dead.reconcileAll()
		dead.load(plan.ID) // An applied plan stays, so that a retry learns its outcome.
		end()
		h.wantNoDrafts()
		h.load(plan.ID)
	})
}

func TestTransientPlanEndsWithItsScope(t *testing.T) {
	onBoth(t, func(h *host) {
		ctx, end := effects.WithTransient(h.Context())
		discarded, err := h.conn().Preview(ctx, update("a"))
		h.must(err)
		h.must(h.conn().Discard(ctx, discarded))
		h.wantNoDrafts()

		failed, err := h.conn().Preview(ctx, update("b"))
		h.must(err)
		h.outage = errors.New("the server is down")
		_, err = h.conn().Apply(ctx, failed)
		h.wantError(err, h.outage)
		h.wantPending()
		end()
		h.reconcileAll()
		_, err = h.conn().Plan(ctx, failed.ID)
		h.wantError(err, connector.ErrNotFound)
		if log := h.log(); len(log) != 1 || log[0].Status != effects.Failed || h.filesWith("private-") != nil {
			h.Errorf("the log is %v, and %q are left", log, h.filesWith("private-"))
		}
	})
}

func TestAppliedPlanCannotBeRejected(t *testing.T) {
	onBoth(t, func(h *host) {
		plan := h.preview(update("a"), update("b"))
		h.apply("bob", plan)
		for _, actor := range []string{"cy", "requester"} {
			h.wantError(h.conn().Discard(h.as(actor), plan), connector.ErrConflict)
		}
		h.load(plan.ID)
		for range 2 {
			h.must(h.conn().Discard(h.as("bob"), plan))
			h.wantError(h.conn().Discard(h.as("cy"), plan), connector.ErrConflict)
		}

		partly := h.preview(update("c"), update("d"))
		first, err := partly.Select("c")
		h.must(err)
		h.apply("bob", first)
		h.must(h.conn().Discard(h.as("cy"), partly))
		h.must(h.conn().Discard(h.as("cy"), partly))
	})
}
