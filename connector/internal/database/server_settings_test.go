package database_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func (f *fixture) wantKey(table string, want ...string) {
	f.Helper()
	sources, err := f.Sources(f.Context())
	f.must(err)
	i := slices.IndexFunc(sources, func(s connector.Source) bool { return s.Name == table })
	if i < 0 || !slices.Equal(sources[i].Key, want) {
		f.Errorf("want the table %s with the key %q, but it is number %d of the sources, or has another", table, want, i)
	}
}

func TestPrimaryKeyGoesToATableThatHasNone(t *testing.T) {
	each(t, append([]string{requiredKeys}, everyKind...), func(f *fixture) {
		id := []string{"id"}
		f.sql("CREATE TABLE keyless (id bigint, name text)", "INSERT INTO keyless VALUES (1, 'ada'), (3, 'eve')",
			"CREATE TABLE keyed (id bigint, name varchar(9) PRIMARY KEY)", "INSERT INTO keyed VALUES (1, 'ada')")
		f.do(effects.ReplaceRows{Table: "fresh", Rows: people(ada), PrimaryKey: id})
		for table, key := range map[string][]string{"fresh": id, "keyless": id, "keyed": {"name"}} {
			f.do(effects.ReplaceRows{Table: table, Where: connector.Eq("id", 3), Rows: people(bob), PrimaryKey: id, Checkpoint: "kept"})
			f.wantRows(table, people(ada, bob))
			f.wantCheckpoint(table, "kept")
			if f.kind == duckDB && table != "keyed" {
				key = nil
			}
			if f.deployment != generatedKeys { // There a table without a key has got one from the server.
				f.wantKey(table, key...)
			}
		}
		f.sql("CREATE TABLE narrow (id bigint)", "INSERT INTO narrow VALUES (1)")
		f.do(effects.ReplaceRows{Table: "narrow", Where: connector.Eq("id", 1), Rows: people(bob), Evolve: true, PrimaryKey: id})
		f.wantRows("narrow", people(bob))
		if f.kind == duckDB {
			return
		}
		_, err := f.try(effects.ReplaceRows{Table: "fresh", Rows: people(bob), PrimaryKey: id})
		f.wantError(err, connector.ErrInvalid, "uplicate")
		f.wantRefused(effects.ReplaceRows{Table: "other", Rows: people(bob), PrimaryKey: []string{"absent"}}, connector.ErrInvalid, "absent")
	})
}

func TestATableWithoutAKeyWhereTheServerWantsOne(t *testing.T) {
	each(t, []string{generatedKeys, requiredKeys}, func(f *fixture) {
		const columns = "id int64; my_row_id string"
		f.do(effects.CreateTable{Table: "t", Rows: f.rows(columns, `1, "a"`, `1, "a"`, `2, "b"`)})
		f.wantKey("t")
		f.do(effects.ReplaceRows{Table: "t", Rows: f.rows(columns+"; n int64", `3, "c", 7`), Evolve: true, Checkpoint: "kept"})

		absent := make([]string, 4000) // They need a temporary table.
		for i := range absent {
			absent[i] = fmt.Sprintf("%0300d", i)
		}
		f.do(effects.DeleteRows{Table: "t", Where: connector.In("my_row_id", append(absent, "b")...)})
		f.server.Tables = map[string]database.Declaration{"t": {Key: []string{"id"}}}
		f.through(f.server).do(effects.UpsertRows{Table: "t", Rows: f.rows(columns, `3, "d"`)})
		f.wantRows("t", f.rows(columns+"; n int64", `1, "a", null`, `1, "a", null`, `3, "d", 7`))
	})
}

func TestAKeyThatTheServerHasGeneratedIsNotAColumn(t *testing.T) {
	each(t, []string{generatedKeys}, func(f *fixture) {
		f.sql("CREATE TABLE t (id bigint, name text)")
		f.wantKey("t")
		f.do(effects.AppendRows{Table: "t", Rows: people(ada)})
		f.do(effects.ReplaceRows{Table: "t", Rows: people(bob), PrimaryKey: []string{"id"}, Checkpoint: "kept"})
		f.wantRows("t", people(ada, bob))
	})
}

func TestOurTableFromBeforeKeysWereRequiredGainsColumns(t *testing.T) {
	each(t, []string{requiredKeys}, func(f *fixture) {
		f.do(effects.ReplaceRows{Table: "t", Rows: people(ada), Checkpoint: "old"})
		f.sql("ALTER TABLE t DROP COLUMN _berth_row_id")
		f.do(effects.ReplaceRows{Table: "t", Rows: f.rows("id int64; n int64", "2, 7"), Evolve: true, Checkpoint: "new"})
		f.wantRows("t", f.rows("id int64; name string; n int64", `1, "ada", null`, "2, null, 7"))
	})
}

func TestNamesInMixedCaseOnAServerThatStoresThemInLowerCase(t *testing.T) {
	each(t, []string{generatedKeys}, func(f *fixture) {
		f.server.Database = strings.ToUpper(f.server.Database)
		f.server.Tables = map[string]database.Declaration{"People": {Key: []string{"id"}}}
		f = f.through(f.server)
		f.do(effects.UpsertRows{Table: "People", Rows: people(ada)})
		f.do(effects.ReplaceRows{Table: "People", Rows: people(bob), Checkpoint: "first"})
		version := f.wantCheckpoint("PEOPLE", "first").Version

		f.sql("UPDATE " + database.Checkpoints + " SET table_name = 'People'") // as the first release wrote it
		f.wantCheckpoint("People", "first")
		f.do(effects.ReplaceRows{Table: "People", Rows: people(eve), Checkpoint: "second", IfVersion: version})
		f.wantCheckpoint("People", "second")
		f.wantRows("People", people(ada, bob, eve))

		claim, err := f.Claim(f.Context(), "People")
		f.must(err)
		defer claim.Close()
		_, err = f.Claim(f.Context(), "people")
		f.wantError(err, connector.ErrConflict, "people")
	})
}

func TestStatementsFitASmallMaxAllowedPacket(t *testing.T) {
	each(t, []string{requiredKeys}, func(f *fixture) {
		checkpoint := strings.Repeat("checkpoint", 50_000)
		f.do(effects.ReplaceRows{Table: "t", Rows: crowd(20_000), Checkpoint: checkpoint})
		f.wantRows("t", crowd(20_000))
		f.wantCheckpoint("t", checkpoint)

		large := []person{{1, strings.Repeat("a", 200<<10)}, {2, strings.Repeat("b", 200<<10)}}
		f.do(effects.StoreRows{Table: "t", Rows: people(large...)})
		_, err := f.try(effects.StoreRows{Table: "t", Rows: people(person{3, strings.Repeat("c", 300<<10)})})
		f.wantError(err, connector.ErrLimit, "max_allowed_packet is 262144")
		f.wantRows("t", people(large...))
	})
}

// The driver's own default is 64 MB.
func TestARowMayUseALargeMaxAllowedPacket(t *testing.T) {
	each(t, []string{generatedKeys}, func(f *fixture) {
		f.do(effects.CreateTable{Table: "t", Rows: people(person{1, strings.Repeat("a", 65<<20)}), Key: []string{"id"}})
		if rows, err := f.read(connector.Scan{Source: "t", Columns: []string{"id"}}); len(rows) != 1 {
			f.Errorf("got %q, %v", rows, err)
		}
	})
}

// inNewDatabase returns a fixture in a PostgreSQL database of its own, as a superuser.
func (f *fixture) inNewDatabase() *fixture {
	at, name := testenv.Postgres(f), "t_"+strings.ToLower(rand.Text())
	admin := f.postgresClient(at)
	f.must(admin("CREATE DATABASE " + name))
	f.Cleanup(func() { f.must(admin("DROP DATABASE " + name + " WITH (FORCE)")) })
	f.locate(at, name)
	other := f.through(f.server)
	conn := f.postgresConn(at, name)
	other.run = func(sql string) error { return conn.Exec(context.Background(), sql).Close() }
	return other
}

func TestAPublicationOfAllTables(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f = f.inNewDatabase()
		for _, table := range []string{"ours", "older"} {
			f.do(effects.CreateTable{Table: table, Rows: people(ada, bob)})
		}
		f.sql("ALTER TABLE older REPLICA IDENTITY DEFAULT", // as the first release made it
			"CREATE TABLE theirs (id bigint, name text)", "CREATE TABLE log (id bigint, name text)", "INSERT INTO log VALUES (1, 'ada'), (2, 'bob')",
			"CREATE PUBLICATION everything FOR ALL TABLES")
		f.do(effects.AppendRows{Table: "theirs", Rows: people(ada, bob)})

		for table, key := range map[string][]string{"ours": nil, "older": nil, "log": {"id"}} {
			f.do(effects.ReplaceRows{Table: table, Where: connector.Eq("id", 2), Rows: people(eve), PrimaryKey: key, Checkpoint: "kept"})
			f.wantRows(table, people(ada, eve))
		}
		_, err := f.try(effects.DeleteRows{Table: "theirs", Where: connector.Eq("id", 2)})
		f.wantError(err, connector.ErrInvalid, "set REPLICA IDENTITY using ALTER TABLE")
		f.wantTrue("(SELECT relreplident = 'd' FROM pg_class WHERE oid = 'theirs'::regclass)")
	})
}

func TestAFilterOnAViewKeepsItsQuotesAndBackslashes(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f.do(effects.CreateTable{Table: "t", Rows: people(person{1, `it's`}, person{2, `a\b`})})
		f.sql("CREATE VIEW v AS SELECT name, count(*) n FROM t GROUP BY name")
		for _, name := range []string{`it's`, `a\b`} {
			if rows, err := f.read(connector.Scan{Source: "v", Where: connector.Eq("name", name)}); len(rows) != 1 {
				f.Errorf("%s: got %q, %v", name, rows, err)
			}
		}
	})
}
