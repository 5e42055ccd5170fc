// Package dotest checks that concurrent calls of effects.Do lose no update, on any connector.
package dotest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

const goroutines, increments = 16, 2

// A Counter is the only row of a table.
type Counter struct{ ID, N int64 }

// Increment returns a function for [effects.Do] that adds one to a counter. It copies the counter into a
// struct, so the rows that it gives to write do not say where they came from. A missing table counts as 0.
func Increment(scan connector.Scan, write func(next []Counter) effects.Effect) func(context.Context, connector.Run) (effects.Effect, error) {
	return func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		counters, err := connector.Collect[Counter](ctx, run, scan)
		if errors.Is(err, connector.ErrNotFound) {
			counters, err = []Counter{{ID: 1}}, nil
		}
		if err != nil {
			return nil, err
		}
		counters[0].N++
		return write(counters), nil
	}
}

// Race has sixteen goroutines increment a counter that is 0 or does not exist yet, and checks that all of them
// finish and that no increment is lost.
func Race(t *testing.T, conn connector.Connector, scan connector.Scan, write func(next []Counter) effects.Effect) {
	t.Helper()
	var (
		group    sync.WaitGroup
		attempts atomic.Int64
	)
	increment := Increment(scan, write)
	for range goroutines {
		group.Go(func() {
			for range increments {
				outcome, err := effects.Do(t.Context(), conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
					attempts.Add(1)
					return increment(ctx, run)
				})
				if err != nil || outcome.Status != effects.Applied {
					t.Errorf("Do returned %v, %v", outcome, err)
				}
			}
		})
	}
	group.Wait()
	t.Logf("%d increments took %d attempts", goroutines*increments, attempts.Load())
	Want(t, conn, scan, goroutines*increments)
}

// RaceWithHistory is [Race] with a transaction, which upserts the counter and appends it to a second table.
// It also checks that this table gets exactly one row for each increment.
func RaceWithHistory(t *testing.T, conn connector.Connector, counter, history string) {
	t.Helper()
	Race(t, conn, connector.Scan{Source: counter}, func(next []Counter) effects.Effect {
		return effects.Transaction{Items: []effects.Effect{
			effects.AppendRows{Table: history, Rows: connector.FromSlice([]Counter{{ID: next[0].N}})},
			effects.UpsertRows{Table: counter, Rows: connector.FromSlice(next)},
		}}
	})
	if rows := read(t, conn, connector.Scan{Source: history}); len(rows) != goroutines*increments {
		t.Errorf("the history is %v", rows)
	}
}

// Want checks the value of a counter.
func Want(t *testing.T, conn connector.Connector, scan connector.Scan, want int64) {
	t.Helper()
	if counters := read(t, conn, scan); len(counters) != 1 || counters[0].N != want {
		t.Errorf("the counter is %v; want %d", counters, want)
	}
}

func read(t *testing.T, conn connector.Connector, scan connector.Scan) []Counter {
	t.Helper()
	run, err := conn.Begin(t.Context(), connector.RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	counters, err := connector.Collect[Counter](t.Context(), run, scan)
	if err != nil {
		t.Fatal(err)
	}
	return counters
}
