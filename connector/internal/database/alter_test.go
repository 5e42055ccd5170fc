package database_test

import (
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// alter takes changes such as "n float64; note string". A name alone drops its column.
func (f *fixture) alter(changes string) (alter []effects.ColumnChange) {
	f.Helper()
	for text := range strings.SplitSeq(changes, "; ") {
		name, typeName, hasType := strings.Cut(text, " ")
		change := effects.ColumnChange{Name: name}
		if hasType {
			var err error
			change.To, err = connector.ParseType(typeName)
			f.must(err)
		}
		alter = append(alter, change)
	}
	return alter
}

// wantRejected checks that a constraint stops each statement of another program.
func (f *fixture) wantRejected(statements ...string) {
	f.Helper()
	for _, sql := range statements {
		if f.run(sql) == nil {
			f.Errorf("no constraint has stopped %s", sql)
		}
	}
}

// wantDefinitionLosses checks that each loss of an item has one of the phrases, and the reverse.
func (f *fixture) wantDefinitionLosses(item effects.Item, phrases ...string) {
	f.Helper()
	losses := slices.DeleteFunc(slices.Clone(item.Losses), func(l effects.Loss) bool { return l.Rows > 0 })
	for _, phrase := range phrases {
		if !slices.ContainsFunc(losses, func(l effects.Loss) bool { return strings.Contains(l.What, phrase) }) {
			f.Errorf("no loss has %q: %v", phrase, losses)
		}
	}
	if len(losses) != len(phrases) {
		f.Errorf("the losses are %v, want %q", losses, phrases)
	}
}

func (f *fixture) dropIndex(name, table string) {
	f.Helper()
	if f.kind == mySQL {
		name += " ON " + table
	}
	f.sql("DROP INDEX " + name)
}

// allowTriggers creates a DuckDB file in the newest format, since only that has triggers. It must come before any other SQL.
func (f *fixture) allowTriggers() {
	f.Helper()
	db, err := sql.Open("duckdb", "")
	f.must(err)
	_, err = db.Exec("ATTACH '" + f.server.Database + "' (STORAGE_VERSION 'v2.0.0')")
	f.must(errors.Join(err, db.Close()))
}

// createUserTable makes a table t that has a serial key, constraints, an index, a trigger, a view and a parent.
func (f *fixture) createUserTable() {
	f.Helper()
	serial := map[string]string{duckDB: "int DEFAULT nextval('ids')", postgreSQL: "serial", mySQL: "int AUTO_INCREMENT"}[f.kind]
	if f.kind == duckDB {
		f.allowTriggers()
		f.sql("CREATE SEQUENCE ids")
	}
	f.sql("CREATE TABLE parent (id int PRIMARY KEY)", "INSERT INTO parent VALUES (1)", "CREATE TABLE audit (n int PRIMARY KEY)", "INSERT INTO audit VALUES (0)",
		"CREATE TABLE t (id "+serial+" PRIMARY KEY, zip varchar(5) NOT NULL UNIQUE, n int NOT NULL DEFAULT 7 CHECK (n < 100), parent int, FOREIGN KEY (parent) REFERENCES parent (id))",
		"CREATE INDEX by_n ON t (n)", "CREATE VIEW v AS SELECT id, zip FROM t", "INSERT INTO t (zip, parent) VALUES ('01234', 1)")
	const count = "UPDATE audit SET n = n + 1"
	switch f.kind {
	case duckDB:
		f.sql("CREATE TRIGGER counts AFTER INSERT ON t FOR EACH STATEMENT " + count)
	case postgreSQL:
		f.sql("CREATE FUNCTION count_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN "+count+"; RETURN NEW; END'",
			"CREATE TRIGGER counts AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION count_row()")
	case mySQL:
		f.sql("CREATE TRIGGER counts AFTER INSERT ON t FOR EACH ROW " + count)
	}
}

// wantUserDefinition checks what createUserTable made, after an item has inserted one row.
func (f *fixture) wantUserDefinition() {
	f.Helper()
	f.wantRows("audit", f.rows("n int64", "1"))
	f.sql("INSERT INTO t (zip) VALUES ('new')", "SELECT * FROM v")
	if rows, err := f.read(connector.Scan{Source: "t", Columns: []string{"zip"}, Where: connector.And(connector.Eq("zip", "new"), connector.Eq("n", 7))}); len(rows) != 1 {
		f.Errorf("the rows with the default are %q, %v", rows, err)
	}
	f.wantRejected("INSERT INTO t (zip) VALUES ('new')", "INSERT INTO t (zip) VALUES (NULL)", "INSERT INTO t (zip, n) VALUES ('a', 100)",
		"INSERT INTO t (zip, n) VALUES ('b', NULL)", "INSERT INTO t (zip, parent) VALUES ('c', 9)", "UPDATE t SET id = 1")
	f.dropIndex("by_n", "t")
}

func TestAlterAddsColumnsToATableThatTheUserDefined(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createUserTable()
		f.sql("CREATE TABLE child (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id))", "INSERT INTO child VALUES (1)")
		item := f.do(effects.ReplaceRows{
			Table: "t", Alter: f.alter("_file string; _loaded_at timestamp; zip string; n int64"), Where: connector.Eq("_file", "a.csv"),
			Rows: f.rows("id int64; zip string; _file string", `50, "00002", "a.csv"`), Checkpoint: "loaded",
		})
		if f.wantDefinitionLosses(item); len(item.ColumnChanges) != 2 {
			f.Errorf("the changes are %v", item.ColumnChanges)
		}
		f.wantRows("t", f.rows("id int64; zip string; n int64; parent int64; _file string; _loaded_at timestamp", `1, "01234", 7, 1, null, null`, `50, "00002", 7, null, "a.csv", null`))
		f.wantCheckpoint("t", "loaded")
		f.wantRejected("DELETE FROM t WHERE id = 1")
		f.wantUserDefinition()
	})
}

func TestAlterWidensAndDropsColumnsOfATableThatTheUserDefined(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createUserTable()
		f.sql("ALTER TABLE t ADD COLUMN extra int", "CREATE INDEX by_extra ON t (zip, extra)")
		item := f.do(effects.ReplaceRows{Table: "t", Alter: f.alter("n float64; extra"), Rows: f.rows("id int64; zip string; n float64", `50, "00002", 2.5`), Checkpoint: "loaded"})
		f.wantDefinitionLosses(item, "by_extra")
		f.wantRows("t", f.rows("id int64; zip string; n float64; parent int64", `1, "01234", 7, 1`, `50, "00002", 2.5, null`))
		f.wantCheckpoint("t", "loaded")
		f.wantUserDefinition()
	})
}

func TestAFullRefreshGivesAColumnAnyType(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id varchar(9) PRIMARY KEY, code varchar(9) NOT NULL UNIQUE, n int DEFAULT 7, gone int NOT NULL, note varchar(9) DEFAULT 'none')",
			"CREATE INDEX by_n ON t (n)", "INSERT INTO t VALUES ('a', 'x', 1, 1, 'old')")
		item := f.do(effects.ReplaceRows{
			Table: "t", All: true, KeepColumns: true, Alter: f.alter("id int64; code date; n string; gone"),
			Rows: f.rows("id int64; code date; n string", `1, "2020-01-02", "many"`),
		})
		f.wantDefinitionLosses(item, `the default of the column "n"`)
		f.wantRows("t", f.rows("id int64; code date; n string; note string", `1, "2020-01-02", "many", "none"`))
		f.wantRejected("INSERT INTO t (id, code) VALUES (1, '2021-01-01')", "INSERT INTO t (id, code) VALUES (2, '2020-01-02')", "INSERT INTO t (id, code) VALUES (2, NULL)")
		f.dropIndex("by_n", "t")
	})
}

func TestARetypeKeepsEveryValueOrIsRefused(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		for _, c := range []struct{ from, value, to, want string }{
			{"int64", `"9223372036854775807"`, "float64", ""},
			{"int64", "5", "string", ""},
			{"float64", "2.5", "int64", ""},
			{"decimal(5,2)", `"1.25"`, "decimal(5,1)", ""},
			{"datetime", `"2020-01-02T03:04:05"`, "date", ""},
			{"float64", "3", "int64", "3"},
			{"float64", "0.30000000000000004", "decimal(20,17)", `"0.30000000000000004"`},
			{"decimal(30,20)", `"0.1"`, "float64", "0.1"},
			{"date", `"2020-01-02"`, "datetime", `"2020-01-02T00:00:00"`},
		} {
			f.sql("DROP TABLE IF EXISTS t")
			f.do(effects.CreateTable{Table: "t", Key: []string{"k"}, Rows: f.rows("k "+c.from, c.value)})
			if effect := (effects.ReplaceRows{Table: "t", Alter: f.alter("k " + c.to)}); c.want == "" {
				f.wantRefused(effect, connector.ErrInvalid, `the column "k" of "t" cannot change from `+c.from)
			} else {
				f.do(effect)
				f.wantRows("t", f.rows("k "+c.to, c.want))
				f.wantRejected("INSERT INTO t SELECT * FROM t")
			}
		}
	})
}

func TestARetypeIsCheckedAgainAtApply(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		plan := f.preview(effects.ReplaceRows{Table: "people", Alter: f.alter("id float64"), Rows: f.rows("id float64", "2.5")})
		f.sql("INSERT INTO people VALUES (9007199254740993, 'big')")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "9007199254740993")
		f.wantRows("people", people(ada, bob, person{1<<53 + 1, "big"}))
	})
}

func TestALossThatThePlanDidNotShowIsAConflict(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id int, n int)")
		plan := f.preview(effects.ReplaceRows{Table: "t", Alter: f.alter("n")})
		f.sql("CREATE INDEX by_n ON t (n)")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "by_n")
		f.dropIndex("by_n", "t")
	})
}

func TestAlterRefusals(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createUserTable()
		f.sql("CREATE TABLE child (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id))", "CREATE TABLE one (n int)")
		refused := func(table, changes string, kind error, text string) {
			f.Helper()
			f.wantRefused(effects.ReplaceRows{Table: table, Alter: f.alter(changes)}, kind, text)
		}
		refused("t", "id", connector.ErrInvalid, "part of the key")
		refused("t", "a int64; a date", connector.ErrInvalid, "more than once")
		refused("t", "ZIP string", connector.ErrInvalid, "case")
		refused("one", "n", connector.ErrInvalid, "no column")
		refused("t", "parent float64", connector.ErrUnsupported, "cannot be changed")
		if f.kind == postgreSQL {
			refused("t", "zip", connector.ErrUnsupported, "the view v")
		} else {
			refused("parent", "id float64", connector.ErrUnsupported, "foreign key")
			f.wantDefinitionLosses(f.preview(effects.ReplaceRows{Table: "t", Alter: f.alter("zip")}).Items[0], `the view "v"`, "zip")
		}
	})
}

// DuckDB loads more than a row group in another way, and is apt to lose it in a table that was rebuilt empty.
func TestManyRowsFollowARebuild(t *testing.T) {
	each(t, []string{duckDB}, func(f *fixture) {
		f.sql("CREATE SCHEMA s", "CREATE TABLE s.t (id bigint, name text, gone int, twice bigint AS (id * 2))", "CREATE INDEX by_id ON s.t (id)", "COMMENT ON INDEX s.by_id IS 'kept'")
		f.do(effects.ReplaceRows{Table: "s.t", Alter: f.alter("gone"), Rows: crowd(130_000)})
		f.do(effects.ReplaceRows{Table: "s.t", Alter: f.alter("id decimal(20,1)")})
		if last, err := f.read(connector.Scan{Source: "s.t", Columns: []string{"twice"}, Where: connector.Gt("id", 129_998)}); !slices.Equal(last, []string{"259998"}) {
			f.Errorf("the last rows are %q, %v", last, err)
		}
		f.sql("DROP INDEX s.by_id")
	})
}

func TestAStructGainsFieldsInAnIndexedTable(t *testing.T) {
	each(t, []string{duckDB}, func(f *fixture) {
		f.sql("CREATE TABLE t (id int, s STRUCT(a BIGINT))", "CREATE INDEX by_id ON t (id)", "INSERT INTO t VALUES (1, {a: 7})")
		f.wantRefused(effects.ReplaceRows{Table: "t", Alter: f.alter("s struct<b: string>")}, connector.ErrInvalid, "cannot change")
		f.wantRefused(effects.ReplaceRows{Table: "t", Alter: f.alter("s.b string")}, connector.ErrInvalid, "whole column")
		f.do(effects.ReplaceRows{Table: "t", Alter: f.alter("s struct<a: float64, b: string>")})
		f.wantRejected("SELECT error('found') FROM t WHERE s.a = 7 AND s.b IS NULL AND typeof(s.a) = 'DOUBLE'")
		f.sql("SELECT s.b FROM t")
	})
}

func TestAlterComesBeforeRowsAreUpdatedInPlace(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id int PRIMARY KEY, n int, code varchar(9) NOT NULL, note varchar(9))", "CREATE INDEX by_n ON t (n)",
			"INSERT INTO t VALUES (1, 1, 'a', 'mine'), (2, 2, 'b', NULL)")
		f.do(effects.ReplaceRows{
			Table: "t", Alter: f.alter("id float64; n float64; _file string"), Key: []string{"id"},
			Rows: f.rows("id float64; n float64; code string; _file string", `1, 1.5, "c", "a.csv"`, `2.5, 3, "d", "a.csv"`),
		})
		f.wantRows("t", f.rows("id float64; n float64; code string; note string; _file string", `1, 1.5, "c", "mine", "a.csv"`, `2, 2, "b", null, null`, `2.5, 3, "d", null, "a.csv"`))

		f.do(effects.ReplaceRows{
			Table: "t", All: true, KeepColumns: true, Alter: f.alter("code int64; _file"), Key: []string{"id"},
			Rows: f.rows("id float64; n float64; code int64", "1, 1, 7", "4, 4, 8"),
		})
		f.wantRows("t", f.rows("id float64; n float64; code int64; note string", `1, 1, 7, "mine"`, "4, 4, 8, null"))
		f.wantRejected("INSERT INTO t (id, code) VALUES (9, NULL)", "INSERT INTO t (id, code) VALUES (1, 1)")
	})
}
