package journal_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

func actingAs(ctx context.Context, actor string) context.Context {
	return effects.WithAudit(ctx, effects.Audit{Actor: actor})
}

// afterEachPowerCut runs do, and calls check with the disks that a power cut could leave before each
// change to sim, and at the end.
func afterEachPowerCut(t *testing.T, sim *vfstest.Sim, do func(), check func(*fixture)) {
	random := rand.New(rand.NewPCG(3, 4))
	cut := func() {
		for _, disk := range sim.PowerCuts(random, 8) {
			check(newFixture(t, disk, nil))
		}
	}
	sim.Before = func(op vfstest.Op) error {
		if op.Writes {
			cut()
		}
		return nil
	}
	do()
	sim.Before = nil
	cut()
}

func TestPlanAndApproverSurviveAPowerCut(t *testing.T) {
	f, sim := simulated(t, nil)
	plan, err := f.Preview(actingAs(t.Context(), "requester"), put("a", "new a"), put("b", "new b"))
	f.must(err)
	first, _ := plan.Select("1")
	applyInTwoParts := func() {
		_, _ = f.Apply(actingAs(t.Context(), "ada"), first)
		_, _ = f.Apply(actingAs(t.Context(), "ada"), plan)
	}
	afterEachPowerCut(t, sim, applyInTwoParts, func(after *fixture) {
		recovered, err := after.Reconcile(actingAs(t.Context(), "bystander"), plan.ID)
		after.must(err)
		pending, err := after.Plans(t.Context())
		after.must(err)
		if allApplied := statusesOf(recovered) == "applied applied"; allApplied != (len(pending) == 0) {
			t.Fatalf("the items are %q, and %d plans are pending", statusesOf(recovered), len(pending))
		}
		loaded, err := after.Plan(t.Context(), plan.ID)
		after.must(err)
		outcomes, err := after.Apply(actingAs(t.Context(), "bob"), loaded)
		after.must(err)
		for i, o := range outcomes {
			wasApplied := recovered[i].Status == effects.Applied
			if want := map[bool]string{true: "ada", false: "bob"}[wasApplied]; o.Approval.Actor != want || o.AlreadyApplied != wasApplied || o.Request.Actor != "requester" {
				t.Fatalf("it was %s, and is now %#v", recovered[i].Status, o)
			}
		}
	})
}

func TestRejectionIsRecordedWithTheDiscard(t *testing.T) {
	f, sim := simulated(t, nil)
	plan := f.preview(put("a", "new"))
	rejections := 0
	afterEachPowerCut(t, sim, func() { f.must(f.Discard(actingAs(t.Context(), "bob"), plan)) }, func(after *fixture) {
		_, err := after.Plan(t.Context(), plan.ID)
		logged, logErr := after.Log()
		rejected := len(logged) == 1 && logged[0].Resolution.Actor == "bob"
		if logErr != nil || rejected != errors.Is(err, connector.ErrNotFound) {
			t.Fatalf("Plan gives %v, and the log is %v, %v", err, logged, logErr)
		}
		if rejected {
			rejections++
		}
	})
	if rejections == 0 {
		t.Error("the plan was never rejected")
	}
}

func TestRecoveryAndResolutionAreAttributedAndLogged(t *testing.T) {
	f, _ := simulated(t, nil)
	plan := f.preview(put("a", "new"))
	f, sim := f.killed(plan, "syncdir .berth/v1/plans/")
	f.must(sim.Remove("a"))
	var out bytes.Buffer
	j := journal.New(sim, journal.Options{Logger: slog.New(slog.NewTextHandler(&out, nil))})
	outcome, err := j.Resolve(actingAs(t.Context(), "bob"), plan.ID, "1", effects.Failed)
	f.must(err)
	f.must(j.Discard(actingAs(t.Context(), "eve"), plan))
	if logged, err := j.Log(); err != nil || outcome.Resolution.Actor != "bob" || !outcome.Approval.IsZero() || logged[0].Resolution.Actor != "bob" {
		t.Errorf("Resolve gives %#v, and the log is %#v, %v", outcome, logged, err)
	}
	for _, want := range []string{`level=ERROR msg="item recovered"`, `msg="item resolved"`, "status=failed actor=bob"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in\n%s", want, &out)
		}
	}
}
