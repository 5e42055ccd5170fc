package cli

import (
	"math"
	"testing"
)

func TestTheMemoryLimitAlwaysLeavesRoom(t *testing.T) {
	for live, want := range map[int64]int64{0: 176 << 20, 140 << 20: 176 << 20, 400 << 20: 500 << 20, 1 << 30: math.MaxInt64} {
		if got := memoryLimit(live, live); got != want {
			t.Errorf("with %d bytes live the limit is %d, want %d", live, got, want)
		}
	}
	if got := memoryLimit(176<<20, 0); got != 198<<20 {
		t.Errorf("a heap of buffers has the limit %d", got)
	}
}

func TestOnlyASmallHeapMayMoreThanDouble(t *testing.T) {
	for live, want := range map[int64]int{0: 900, 4 << 20: 900, 10 << 20: 300, 20 << 20: 100, 1 << 30: 100} {
		if got := growthPercent(live); got != want {
			t.Errorf("with %d bytes live the heap grows by %d%%, want %d%%", live, got, want)
		}
	}
}
