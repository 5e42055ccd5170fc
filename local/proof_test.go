package local_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/internal/vfs/crashtest"
)

// quickPlans has each format, and each way in which the journal publishes.
var quickPlans = []string{"create csv", "upsert jsonl", "purge parquet", "remove", "move over"}

// prove runs a proof on each plan, or only on the quick ones, and wants at least so many cases in all.
func prove(t *testing.T, quick []string, atLeast int, proof func(*testing.T, crashtest.Scenario) (int, error)) {
	var total atomic.Int64
	plans, ran := proofPlans(), 0
	for name, plan := range plans {
		if !testenv.Effort(slices.Contains(quick, name), true) {
			delete(plans, name)
			continue
		}
		t.Run(name, func(t *testing.T) {
			ran++
			t.Parallel()
			cases, err := proof(t, plan.scenario(t))
			if total.Add(int64(cases)); err != nil {
				t.Error(err)
			}
		})
	}
	t.Cleanup(func() {
		if t.Log(total.Load(), "cases"); ran == len(plans) && total.Load() < int64(atLeast) {
			t.Errorf("want at least %d cases", atLeast)
		}
	})
}

func TestProofPowerCutAtEveryOperation(t *testing.T) {
	prove(t, quickPlans, testenv.Effort(500, 10_000), func(t *testing.T, s crashtest.Scenario) (int, error) {
		return s.PowerCuts(t.Context(), testenv.Effort(4, 12), testenv.Effort(200, 60))
	})
}

func TestProofErrorAtEveryOperation(t *testing.T) {
	prove(t, quickPlans[:1], 500, func(t *testing.T, s crashtest.Scenario) (int, error) { return s.Faults(t.Context()) })
}

func TestProofRogueWriterAtEveryOperation(t *testing.T) {
	prove(t, quickPlans, 500, func(t *testing.T, s crashtest.Scenario) (int, error) {
		// In a plan of several it acts at each sync, and at each operation on its own file.
		s.Exhaustive = testenv.Effort(false, !strings.Contains(t.Name(), "several"))
		return s.Rogues(t.Context())
	})
}
