package database_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func widen(table, column string, to connector.Type) effects.AlterTable {
	return effects.AlterTable{Table: table, Widen: connector.Columns{{Name: column, Type: to}}}
}

func (f *fixture) wantNote(notes []string, text string) {
	f.Helper()
	if !slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, text) }) {
		f.Errorf("the notes are %q, want one with %q", notes, text)
	}
}

func TestWideningANarrowColumnToItsOwnType(t *testing.T) {
	long := `"` + strings.Repeat("x", 300) + `"`
	cases := []struct {
		kinds                    []string
		native, stored, of, wide string
	}{
		{everyKind, "int DEFAULT 3", "7", "int64", "9999999999"},
		{everyKind, "smallint PRIMARY KEY", "7", "int64", "9999999999"},
		{everyKind, "float4", "0.1", "float64", "0.1"},
		{servers, "varchar(20) NOT NULL DEFAULT 'it''s'", "'é'", "string", long},
		{servers, "varchar(20) UNIQUE", "'a'", "string", long},
		{servers, "varchar(20) PRIMARY KEY", "'a'", "string", long},
		{servers, "char(3)", "'a'", "string", long},
		{servers, "time(0)", "'01:02:03'", "time", `"01:02:03.5"`},
		{[]string{duckDB, mySQL}, "enum('a', 'b') DEFAULT 'a'", "'b'", "string", long},
		{[]string{duckDB, postgreSQL}, "uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "string", long},
		{[]string{duckDB, postgreSQL}, "int[]", "ARRAY[1]", "array<int64>", "[9999999999]"},
		{[]string{postgreSQL}, "mood DEFAULT 'a'", "'b'", "string", long},
		{[]string{postgreSQL}, "inet", "'10.0.0.1'", "string", long},
		{[]string{postgreSQL}, "varchar(1)[]", "ARRAY['a']", "array<string>", `["abc"]`},
		{[]string{mySQL}, "tinytext, KEY (v(5))", "'a'", "string", `"` + strings.Repeat("x", 800) + `"`},
		{[]string{mySQL}, "varchar(5) CHARACTER SET latin1", "'é'", "string", long},
		{[]string{mySQL}, "varbinary(1) DEFAULT 'a'", "'b'", "bytes", `"AAAA"`},
		{[]string{mySQL}, "mediumint", "7", "int64", "9999999999"},
		{[]string{mySQL}, "bit(9)", "300", "int64", "9999999999"},
		{[]string{mySQL}, "year", "2020", "int64", "9999999999"},
		{[]string{mySQL}, "timestamp NULL DEFAULT current_timestamp ON UPDATE current_timestamp", "'2020-01-01'", "timestamp", `"2024-01-01T00:00:00.5Z"`},
	}
	each(t, everyKind, func(f *fixture) {
		if f.kind == postgreSQL {
			f.sql("CREATE TYPE mood AS ENUM ('a', 'b')")
		}
		for i, c := range cases {
			if !slices.Contains(c.kinds, f.kind) {
				continue
			}
			table := fmt.Sprint("t", i)
			f.Log(table, c.native)
			f.sql(fmt.Sprintf("CREATE TABLE %s (v %s)", table, c.native), fmt.Sprintf("INSERT INTO %s VALUES (%s)", table, c.stored))
			before, err := f.read(connector.Scan{Source: table})
			f.must(err)
			to, err := connector.ParseType(c.of)
			f.must(err)
			item := f.do(widen(table, "v", to))
			f.wantNote(item.Notes, `the column "v" is widened from`)
			f.wantRowLosses(item)
			after, err := f.read(connector.Scan{Source: table})
			f.must(err)
			arrowtest.EqualRows(f, before, after)
			f.do(effects.AppendRows{Table: table, Rows: f.rows("v "+c.of, c.wide)})
			f.wantNote(f.do(widen(table, "v", to)).Notes, plans.NothingAlteredNote)
		}
	})
}

func TestWideningKeepsWhatAColumnMeans(t *testing.T) {
	each(t, servers, func(f *fixture) {
		if f.kind == mySQL {
			f.sql("CREATE TABLE t (email varchar(20) COLLATE utf8mb4_general_ci UNIQUE, url varchar(750) UNIQUE, twice int AS (2 * length(url)))", "INSERT INTO t (email) VALUES ('a@x')")
			f.wantNote(f.do(widen("t", "email", connector.String)).Notes, "to varchar(700) COLLATE utf8mb4_general_ci")
			if f.run("INSERT INTO t (email) VALUES ('A@X')") == nil {
				f.Error("the unique index no longer ignores case")
			}
			f.sql(`CREATE TABLE d (id int PRIMARY KEY, a varchar(9) DEFAULT 'it''s é', b varchar(9) DEFAULT 'plain')`)
			f.do(effects.AlterTable{Table: "d", Widen: connector.Columns{{Name: "a", Type: connector.String}, {Name: "b", Type: connector.String}}})
			f.do(effects.AppendRows{Table: "d", Rows: f.rows("id int64", "1")})
			f.wantRows("d", f.rows("id int64; a string; b string", `1, "it's é", "plain"`))
			f.wantRefused(widen("t", "url", connector.String), connector.ErrUnsupported, "varchar(750)")
			f.wantRefused(widen("t", "twice", connector.Int64), connector.ErrUnsupported, "cannot be written")
			return
		}
		f.sql(`CREATE TABLE t (id serial, email varchar(20) COLLATE "POSIX" CHECK (email <> ''), amount numeric CHECK (amount > 0))`)
		f.wantNote(f.do(widen("t", "email", connector.String)).Notes, "from character varying(20) to text")
		f.do(widen("t", "id", connector.Int64))
		f.sql("SELECT setval('t_id_seq', 9999999999)", "INSERT INTO t (email) VALUES ('a')", `SELECT 1 / count(*) FROM t WHERE pg_collation_for(email) = '"POSIX"'`)
		f.wantRefused(widen("t", "amount", connector.String), connector.ErrUnsupported, "t_amount_check")
	})
}

func TestALaterEffectSeesAWidenedColumn(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql("CREATE TABLE people (id int PRIMARY KEY, name varchar(3))", "INSERT INTO people VALUES (1, 'ada')")
		plan := f.preview(effects.Transaction{Items: []effects.Effect{widen("people", "name", connector.String), setName("people", 1, "adalovelace")}})
		f.wantDiff(plan, "people", "update_before 1 ada", "update_after 1 adalovelace")
		_, err := f.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("people", people(person{1, "adalovelace"}))
	})
}
