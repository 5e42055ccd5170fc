package query_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/query"
)

// narrowTables has local.t in Parquet and db.t in DuckDB, each with a float32 and with milliseconds.
func narrowTables(t *testing.T) *fixture {
	p := newFixture(t, map[string]local.Table{"t": {Path: "t.parquet"}}, nil)
	file := filepath.Join(t.TempDir(), "narrow.duckdb")
	db, err := sql.Open("duckdb", file+"?autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.Exec(fmt.Sprintf(`CREATE TABLE t AS SELECT 1::BIGINT AS id, 0.5::FLOAT AS f, 0::DOUBLE AS g, '2024-03-25'::TIMESTAMP_MS AS ms,
		'2024-03-25 00:00:00Z'::TIMESTAMPTZ AS instant, TIME '10:00:00' AS clock; COPY t TO '%s'`, filepath.Join(p.Root(), "t.parquet")))
	if closeErr := db.Close(); err != nil || closeErr != nil {
		t.Fatal(err, closeErr)
	}
	conn, err := duckdb.Open(duckdb.Config{Name: "db", Path: file, Plans: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	p.opts.Connections["db"] = conn
	return p
}

func TestValuesForNarrowColumns(t *testing.T) {
	p := narrowTables(t)
	for _, name := range []string{"local", "db"} {
		table, conn := name+".t", p.opts.Connections[name].(effects.Applier)
		apply := func(program string) {
			t.Helper()
			if _, err := conn.Apply(t.Context(), p.preview(program)); err != nil {
				t.Fatalf("%s: %v", program, err)
			}
		}
		refuses := func(program, remedy string) {
			t.Helper()
			_, err := query.Preview(t.Context(), program, p.opts)
			p.wantError(err, connector.ErrInvalid, program, remedy)
		}
		set := "UPDATE " + table + " SET "
		refuses(set+"f = 0.123456789", "CAST(x AS FLOAT)")
		refuses(set+"f = 16777217", "does not fit float32")
		refuses(set+"f = f * 1.1", "CAST(x AS FLOAT)")
		refuses("INSERT INTO "+table+" VALUES (2, 0.7, NULL, NULL, NULL, NULL)", "CAST(x AS FLOAT)")
		refuses(set+"ms = TIMESTAMP '2024-03-25 10:00:00.123456'", "date_trunc('millisecond', x)")
		refuses(set+"ms = ms + INTERVAL 1 MICROSECOND", "date_trunc('millisecond', x)")
		apply(set + "f = CAST(f * 1.1 AS FLOAT), ms = date_trunc('millisecond', ms + INTERVAL 1001 MICROSECOND), " +
			"instant = date_trunc('millisecond', now()), clock = date_trunc('second', DATE '2000-01-01' + clock)::TIME")

		apply(transaction(set+"f = 0.7", "ALTER TABLE "+table+" RENAME f TO h", set+"g = h + g", set+"h = 0.1", set+"g = h + g"))
		p.want("SELECT h, g FROM "+table, "h,g; 0.10000000149011612,0.7999999895691872")

		now := time.Date(2024, 3, 25, 10, 0, 0, 123456789, time.UTC)
		_, err := conn.Preview(t.Context(), effects.UpdateRows{Table: "t", All: true, Set: []effects.Assignment{effects.Assign("instant", now)}})
		p.wantError(err, connector.ErrInvalid, "an update", "Truncate(time.Microsecond)")
	}
}
