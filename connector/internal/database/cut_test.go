package database_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func (f *fixture) proxied() (*fixture, *testenv.Proxy) {
	proxy := testenv.NewProxy(f, f.server.Addr())
	return f.through(via(f.server, proxy.Addr)), proxy
}

// at does something to the statements that start with some text.
func at(statement string, action func() testenv.Action) testenv.Rule {
	return func(data []byte, toServer bool) testenv.Action {
		if toServer && len(data) > 5 && bytes.HasPrefix(data[5:], []byte(statement)) { // Both protocols have a header of 5 bytes.
			return action()
		}
		return testenv.Pass
	}
}

func TestAReadThatIsCutFails(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.do(effects.CreateTable{Table: "t", Rows: crowd(40_000)})
		f, proxy := f.proxied()
		for _, after := range []int64{1 << 10, 100 << 10, 1 << 20, 2 << 20} {
			proxy.Received.Store(0)
			proxy.Follow(func([]byte, bool) testenv.Action {
				if proxy.Received.Load() > after {
					return testenv.Cut
				}
				return testenv.Pass
			})
			if rows, err := f.read(connector.Scan{Source: "t"}); err == nil {
				f.Errorf("cut after %d bytes, the table has %d rows", after, len(rows))
			}
		}
	})
}

func (f *fixture) wantStatus(outcomes []effects.Outcome, status effects.Status) {
	f.Helper()
	if len(outcomes) != 1 || outcomes[0].Status != status {
		f.Fatalf("got %v, want %s", outcomes, status)
	}
}

func TestACommitThatIsCutIsUnknownUntilReconciled(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f, proxy := f.proxied()
		wider := func() array.RecordReader { return f.rows("id int64; name string; n int64", `3, "eve", 7`) }
		for _, c := range []struct {
			statement string
			action    testenv.Action
			reshapes  bool
			want      effects.Status
		}{
			{"COMMIT", testenv.Cut, false, effects.Failed},
			{"COMMIT", testenv.LoseReply, false, effects.Applied},
			{"COMMIT", testenv.Cut, true, effects.Failed},
			{"COMMIT", testenv.LoseReply, true, map[string]effects.Status{postgreSQL: effects.Applied, mySQL: effects.Failed}[f.kind]},
			{"RENAME", testenv.Cut, true, effects.Failed},
			{"RENAME", testenv.LoseReply, true, effects.Applied},
		} {
			if c.statement == "RENAME" && f.kind != mySQL {
				continue
			}
			f.sql("DROP TABLE IF EXISTS people")
			f.createPeople()
			effect, after := effects.Effect(effects.AppendRows{Table: "people", Rows: people(eve)}), people(ada, bob, eve)
			if c.reshapes {
				effect, after = effects.CreateTable{Table: "people", Rows: wider(), Replace: true}, wider()
			}
			plan := f.preview(effect)
			proxy.Follow(at(c.statement, func() testenv.Action { return c.action }))
			outcomes, _ := f.Apply(f.Context(), plan)
			f.wantStatus(outcomes, effects.Unknown)
			proxy.Follow(nil)

			outcomes, err := f.through(f.server).Reconcile(f.Context())
			f.must(err)
			if f.wantStatus(outcomes, c.want); c.want == effects.Failed {
				f.wantRows("people", people(ada, bob))
			}
			_, err = f.Apply(f.Context(), plan)
			f.must(err)
			f.wantRows("people", after)
		}
	})
}

// The client gives up while its COMMIT is on the way, and the server gets that later.
func TestReconcileWaitsForATransactionThatIsStillOpen(t *testing.T) {
	each(t, servers, func(f *fixture) {
		if f.deployment == pgBouncer {
			f.Skip("PgBouncer rolls back for a client that has left")
		}
		f, proxy := f.proxied()
		f.createPeople()
		plan := f.preview(effects.AppendRows{Table: "people", Rows: people(eve)})
		ctx, giveUp := context.WithCancel(f.Context())
		held := make(chan struct{})
		deliver := sync.OnceFunc(func() { close(held) })
		defer deliver()
		proxy.Follow(at("COMMIT", func() testenv.Action {
			giveUp()
			<-held
			return testenv.LoseReply
		}))
		outcomes, _ := f.Apply(ctx, plan)
		f.wantStatus(outcomes, effects.Unknown)

		brief, cancel := context.WithTimeout(f.Context(), 300*time.Millisecond)
		defer cancel()
		outcomes, err := f.Reconcile(brief)
		if f.wantStatus(outcomes, effects.Unknown); !errors.Is(err, context.DeadlineExceeded) {
			f.Errorf("while the transaction is open: %v", err)
		}
		deliver()
		outcomes, err = f.Reconcile(f.Context())
		f.must(err)
		f.wantStatus(outcomes, effects.Applied)
		f.wantRows("people", people(ada, bob, eve))
	})
}

func TestTheOldRowsAreVisibleUntilTheCommit(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.createPeople()
		slow, proxy := f.proxied()
		var during []string
		proxy.Follow(at("COMMIT", func() testenv.Action {
			during, _ = f.read(connector.Scan{Source: "people"})
			return testenv.Pass
		}))
		slow.do(effects.StoreRows{Table: "people", Rows: people(eve)})
		if !slices.Equal(during, f.sorted(people(ada, bob))) {
			f.Errorf("before the commit the rows are %q", during)
		}
		f.wantRows("people", people(eve))
	})
}

func TestATableThatIsSwappedInIsNeverReadAsEmpty(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f.createPeople()
		slow, proxy := f.proxied()
		runs := make(chan connector.Run, 1)
		proxy.Follow(at("COMMIT", func() testenv.Action {
			runs <- f.begin()
			return testenv.Pass
		}))
		slow.do(effects.CreateTable{Table: "people", Rows: f.rows("id int64; name string; n int64", `3, "eve", 7`), Replace: true})
		_, err := f.readIn(<-runs, connector.Scan{Source: "people"})
		f.wantError(err, connector.ErrChanged, "replaced")
	})
}

func TestWithoutItsLedgerAnItemStaysUnknown(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f, proxy := f.proxied()
		f.createPeople()
		proxy.Follow(at("COMMIT", func() testenv.Action { return testenv.LoseReply }))
		if _, err := f.try(effects.AppendRows{Table: "people", Rows: people(eve)}); err == nil {
			f.Fatal("no error")
		}
		f.sql("DROP TABLE " + database.Ledger)
		outcomes, err := f.Reconcile(f.Context())
		f.must(err)
		f.wantStatus(outcomes, effects.Unknown)
	})
}

// In an errgroup, the cause of a cancellation is the error of another goroutine.
func TestACommitThatIsCancelledIsUnknownWhateverTheCause(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f, proxy := f.proxied()
		f.createPeople()
		plan := f.preview(effects.AppendRows{Table: "people", Rows: people(eve)})
		ctx, giveUp := context.WithCancelCause(f.Context())
		returned := make(chan struct{})
		proxy.Follow(at("COMMIT", func() testenv.Action {
			giveUp(connector.ErrConflict)
			<-returned
			return testenv.LoseReply
		}))
		outcomes, _ := f.Apply(ctx, plan)
		close(returned)
		f.wantStatus(outcomes, effects.Unknown)
	})
}
