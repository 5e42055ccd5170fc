package main

import (
	"math"
	"testing"
)

func TestTheMemoryLimitAlwaysLeavesRoom(t *testing.T) {
	for live, want := range map[int64]int64{0: 176 << 20, 140 << 20: 176 << 20, 400 << 20: 500 << 20, 1 << 30: math.MaxInt64} {
		if got := memoryLimit(live); got != want {
			t.Errorf("with %d bytes live the limit is %d, want %d", live, got, want)
		}
	}
}
