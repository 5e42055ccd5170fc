package connectortest

import (
	"context"
	"errors"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

const cancellationRule = "A call whose context is canceled must fail with the context's error, and must change nothing. " +
	"A read that is stopped by its context, or by closing its Run or connection, must return all its rows or end with an error."

func testCancellation(s suite) {
	s.runSeeded("Read", people, func(f *fixture) {
		run, scan := f.read.begin(), connector.Scan{Source: people}
		_, err := readAll[row](canceledContext(f), run, scan)
		wantCanceled(f, "Read", err)
		wantEqual(f, "the rows from the same Run after a canceled read", sortedRows(f.read.rows(run, scan)), initialPeople())
	})
	s.runSeeded("Midway", people, func(f *fixture) {
		total := len(f.write.fillLarge())
		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		run, other := f.read.begin(), f.otherConnection()
		wantNoTruncation(ctx, f, run, total, "canceling the context", func() error { cancel(); return nil })
		wantNoTruncation(f.Context(), f, run, total, "closing the Run", run.Close)
		wantNoTruncation(f.Context(), f, other.read.begin(), total, "closing the connection", other.conn.Close)
		if _, err := readAll[row](f.Context(), run, connector.Scan{Source: people}); err == nil {
			f.Error("reading from a closed Run must fail, but succeeded")
		}
	})
	s.run("Effects", func(s suite) {
		s.runScenarios(scenarios, func(f *fixture, sc scenario) {
			_, err := f.write.applier().Preview(canceledContext(f), sc.effect(f, anyVersion))
			wantCanceled(f, "Preview", err)

			plan := f.write.preview(sc.effect(f, anyVersion))
			outcomes, err := f.write.applier().Apply(canceledContext(f), plan)
			wantCanceled(f, "Apply", err)
			if len(outcomes) > 0 { // An Apply that attempted nothing may return none.
				wantOutcomes(f, "a canceled Apply", plan, outcomes, effects.Failed)
			}
			f.read.wantState(initialState(), "a canceled Preview or Apply must change nothing")

			f.write.apply(plan)
			f.read.wantState(sc.result(f), "a plan must still work after a canceled Apply")
		})
	})
}

func canceledContext(t testing.TB) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func wantCanceled(t testing.TB, method string, err error) {
	t.Helper()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("%s with a canceled context must fail with context.Canceled, but returned %v", method, err)
	}
}

// wantNoTruncation reads the table keyless, which has total rows, and calls stop after the first batch.
// The read may still finish, if it had read ahead. Otherwise it must end with an error.
func wantNoTruncation(ctx context.Context, t testing.TB, run connector.Run, total int, how string, stop func() error) {
	t.Helper()
	rows, err := run.Read(ctx, connector.Scan{Source: keyless})
	must(t, "Read", err)
	defer rows.Release()
	more := rows.Next()
	must(t, how, stop())
	for more {
		more = rows.Next()
	}
	if got := rows.Stats().Rows; rows.Err() == nil && got != int64(total) {
		t.Errorf("after %s, the read ended with only %d of %d rows, but with no error", how, got, total)
	}
}
