package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/postgres"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// managedServers are set up as hosted databases often are. They take only the tests of this file.
var managedServers = map[string]func(*testing.T) effects.Checkpointer{
	"mysql8-generated-keys": func(t *testing.T) effects.Checkpointer {
		return newMySQLAt(t, testenv.MySQL8GeneratedKeys(t), "SELECT 1")
	},
	"mysql8-required-keys": func(t *testing.T) effects.Checkpointer {
		return newMySQLAt(t, testenv.MySQL8RequiredKeys(t), "SELECT 1")
	},
	"pgbouncer-tls-published": newPublishedPostgres,
}

// newPublishedPostgres connects through PgBouncer, over TLS, to a new database that publishes all its tables.
func newPublishedPostgres(t *testing.T) effects.Checkpointer {
	at, name := testenv.PgBouncer(t), uniqueName()
	execIn := func(database string) func(context.Context, string) ([]*pgconn.Result, error) {
		return func(ctx context.Context, text string) ([]*pgconn.Result, error) {
			admin, err := pgconn.Connect(ctx, fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", at.User, at.Password, at.Addr, database))
			if err != nil {
				return nil, err
			}
			defer admin.Close(ctx)
			return admin.Exec(ctx, text).ReadAll()
		}
	}
	administer(t, execIn("postgres"), "CREATE DATABASE "+name, "DROP DATABASE "+name+" WITH (FORCE)")
	_, err := execIn(name)(t.Context(), "CREATE PUBLICATION everything FOR ALL TABLES")
	must(t, err)
	config := serverConfig(t, at, name)
	config.CA = at.CA()
	conn, err := postgres.Open(config)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestLoadsOnManagedServers(t *testing.T) {
	t.Parallel()
	for server, open := range managedServers {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			to := open(t)
			for mode, want := range map[ingest.Mode]string{
				ingest.Mirror: "1,11 2,20 3,30", ingest.Append: "1,10 1,11 2,20 3,30", ingest.Replace: "1,11 2,20 3,30",
				ingest.Upsert: "1,11 2,20 3,30", ingest.History: "1,10 1,11 2,20 3,30",
			} {
				load := ingest.Load{
					Table: "Orders_" + string(mode), Mode: mode, MaxRejects: 1, SchemaChanges: ingest.Evolve,
					Fields: []ingest.Field{{Name: "id", Type: connector.Int64}},
				}
				if mode == ingest.Upsert || mode == ingest.History {
					load.Key = []string{"id"}
				}
				f := newSerialFixture(t, "iceberg", load)
				f.to = to
				f.write("a.csv", "id,n 1,10 ")
				f.write("b.csv", "id,n 2,20 x,0 ")
				f.run()
				f.write("a.csv", "id,n,note 1,11,new 3,30,new ")
				f.run()
				f.wantFiles(f.run(), "a.csv:unchanged:skipped:0 b.csv:unchanged:skipped:0")
				f.want("id,n", want)
			}

			sources, err := to.Sources(t.Context())
			must(t, err)
			keyed := 0
			for _, source := range sources {
				if !strings.Contains(source.Name, ".") && strings.Contains(source.Name, "__") && len(source.Key) > 0 {
					keyed++
				}
			}
			if keyed != 10 {
				t.Errorf("%d of the 10 logs and tables of rejects have a primary key", keyed)
			}
		})
	}
}

// Each load holds one connection of PgBouncer's pool for its claim, and needs others for its work.
func TestLoadsShareTheDefaultPoolOfPgBouncer(t *testing.T) {
	t.Parallel()
	to := newPostgresAt(t, testenv.PgBouncer(t), "SELECT 1")
	var loads []*fixture
	for i := range 6 {
		f := newSerialFixture(t, "iceberg", ingest.Load{Table: fmt.Sprint("t", i), Mode: ingest.Upsert, Key: []string{"id"}})
		f.to = to
		loads = append(loads, f)
	}
	for _, content := range []string{"id,n 1,10 2,20 ", "id,n 2,21 3,30 4,40 "} {
		failures := make([]error, len(loads))
		var running sync.WaitGroup
		for i, f := range loads {
			f.write("a.csv", content)
			running.Go(func() { _, failures[i] = f.try() })
		}
		running.Wait()
		must(t, errors.Join(failures...))
	}
	for _, f := range loads {
		f.want("id,n", "1,10 2,21 3,30 4,40")
	}
}
