package database_test

import (
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func (f *fixture) wantColumnList(table string, want string) {
	f.Helper()
	run := f.begin()
	defer run.Close()
	description, err := run.Describe(f.Context(), connector.Scan{Source: table})
	f.must(err)
	columns, err := connector.ColumnsOf(description.Schema)
	f.must(err)
	var got []string
	for _, c := range columns {
		got = append(got, c.Name+" "+c.Type.String())
	}
	if strings.Join(got, "; ") != want {
		f.Errorf("%s has the columns %q, want %q", table, got, want)
	}
}

func TestAlterTableMakesAllItsChangesAtOnce(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id int PRIMARY KEY, a varchar(5) NOT NULL DEFAULT 'd', b varchar(5), n int, price decimal(4,1), note int)",
			"CREATE UNIQUE INDEX by_a ON t (a)", "CREATE INDEX by_note ON t (note)", "INSERT INTO t VALUES (1, 'a', 'b', 2, 1.5, 9)")
		item := f.do(effects.AlterTable{
			Table: "t", Rename: map[string]string{"a": "b", "b": "a", "id": `the "id"; --`, "price": "cost"}, Drop: []string{"note"},
			Widen: connector.Columns{{Name: "n", Type: connector.Int64}, {Name: "price", Type: connector.Decimal(9, 2)}},
			Add:   connector.Columns{{Name: "note", Type: connector.Int64}, {Name: "price", Type: connector.Date}},
		})
		f.wantRowLosses(item, `the index "by_note" of t`)
		if len(item.ColumnChanges) != 7 || item.ColumnChanges[1].RenamedFrom != "a" {
			f.Errorf("the plan shows %+v", item.ColumnChanges)
		}
		f.wantColumnList("t", `the "id"; -- int64; b string; a string; n int64; cost decimal(9,2); note int64; price date`)
		f.sql(`INSERT INTO t ("the ""id""; --", n) VALUES (2, 9999999999)`)
		got, err := f.read(connector.Scan{Source: "t", Columns: []string{"b", "a", "n", "cost", "note"}})
		f.must(err)
		arrowtest.EqualRows(f, f.sorted(f.rows("b string; a string; n int64; cost decimal(9,2); note int64", `"a", "b", 2, "1.50", null`, `"d", null, 9999999999, null, null`)), got)
		for _, refused := range []string{"(2, 'z')", "(3, 'a')", "(3, NULL)"} {
			if f.run(`INSERT INTO t ("the ""id""; --", b) VALUES `+refused) == nil {
				f.Errorf("the table has lost the constraint against %s", refused)
			}
		}
		f.do(effects.AlterTable{Table: "t", Rename: map[string]string{"b": "B"}})
		if f.run(`INSERT INTO t ("the ""id""; --", "B") VALUES (3, 'a')`) == nil {
			f.Error("a rename has lost the unique index")
		}
	})
}

func TestAlterTableRefusesWhatItWouldBreak(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id int PRIMARY KEY, code int UNIQUE, shown int, big bigint)", "INSERT INTO t VALUES (1, 1, 1, 9007199254740993)",
			"CREATE VIEW v AS SELECT shown FROM t")
		f.wantRefused(effects.AlterTable{Table: "t", Drop: []string{"shown"}}, connector.ErrUnsupported, "view")
		f.wantRefused(effects.AlterTable{Table: "t", Drop: []string{"id"}}, connector.ErrInvalid, "key")
		f.wantRefused(effects.AlterTable{Table: "t", Widen: connector.Columns{{Name: "big", Type: connector.Float64}}}, connector.ErrInvalid, "9007199254740993")
		f.wantRefused(effects.AlterTable{Table: "v", Drop: []string{"shown"}}, connector.ErrUnsupported, "view")
		f.wantRefused(effects.DropTable{Table: "t"}, connector.ErrUnsupported, "view")
		if f.kind != postgreSQL { // There a view follows the column.
			f.wantRefused(effects.AlterTable{Table: "t", Rename: map[string]string{"shown": "seen"}}, connector.ErrUnsupported, "view")
		}
		plan := f.preview(effects.AlterTable{Table: "t", Widen: connector.Columns{{Name: "code", Type: connector.Decimal(3, 0)}}})
		f.sql("UPDATE t SET code = 1000")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "1000")

		f.sql("DROP VIEW v", "CREATE TABLE child (code int, other int, n int PRIMARY KEY, FOREIGN KEY (code) REFERENCES t (code))")
		f.wantRefused(effects.AlterTable{Table: "t", Drop: []string{"code"}}, connector.ErrUnsupported, "child")
		f.wantRefused(effects.DropTable{Table: "t"}, connector.ErrUnsupported, "child")
		for _, rename := range []effects.AlterTable{
			{Table: "t", Rename: map[string]string{"shown": "seen"}}, {Table: "t", Rename: map[string]string{"code": "c"}}, {Table: "child", Rename: map[string]string{"code": "c"}},
			{Table: "child", Rename: map[string]string{"other": "o"}},
		} {
			if plan, err := f.Preview(f.Context(), rename); err != nil {
				f.wantError(err, connector.ErrUnsupported, "foreign key")
			} else if _, err := f.Apply(f.Context(), plan); err != nil {
				f.Errorf("%v passes the preview, and then fails: %v", rename, err)
			}
		}
	})
}

func TestAlterTableKeepsTheCheckpointAndDropTableForgetsIt(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.do(effects.ReplaceRows{Table: "people", Rows: people(ada, bob), Checkpoint: "first"})
		f.sql("CREATE INDEX by_id ON people (id)")
		before, err := f.Checkpoint(f.Context(), "people")
		f.must(err)
		f.do(effects.AlterTable{Table: "people", Rename: map[string]string{"id": "n"}, Drop: []string{"name"}})
		after, err := f.Checkpoint(f.Context(), "people")
		if f.must(err); after.Text != "first" || after.Replaced || after.Version == before.Version {
			f.Errorf("after the alteration the checkpoint is %+v", after)
		}

		plan := f.preview(effects.DropTable{Table: "people"})
		f.sql("INSERT INTO people VALUES (3)")
		_, err = f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "another writer")
		item := f.do(effects.DropTable{Table: "people", IfVersion: after.Version})
		f.wantCounts(item, 3, 0, 0)
		f.wantRowLosses(item, `the index "by_id" of people`)
		f.wantRefused(effects.DropTable{Table: "people"}, connector.ErrNotFound, "people")

		nothing := f.preview(effects.DropTable{Table: "people", IfExists: true})
		f.do(effects.DropTable{Table: "people", IfExists: true})
		f.createPeople()
		_, err = f.Apply(f.Context(), nothing)
		f.wantError(err, connector.ErrConflict, "changed")
		if cp, err := f.Checkpoint(f.Context(), "people"); err != nil || cp.Text != "" || cp.Remedy != "" {
			f.Errorf("the new table has the checkpoint %+v, %v", cp, err)
		}
	})
}

func TestAnInterruptedAlterOrDropIsDecided(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f, proxy := f.proxied()
		type cut struct {
			statement string
			action    testenv.Action
			want      effects.Status
		}
		// This alteration leaves the table's definition looking as it was.
		refill := effects.AlterTable{Table: "t", Drop: []string{"n"}, Add: connector.Columns{{Name: "n", Type: connector.Int64}}}
		for effect, last := range map[effects.Effect]string{&refill: `ALTER TABLE "` + f.schema + `"."t" DROP`, effects.DropTable{Table: "t"}: "DROP TABLE"} {
			cuts := []cut{{"COMMIT", testenv.Cut, effects.Failed}, {"COMMIT", testenv.LoseReply, effects.Applied}}
			if f.kind == mySQL {
				cuts = []cut{{"COMMIT", testenv.Cut, effects.Failed}, {"COMMIT", testenv.LoseReply, effects.Failed}, {last, testenv.Cut, effects.Failed}, {last, testenv.LoseReply, effects.Applied}}
			}
			for _, c := range cuts {
				f.do(effects.CreateTable{Table: "t", Rows: f.rows("id int64; n int64", "1, 2"), Replace: true})
				plan := f.preview(effect)
				proxy.Follow(func(data []byte, toServer bool) testenv.Action { // The statement may share a packet with the one before.
					if toServer && strings.Contains(string(data), c.statement) && !strings.Contains(string(data), "BEGIN") && !strings.Contains(string(data), "ON COMMIT") {
						return c.action
					}
					return testenv.Pass
				})
				outcomes, _ := f.Apply(f.Context(), plan)
				f.wantStatus(outcomes, effects.Unknown)
				proxy.Follow(nil)
				outcomes, err := f.Reconcile(f.Context())
				f.must(err)
				if f.wantStatus(outcomes, c.want); c.want == effects.Failed {
					f.wantRows("t", f.rows("id int64; n int64", "1, 2"))
				}
				_, err = f.Apply(f.Context(), plan)
				if f.must(err); effect == &refill {
					f.wantRows("t", f.rows("id int64; n int64", "1, null"))
				} else {
					f.wantRefused(effect, connector.ErrNotFound, `"t"`)
				}
			}
		}
	})
}

func TestARenameKeepsTheTriggersOfDuckDB(t *testing.T) {
	each(t, []string{duckDB}, func(f *fixture) {
		db, err := sql.Open("duckdb", f.server.Database+"?storage_compatibility_version=v2.0.0") // Older files cannot have triggers.
		f.must(err)
		_, err = db.Exec("CREATE TABLE t (id int, name text); CREATE TABLE log (n int); CREATE TRIGGER logs AFTER INSERT ON t FOR EACH STATEMENT INSERT INTO log VALUES (1)")
		f.must(errors.Join(err, db.Close()))
		f.do(effects.AlterTable{Table: "t", Rename: map[string]string{"name": "called"}})
		plan := f.preview(together(effects.AppendRows{Table: "t", Rows: f.rows("id int64", "1")}, whereID("t", 2)))
		f.wantRows("log", f.rows("n int64"))
		_, err = f.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("log", f.rows("n int64", "1"))
		f.wantRowLosses(f.do(effects.DropTable{Table: "t"}), `the trigger "logs" of t`)
	})
}

func TestMySQLKeepsTheCommentWhenARedefinitionIsRefused(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f.sql("CREATE TABLE t (id int PRIMARY KEY, n int) COMMENT 'it''s mine'")
		f.do(effects.AlterTable{Table: "t", Rename: map[string]string{"n": "m"}})
		plan := f.preview(effects.AlterTable{Table: "t", Widen: connector.Columns{{Name: "m", Type: connector.Decimal(1, 0)}}})
		f.sql("INSERT INTO t VALUES (1, 10)")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "10")
		f.sql("CREATE VIEW comments AS SELECT table_comment AS c FROM information_schema.tables WHERE table_name = 't' AND table_schema = '"+f.schema+"'", "DELETE FROM t")
		f.wantRows("comments", f.rows("c string", `"it's mine"`))
		_, err = f.Apply(f.Context(), plan) // The failed attempt has left nothing in the ledger.
		f.must(err)
		f.wantColumnList("t", "id int64; m decimal(1,0)")
	})
}

func TestAViewOfAllColumnsWorksAfterAnAlterationOrBlocksIt(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id int PRIMARY KEY, a int, b int, c int)", "INSERT INTO t VALUES (1, 2, 3, 4)", "CREATE VIEW whole AS SELECT * FROM t", "CREATE VIEW part AS SELECT c FROM whole")
		for _, alter := range []effects.AlterTable{
			{Table: "t", Add: connector.Columns{{Name: "n", Type: connector.Date}}},
			{Table: "t", Widen: connector.Columns{{Name: "id", Type: connector.Int64}}},
			{Table: "t", Rename: map[string]string{"a": "z"}},
			{Table: "t", Drop: []string{"b"}},
			{Table: "t", Drop: []string{"c"}},
		} {
			if _, err := f.try(alter); err != nil {
				f.wantError(err, connector.ErrUnsupported, "view")
			}
			if _, err := f.read(connector.Scan{Source: "part"}); err != nil {
				f.Fatalf("after %v: %v", alter, err)
			}
		}
	})
}

func TestAUserWhoMayOnlyWriteRowsRunsTransactionsAndAltersNothing(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE people (id bigint PRIMARY KEY, name text)", "INSERT INTO people VALUES (1, 'ada'), (2, 'bob')")
		writer, table := f.writer(), f.schema+".people"
		writer.wantRefused(effects.DropTable{Table: table}, connector.ErrUnsupported, "may not drop it")
		writer.wantRefused(effects.AlterTable{Table: table, Rename: map[string]string{"name": "called"}}, connector.ErrUnsupported, "RENAME COLUMN")
		plan := writer.preview(together(whereID(table, 1), setName(table, 2, "rob"), effects.AppendRows{Table: table, Rows: people(eve)}))
		writer.wantDiff(plan, plan.Items[0].Items[0].Table, "delete 1 ada", "update_before 2 bob", "update_after 2 rob", "insert 3 eve")
		_, err := writer.Apply(f.Context(), plan)
		f.must(err)
		writer.wantRows(table, people(person{2, "rob"}, eve))
	})
}

func TestPreviewRefusesToRedefineATableThatLacksARequiredKey(t *testing.T) {
	each(t, []string{requiredKeys}, func(f *fixture) {
		f.sql("CREATE TABLE t (id int, n int)")
		f.wantRefused(effects.AlterTable{Table: "t", Drop: []string{"n"}}, connector.ErrUnsupported, "add a primary key")
		f.wantRefused(effects.DropTable{Table: "t"}, connector.ErrUnsupported, "add a primary key")
	})
}
