package database_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// wantTrue checks a condition in PostgreSQL, as another program.
func (f *fixture) wantTrue(condition string) {
	f.Helper()
	if f.run == nil {
		f.run = f.client()
	}
	if err := f.run("DO $$ BEGIN ASSERT " + condition + "; END $$"); err != nil {
		f.Errorf("%s: %v", condition, err)
	}
}

// fillPool makes PgBouncer open some server connections, which it then hands out in turn.
// It returns a client in a transaction on each.
func (f *fixture) fillPool(size int) (clients []func(string) error) {
	for range size {
		client := f.client()
		f.must(client("BEGIN"))
		clients = append(clients, client)
	}
	return clients
}

func (f *fixture) warmPool() {
	for _, client := range f.fillPool(3) {
		f.must(client("ROLLBACK"))
	}
}

func TestAClaimBehindAPoolerExcludesOthersAndDoesNotLeak(t *testing.T) {
	each(t, []string{pgBouncer}, func(f *fixture) {
		f.warmPool()
		rival := f.through(f.server)
		for range 4 {
			claim, err := f.Claim(f.Context(), "load")
			f.must(err)
			for range 4 {
				_, err = rival.Claim(f.Context(), "load")
				f.wantError(err, connector.ErrConflict, "load")
			}
			f.must(claim.Close())
			f.wantTrue("NOT EXISTS (SELECT FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND usename = current_user)")
		}
	})
}

func TestAClaimEndsWithItsConnection(t *testing.T) {
	each(t, []string{pgBouncer, postgreSQL, mySQL}, func(f *fixture) {
		doomed, proxy := f.proxied()
		claim, err := doomed.Claim(f.Context(), "load")
		f.must(err)
		defer claim.Close()
		proxy.Follow(func([]byte, bool) testenv.Action { return testenv.Cut }) // It acts on the next heartbeat.
		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if next, err := f.Claim(ctx, "load"); err == nil {
				f.must(next.Close())
				return
			}
		}
		f.Error("the claim has outlived its connection")
	})
}

func TestAClaimSurvivesIdleTimeoutsAndDoesNotHoldBackVacuum(t *testing.T) {
	each(t, []string{pgBouncer, postgreSQL}, func(f *fixture) {
		f.must(f.postgresClient(deployments[f.deployment].server(f))(fmt.Sprintf(`ALTER ROLE %s SET idle_in_transaction_session_timeout = '200ms';
			ALTER ROLE %[1]s SET default_transaction_isolation = 'repeatable read'`, f.schema)))
		claim, err := f.Claim(f.Context(), "load")
		f.must(err)
		defer claim.Close()
		time.Sleep(700 * time.Millisecond)
		_, err = f.through(f.server).Claim(f.Context(), "load")
		f.wantError(err, connector.ErrConflict, "load")

		const holdsNothingBack = `DO $$ BEGIN ASSERT EXISTS (SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND usename = current_user AND backend_xmin IS NULL AND backend_xid IS NULL); END $$`
		if client := f.client(); client(holdsNothingBack) != nil { // A heartbeat has a snapshot for an instant.
			time.Sleep(100 * time.Millisecond)
			f.must(client(holdsNothingBack))
		}
	})
}

func TestNoSessionStateIsNeededOrLeftBehindAPooler(t *testing.T) {
	each(t, []string{pgBouncer}, func(f *fixture) {
		f.must(f.postgresClient(testenv.PgBouncer(f))(fmt.Sprintf(`ALTER ROLE %s SET extra_float_digits = -5; ALTER ROLE %[1]s SET TimeZone = 'Asia/Tokyo';
			ALTER ROLE %[1]s SET DateStyle = 'German'; ALTER ROLE %[1]s SET IntervalStyle = 'iso_8601'; ALTER ROLE %[1]s SET standard_conforming_strings = off`, f.schema)))
		f.warmPool()
		f.sql("CREATE TABLE t (id text PRIMARY KEY, x float8, at timestamptz, took interval)")
		const columns, row = "id string; x float64; at timestamp(6); took string", `"a\\n", 0.30000000000000004, "2024-03-04T05:06:07Z", "01:00:00"`
		for range 4 {
			f.do(effects.UpsertRows{Table: "t", Rows: f.rows(columns, row)})
			f.wantRows("t", f.rows(columns, row))
			f.do(effects.DeleteRows{Table: "t", Where: connector.Eq("id", `a\n`)})
			f.wantRows("t", f.rows(columns))
		}
		for _, client := range f.fillPool(4) {
			f.run = client
			f.wantTrue("current_setting('extra_float_digits') = '-5' AND current_setting('TimeZone') = 'Asia/Tokyo' AND current_setting('jit') = 'on'")
			f.wantTrue("NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = pg_my_temp_schema())")
			f.must(client("ROLLBACK"))
		}
	})
}
