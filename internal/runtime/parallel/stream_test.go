package parallel_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// count is a source of the jobs 1 to n, each of which runs work and returns its number.
func count(n int, work func(job int)) parallel.Source[int] {
	last := 0
	return func() (func() (int, error), error) {
		if last++; last > n {
			return nil, io.EOF
		}
		job := last
		return func() (int, error) { work(job); return job, nil }, nil
	}
}

func TestResultsKeepTheirOrder(t *testing.T) {
	for threads := range 9 {
		s := parallel.Start(t.Context(), threads, count(200, func(job int) {
			for range job * 7 % 5 {
				runtime.Gosched()
			}
		}), func(int) {})
		for want := 1; want <= 200; want++ {
			if got, err := s.Next(); got != want || err != nil {
				t.Fatalf("got %d, %v; want %d", got, err, want)
			}
		}
		if _, err := s.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("the end is %v", err)
		}
		s.Close()
	}
}

func TestItRunsOnlySoFarAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran atomic.Int64
		s := parallel.Start(t.Context(), 1, count(100, func(int) { ran.Add(1) }), func(int) {})
		defer s.Close()
		if synctest.Wait(); ran.Load() != 2 {
			t.Errorf("%d jobs ran with no reader", ran.Load())
		}
	})
}

func TestAPanicTakesItsJobsPlace(t *testing.T) {
	s := parallel.Start(t.Context(), 4, count(9, func(job int) { _ = []int{0, 1}[job] }), func(int) {})
	defer s.Close()
	if got, err := s.Next(); got != 1 || err != nil {
		t.Fatalf("got %d, %v", got, err)
	}
	if _, err := s.Next(); !errors.Is(err, connector.ErrInvalid) {
		t.Error(err)
	}
}

func TestClosingBesideNextLosesNoResult(t *testing.T) {
	for closeAt := 1; closeAt < 300; closeAt++ {
		var made, seen atomic.Int64
		var closers sync.WaitGroup
		s := parallel.Start(t.Context(), 3, count(1<<30, func(job int) { made.Add(int64(job)) }), func(job int) { seen.Add(int64(job)) })
		for want := 1; ; want++ {
			if want == closeAt {
				closers.Go(s.Close)
				closers.Go(s.Close)
			}
			got, err := s.Next()
			if errors.Is(err, context.Canceled) {
				break
			}
			if seen.Add(int64(got)); got != want {
				t.Fatalf("got %d, %v; want %d", got, err, want)
			}
		}
		if closers.Wait(); made.Load() != seen.Load() {
			t.Fatalf("the results add up to %d, and those handed over or discarded to %d", made.Load(), seen.Load())
		}
	}
}
