package database_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// wantCatalog checks what a query of the catalog returns, which must be one text.
func (f *fixture) wantCatalog(query, want string) {
	f.Helper()
	f.sql("CREATE TABLE answer AS SELECT (" + query + ") AS text")
	if rows, err := f.read(connector.Scan{Source: "answer", Where: connector.Eq("text", want)}); len(rows) != 1 {
		rows, _ = f.read(connector.Scan{Source: "answer"})
		f.Errorf("%s gives %q, want %q; %v", query, rows, want, err)
	}
	f.sql("DROP TABLE answer")
}

func TestAReplaceThatMovesColumnsKeepsTheirDefinition(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createUserTable()
		f.sql("ALTER TABLE t ADD COLUMN gone int", "CREATE INDEX by_gone ON t (gone)")
		if f.kind == postgreSQL { // It cannot move a column that a view uses.
			f.wantRefused(effects.CreateTable{Table: "t", Replace: true, Rows: f.rows("new bool; id int64; zip string")}, connector.ErrUnsupported, "the view v")
			f.sql("DROP VIEW v", "CREATE VIEW v AS SELECT count(*) FROM t")
		}
		const columns = "new bool; parent int64; id int64; n int64; zip string"
		f.wantRefused(effects.CreateTable{Table: "t", Replace: true, Rows: f.rows(columns, "true, 1, 50, 1, null")}, connector.ErrInvalid, "NULL")
		item := f.do(effects.CreateTable{Table: "t", Replace: true, Rows: f.rows(columns, `true, 1, 50, 1, "00002"`)})
		f.wantDefinitionLosses(item, "by_gone")
		f.wantRows("t", f.rows(columns, `true, 1, 50, 1, "00002"`))
		f.wantUserDefinition()
	})
}

func TestAReplaceKeepsCommentsAndListsWhatGoes(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		const comment = "it's\nnoted"
		if f.kind == mySQL {
			f.sql("CREATE TABLE t (id int PRIMARY KEY, a int DEFAULT 1, b int UNIQUE, c date COMMENT 'it''s\nnoted', d int DEFAULT 4)")
		} else {
			f.sql("CREATE TABLE t (id int PRIMARY KEY, a int DEFAULT 1, b int UNIQUE, c date, d int DEFAULT 4)", "COMMENT ON COLUMN t.c IS 'it''s\nnoted'")
		}
		f.sql("CREATE INDEX pair ON t (d, id)", "CREATE INDEX by_a ON t (a)", "INSERT INTO t (id) VALUES (1)")
		const columns, row = "code string; d int64; c datetime; b int64; a string", `"x", 4, "2020-01-02T03:04:05", 2, "one"`
		item := f.do(effects.CreateTable{Table: "t", Replace: true, Key: []string{"code"}, Rows: f.rows(columns, row)})
		f.wantDefinitionLosses(item, `the primary key ("id")`, "pair", `the default of the column "a"`)
		f.wantRows("t", f.rows(columns, row))
		f.wantRejected("INSERT INTO t (code) VALUES ('x')", "INSERT INTO t (code, b) VALUES ('y', 2)")
		f.dropIndex("by_a", "t")
		f.wantCatalog(map[string]string{
			duckDB:     "SELECT comment FROM duckdb_columns() WHERE table_name = 't' AND column_name = 'c'",
			postgreSQL: "SELECT col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'c'",
			mySQL:      "SELECT column_comment FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 't' AND column_name = 'c'",
		}[f.kind], comment)
	})
}

func TestAMovedPostgreSQLColumnKeepsItsAttributes(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql(`CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY (START 10 INCREMENT 10) PRIMARY KEY, code text COLLATE "C", twice int GENERATED ALWAYS AS (id * 2) STORED)`,
			"CREATE UNIQUE INDEX folded ON t (lower(code)) WHERE id > 0", "GRANT SELECT (code) ON t TO PUBLIC", "ALTER TABLE t ALTER code SET STORAGE MAIN",
			"CREATE TABLE child (id int REFERENCES t)", "INSERT INTO t (code) VALUES ('a'), ('b')")
		item := f.do(effects.CreateTable{Table: "t", Replace: true, Rows: f.rows("new bool; id int64; code string; twice int64", `true, 10, "a", 5`)})
		f.wantDefinitionLosses(item, "generates")
		f.sql("INSERT INTO t (code) VALUES ('c')")
		f.wantRows("t", f.rows("new bool; id int64; code string; twice int64", `true, 10, "a", 5`, `null, 30, "c", null`))
		f.wantRejected("INSERT INTO t (code) VALUES ('A')", "INSERT INTO t (id) VALUES (1)", "INSERT INTO child VALUES (1)")
		f.wantCatalog("SELECT concat_ws(' ', has_column_privilege('public', 't', 'code', 'SELECT'), attcollation::regcollation, attstorage) FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'code'", `t "C" m`)
	})
}

func TestAReplaceKeepsTheIndexesOfPartitions(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql("CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0), UNIQUE (id, n)) PARTITION BY HASH (id)", "CREATE TABLE part PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
			"CREATE INDEX shared ON t (n)", "CREATE UNIQUE INDEX own ON part (n)")
		f.wantDefinitionLosses(f.do(effects.CreateTable{Table: "t", Replace: true, Rows: f.rows("id int64; new bool; n int64", "1, true, 1")}))
		f.wantRejected("INSERT INTO t (id, n) VALUES (2, 1)", "INSERT INTO t (id, n) VALUES (2, 0)")
		f.wantCatalog("SELECT count(*)::text FROM pg_index WHERE indrelid = 'part'::regclass", "4")
	})
}
