package database_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestAColumnThatCannotBeWrittenIsRefusedByName(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE t (id bigint, v bigint GENERATED ALWAYS AS (id + 1) STORED)")
		f.wantRefused(effects.AppendRows{Table: "t", Rows: f.rows("id int64; v int64", "1, null")}, connector.ErrUnsupported, `column "v"`)
	})
}

func TestOnlyNullIsNull(t *testing.T) {
	each(t, servers, func(f *fixture) {
		if f.kind == postgreSQL {
			f.sql("CREATE TYPE pair AS (a int, b int)", "CREATE TABLE t (id bigint, v pair)", "INSERT INTO t VALUES (1, '(,)'), (2, '(1,)'), (3, NULL)")
		} else {
			f.sql("CREATE TABLE t (id bigint, v date NOT NULL)", "INSERT INTO t VALUES (1, '0000-00-00'), (2, '2020-01-01')")
		}
		f.do(effects.DeleteRows{Table: "t", Where: connector.IsNull("v")})
		rows, err := f.read(connector.Scan{Source: "t", Columns: []string{"id"}, Where: connector.IsNotNull("v")})
		if f.must(err); len(rows) != 2 {
			f.Errorf("%q are left", rows)
		}
	})
}

func TestAChangeInTheLastDigitOfAFloatIsAConflict(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id bigint, v float4)", "INSERT INTO t VALUES (1, 1.0000001)")
		plan := f.preview(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 1)})
		f.sql("UPDATE t SET v = 1.0000002")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "another writer")
	})
}

func TestAnArrayThatWouldBeRespelledIsRefused(t *testing.T) {
	each(t, []string{duckDB, postgreSQL}, func(f *fixture) {
		f.sql("CREATE TABLE t (v uuid[])")
		f.do(effects.AppendRows{Table: "t", Rows: f.rows("v array<string>", `["123e4567-e89b-12d3-a456-426614174000", null]`, "null")})
		f.wantRefused(effects.AppendRows{Table: "t", Rows: f.rows("v array<string>", `["123E4567-E89B-12D3-A456-426614174000"]`)}, connector.ErrInvalid, "would not keep")
	})
}

func TestDuckDBTellsAConflictFromTheWord(t *testing.T) {
	each(t, []string{duckDB}, func(f *fixture) {
		f.sql("CREATE TABLE t (conflicts bigint UNIQUE CHECK (conflicts > 0))", "INSERT INTO t VALUES (1)")
		add := func(row string) error {
			_, err := f.try(effects.AppendRows{Table: "t", Rows: f.rows("conflicts int64", row)})
			return err
		}
		f.wantError(add("0"), connector.ErrInvalid, "CHECK")
		f.wantError(add("1"), connector.ErrInvalid, "key")
		f.sql("BEGIN", "INSERT INTO t VALUES (2)", "DELETE FROM t WHERE conflicts = 1")
		_, err := f.try(effects.DeleteRows{Table: "t", Where: connector.Eq("conflicts", 1)})
		f.wantError(err, connector.ErrConflict, "onflict")
		f.sql("ROLLBACK", "BEGIN", "ALTER TABLE t ADD COLUMN other bigint")
		f.wantError(add("3"), connector.ErrConflict, "")
		_, err = f.try(effects.CreateTable{Table: "t", Rows: people(ada), Replace: true})
		f.wantError(err, connector.ErrConflict, "onflict")
	})
}
