package parallel_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

func TestPullCrossesLockedThreads(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for taken := range 5 {
		ended := taken == 0
		next, stop := parallel.Pull(func(yield func(int) bool) {
			defer func() { ended = true }()
			slices.Values([]int{1, 2, 3})(yield)
		})
		results := make(chan []int)
		go func() {
			var got []int
			for range taken {
				if value, ok := next(); ok {
					got = append(got, value)
				}
			}
			results <- got
		}()
		got := <-results
		stop()
		if _, more := next(); more || !ended || !slices.Equal(got, []int{1, 2, 3}[:min(taken, 3)]) {
			t.Errorf("taking %d gave %v; more: %v, ended: %v", taken, got, more, ended)
		}
	}
}

func TestPullPassesOnAPanic(t *testing.T) {
	next, stop := parallel.Pull(func(func(int) bool) { panic("broken") })
	defer stop()
	defer func() {
		if cause := recover(); cause != "broken" {
			t.Errorf("recovered %v", cause)
		}
	}()
	next()
}
