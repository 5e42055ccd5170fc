package plans

import (
	"testing"
	"time"

	"github.com/berthdata/berth/internal/vfs"
)

func TestManyPlansAreSweptLessOftenAndForLonger(t *testing.T) {
	sweeps := func(size int64) (count int, longest time.Duration) {
		for now := time.Unix(0, 0); now.Unix() < 3600; now = now.Add(2 * time.Second) {
			if budget := SweepBudget(vfs.Info{Size: size, Modified: now.Add(-2 * time.Second).UnixNano()}, now); budget > 0 {
				count, longest = count+1, max(longest, budget)
			}
		}
		return count, longest
	}
	if count, longest := sweeps(4096); count != 1800 || longest > time.Second/8 {
		t.Errorf("a few plans: %d sweeps in an hour, of %v", count, longest)
	}
	if count, longest := sweeps(4 << 20); count < 20 || count > 30 || longest < time.Second {
		t.Errorf("100,000 plans: %d sweeps in an hour, of %v", count, longest)
	}
}
