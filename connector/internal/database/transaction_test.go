package database_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func together(items ...effects.Effect) effects.Transaction { return effects.Transaction{Items: items} }

func whereID(table string, id int) effects.DeleteRows {
	return effects.DeleteRows{Table: table, Where: connector.Eq("id", id)}
}

func setName(table string, id int, name string) effects.UpdateRows {
	return effects.UpdateRows{Table: table, Where: connector.Eq("id", id), Set: set(effects.Assign("name", name))}
}

func TestEffectsOfATransactionSeeTheEarlierOnes(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		plan := f.preview(together(
			whereID("people", 1),
			effects.AppendRows{Table: "people", Rows: people(person{1, "ann"}, eve)},
			effects.UpdateRows{Table: "people", Where: connector.Match{Column: "name", Pattern: "%N%", IgnoreCase: true}, Set: set(effects.Assign("name", "amy"))},
			effects.UpsertRows{Table: "people", Rows: people(person{3, "eva"}, person{4, "dan"})},
			effects.DropTable{Table: "none", IfExists: true},
			effects.DeleteRows{Table: "people", Where: connector.Ge("id", 4)},
		))
		steps := plan.Items[0].Items
		f.wantSamples(steps[2], `updated {"id":1,"name":"ann"}`, `set {"name":"amy"}`)
		f.wantCounts(steps[3], 0, 1, 1)
		f.wantSamples(steps[5], `deleted {"id":4,"name":"dan"}`)
		f.wantRows("people", people(ada, bob))
		f.wantDiff(plan, "people", `update_before 1 ada`, `update_after 1 amy`, `insert 3 eva`)
		_, err := f.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("people", people(person{1, "amy"}, bob, person{3, "eva"}))

		twice := together(effects.AppendRows{Table: "people", Rows: people(person{9, "a"})}, effects.AppendRows{Table: "people", Rows: people(person{9, "b"})})
		f.wantRefused(twice, connector.ErrInvalid, `effect 2 of the transaction: the table already has the key {"id":9}`)

		item := f.do(together(effects.CreateTable{Table: "new", Rows: people(ada), Key: []string{"id"}}, effects.AppendRows{Table: "new", Rows: people(bob)}, setName("new", 1, "x")))
		f.wantCounts(item.Items[2], 0, 1, 0)
		f.wantRows("new", people(person{1, "x"}, bob))
	})
}

func TestATransactionIsAllOrNothing(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		f.sql("CREATE TABLE checked (id int CHECK (id < 3), name text)")
		_, err := f.try(together(whereID("people", 1), effects.AppendRows{Table: "checked", Rows: people(eve)}))
		f.wantError(err, connector.ErrInvalid, "effect 2")

		plan := f.preview(together(effects.AppendRows{Table: "checked", Rows: people(ada)}, setName("people", 1, "ann"), whereID("people", 2)))
		f.sql("UPDATE people SET name = 'rob' WHERE id = 2")
		_, err = f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "another writer")
		f.wantRows("people", people(ada, person{2, "rob"}))
		f.wantRows("checked", people())

		plan = f.preview(together(setName("people", 1, "ann"), setName("people", 1, "amy")))
		f.sql("UPDATE people SET name = 'bob' WHERE id = 2")
		_, err = f.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("people", people(person{1, "amy"}, bob))
	})
}

func TestATransactionFollowsForeignKeys(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		action := " ON DELETE CASCADE"
		if f.kind == duckDB {
			action = ""
		}
		f.sql("CREATE TABLE parent (id int PRIMARY KEY, name text)", "CREATE TABLE child (n int PRIMARY KEY, id int, FOREIGN KEY (id) REFERENCES parent (id)"+action+")")
		children := func(rows ...string) array.RecordReader { return f.rows("n int64; id int64", rows...) }
		f.do(together(effects.AppendRows{Table: "parent", Rows: people(ada, bob, eve)}, effects.AppendRows{Table: "child", Rows: children("1, 1", "2, 1", "3, 2", "4, 2")}))
		if f.kind == duckDB {
			f.wantRefused(together(whereID("child", 1), whereID("parent", 1)), connector.ErrUnsupported, "no longer refer")
			f.do(together(effects.DropTable{Table: "child"}, whereID("parent", 1)))
			return
		}
		item := f.do(together(effects.DeleteRows{Table: "child", Where: connector.Eq("n", 3)}, whereID("parent", 2)))
		f.wantRowLosses(item.Items[1], "1 row of child")

		plan := f.preview(together(whereID("parent", 1), effects.AppendRows{Table: "parent", Rows: people(ada)}, effects.AppendRows{Table: "child", Rows: children("1, 3")}))
		f.wantRowLosses(plan.Items[0].Items[0], "2 rows of child")
		f.wantDiff(plan, "parent", "child", "update_before 1 1", "update_after 1 3", "delete 2 1")
		_, err := f.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("child", children("1, 3"))
	})
}

func TestThePreviewOfATransactionUsesNoSequenceAndFiresNoTrigger(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql(map[string][]string{
			duckDB:     {"CREATE SEQUENCE ids", "CREATE TABLE t (id int PRIMARY KEY DEFAULT nextval('ids'), name text, state varchar(9) NOT NULL DEFAULT 'new')"},
			postgreSQL: {"CREATE TABLE t (id serial PRIMARY KEY, name text, state varchar(9) NOT NULL DEFAULT 'new')"},
			mySQL:      {"CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, name text, state varchar(9) NOT NULL DEFAULT 'new', due timestamp(6) DEFAULT now(6) ON UPDATE now(6))"},
		}[f.kind]...)
		add := func() effects.Effect { return effects.AppendRows{Table: "t", Rows: f.rows("name string", `"ada"`)} }
		finish := effects.UpdateRows{Table: "t", Where: connector.Eq("state", "new"), Set: set(effects.Assign("state", "done"))}
		f.wantRefused(together(add(), whereID("t", 1)), connector.ErrUnsupported, `by the column "id"`)
		f.wantSamples(f.do(together(add(), finish)).Items[1], `updated {"name":"ada","state":"new"}`, `set {"state":"done"}`)
		got, err := f.read(connector.Scan{Source: "t", Columns: []string{"id", "state"}})
		f.must(err)
		arrowtest.EqualRows(f, f.sorted(f.rows("id int64; state string", `1, "done"`)), got)
		if f.kind == duckDB {
			return
		}

		f.sql(map[string][]string{
			postgreSQL: {
				"CREATE SEQUENCE fired", "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM nextval(''fired''); RETURN NEW; END'",
				"CREATE TRIGGER note BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION note()", "CREATE VIEW calls AS SELECT last_value AS n FROM fired WHERE is_called",
			},
			mySQL: {"CREATE TABLE calls (n int AUTO_INCREMENT PRIMARY KEY)", "CREATE TRIGGER note BEFORE INSERT ON t FOR EACH ROW INSERT INTO calls VALUES (NULL)"},
		}[f.kind]...)
		f.wantRefused(together(add(), finish), connector.ErrUnsupported, "triggers")
		plan := f.preview(together(add(), effects.DeleteRows{Table: "t", Where: connector.Eq("state", "done")}))
		f.diffOf(plan)
		f.wantRows("calls", f.rows("n int64"))
		_, err = f.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("calls", f.rows("n int64", "1"))
	})
}

func TestATransactionChangesColumnsAndTables(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		add := effects.AlterTable{Table: "people", Add: connector.Columns{{Name: "n", Type: connector.Int64}}}
		if f.kind == mySQL {
			f.sql("CREATE TABLE fast (id int PRIMARY KEY, name text) ENGINE = MyISAM")
			f.wantRefused(together(whereID("people", 1), whereID("fast", 1)), connector.ErrUnsupported, "no transactions")
			for _, effect := range []effects.Effect{
				add, effects.DropTable{Table: "people"}, effects.CreateTable{Table: "new", Rows: people(eve)}, effects.ReplaceRows{Table: "people", Checkpoint: "x"},
			} {
				f.wantRefused(together(effect, effects.DropTable{Table: "none", IfExists: true}), connector.ErrUnsupported, "commits by itself")
			}
			f.do(together(add))
			f.wantColumnList("people", "id int64; name string; n int64")
			return
		}
		plan := f.preview(together(
			add,
			effects.UpdateRows{Table: "people", Where: connector.Eq("name", "ada"), Set: set(effects.Assign("n", 7))},
			effects.AlterTable{Table: "people", Drop: []string{"name"}, Rename: map[string]string{"n": "name", "id": "key"}},
			effects.UpsertRows{Table: "people", Rows: f.rows("key int64; name int64", "3, 8")},
		))
		f.wantDiff(plan, "people", "update_before 1 NULL ada", "update_after 1 7 NULL", "update_before 2 NULL bob", "update_after 2 NULL NULL", "insert 3 8 NULL")
		_, err := f.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("people", f.rows("key int64; name int64", "1, 7", "2, null", "3, 8"))

		f.sql("CREATE TABLE child (n bigint REFERENCES people (key))")
		f.do(together(
			effects.DropTable{Table: "child"}, effects.DropTable{Table: "people"},
			effects.CreateTable{Table: "people", Rows: people(), Key: []string{"id"}}, effects.AppendRows{Table: "people", Rows: people(eve)},
		))
		f.wantRows("people", people(eve))
	})
}

func TestEveryPairOfEffectsApplies(t *testing.T) {
	each(t, []string{duckDB, postgreSQL}, func(f *fixture) {
		makers := map[string]func(n int) effects.Effect{
			"append": func(n int) effects.Effect {
				return effects.AppendRows{Table: "t", Rows: people(person{int64(10 + n), "x"})}
			},
			"delete": func(n int) effects.Effect { return whereID("t", n) },
			"update": func(n int) effects.Effect { return setName("t", 3, fmt.Sprint("y", n)) },
			"add": func(n int) effects.Effect {
				return effects.AlterTable{Table: "t", Add: connector.Columns{{Name: fmt.Sprint("new", n), Type: connector.Date}}}
			},
			"rename": func(n int) effects.Effect {
				return effects.AlterTable{Table: "t", Rename: map[string]string{fmt.Sprint("c", n): fmt.Sprint("new", n)}}
			},
			"widen": func(n int) effects.Effect {
				return effects.AlterTable{Table: "t", Widen: connector.Columns{{Name: fmt.Sprint("c", n), Type: connector.Int64}}}
			},
			"remove": func(n int) effects.Effect { return effects.AlterTable{Table: "t", Drop: []string{fmt.Sprint("c", n)}} },
			"drop":   func(int) effects.Effect { return effects.DropTable{Table: "t"} },
		}
		const withIndex, withoutIndex = "CREATE INDEX by_name ON t (name)", "SELECT 1"
		for _, index := range testenv.Effort([]string{withIndex}, []string{withIndex, withoutIndex}) {
			for firstName, first := range makers {
				for secondName, second := range makers {
					if firstName == "drop" {
						continue
					}
					f.sql("DROP TABLE IF EXISTS t", "CREATE TABLE t (id int PRIMARY KEY, name text, c1 int, c2 int)", index, "INSERT INTO t VALUES (1, 'a', 1, 1), (2, 'b', 2, 2), (3, 'c', 3, 3)")
					plan, err := f.Preview(f.Context(), together(first(1), second(2)))
					if err == nil {
						_, err = f.Apply(f.Context(), plan)
					}
					if err != nil {
						f.Errorf("%s, %s and then %s: %v", index, firstName, secondName, err)
						_, _ = f.Reconcile(f.Context())
					}
				}
			}
		}
	})
}

func TestAnEmptyAppendDoesNotLoseTheNextOne(t *testing.T) {
	each(t, []string{duckDB}, func(f *fixture) {
		const many = 130_000 // more than a row group
		f.do(effects.CreateTable{Table: "t", Rows: people()})
		item := f.do(together(
			whereID("t", 1), effects.AppendRows{Table: "t", Rows: people()}, effects.AppendRows{Table: "t", Rows: crowd(many)},
			effects.DeleteRows{Table: "t", Where: connector.Gt("id", 0)},
		))
		f.wantCounts(item.Items[3], many-1, 0, 0)
		f.wantRows("t", crowd(1))
	})
}

func TestATransactionThatIsCutIsWhollyAppliedOrNot(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f, proxy := f.proxied()
		for _, c := range []struct {
			statement string
			action    testenv.Action
			want      effects.Status
		}{
			{"SELECT 1", testenv.Pass, effects.Applied},
			{`INSERT INTO "` + f.schema + `"."` + database.Ledger, testenv.LoseReply, effects.Failed},
			{"COMMIT", testenv.Cut, effects.Failed},
			{"COMMIT", testenv.LoseReply, effects.Applied},
		} {
			f.do(effects.CreateTable{Table: "from", Rows: people(ada, bob), Replace: true})
			f.do(effects.CreateTable{Table: "to", Rows: people(), Replace: true})
			plan := f.preview(together(effects.AppendRows{Table: "to", Rows: people(ada)}, whereID("from", 1), setName("to", 1, "ann")))
			proxy.Follow(at(c.statement, func() testenv.Action { return c.action }))
			_, _ = f.Apply(f.Context(), plan)
			proxy.Follow(nil)

			outcomes, err := f.through(f.server).Reconcile(f.Context(), plan.ID)
			f.must(err)
			if f.wantStatus(outcomes, c.want); c.want == effects.Failed {
				f.wantRows("from", people(ada, bob))
				f.wantRows("to", people())
			}
			_, err = f.Apply(f.Context(), plan)
			f.must(err)
			f.wantRows("from", people(bob))
			f.wantRows("to", people(person{1, "ann"}))
		}
	})
}

func TestTransactionsInOppositeOrdersDoNotDeadlock(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.do(effects.CreateTable{Table: "a", Rows: people(ada)})
		f.do(effects.CreateTable{Table: "b", Rows: people(ada)})
		elsewhere := f.server
		elsewhere.Plans = f.TempDir() // The two connections share no lock but the server's.
		other := f.through(elsewhere)
		for round := range 5 {
			first, second := fmt.Sprint("first", round), fmt.Sprint("second", round)
			forward, backward := f.preview(together(setName("a", 1, first), setName("b", 1, first))), other.preview(together(setName("b", 1, second), setName("a", 1, second)))
			var group sync.WaitGroup
			var errs [2]error
			group.Go(func() { _, errs[0] = f.Apply(f.Context(), forward) })
			group.Go(func() { _, errs[1] = other.Apply(f.Context(), backward) })
			group.Wait()
			winner := first
			if errs[0] != nil {
				winner = second
			}
			f.wantError(errors.Join(errs[:]...), connector.ErrConflict, "has changed since the preview")
			f.wantRows("a", people(person{1, winner}))
			f.wantRows("b", people(person{1, winner}))
		}
	})
}

func TestAnotherConnectionLoadsAndAppliesATransaction(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		id := f.preview(together(whereID("people", 1), setName("people", 2, "secret"))).ID
		var logged bytes.Buffer
		settings := f.server
		settings.Logger = slog.New(slog.NewTextHandler(&logged, nil))
		other := f.through(settings)
		plan, err := other.Plan(f.Context(), id)
		f.must(err)
		stale := f.preview(whereID("people", 2))
		_, err = other.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("people", people(person{2, "secret"}))
		if !strings.Contains(logged.String(), id) || strings.Contains(logged.String(), "secret") {
			f.Errorf("the logger was told %q", &logged)
		}

		_, err = f.Apply(f.Context(), stale)
		f.wantError(err, connector.ErrConflict, "changed")
		if waiting, err := f.Plans(f.Context()); len(waiting) > 0 || err != nil {
			f.Errorf("the waiting plans are %v, %v", waiting, err)
		}
	})
}

func TestATransactionTakesHostileColumnNames(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		const quoted, percent = `a"b';--`, `%s%[2]d\`
		columns := "t int64; s string; " + quoted + " string; " + percent + " string"
		f.do(effects.CreateTable{Table: "s", Rows: f.rows(columns, `1, "a", "b", null`), Key: []string{"t"}})
		plan := f.preview(together(
			effects.AppendRows{Table: "s", Rows: f.rows(columns, `2, "c", "d", "%s"`)},
			effects.UpdateRows{Table: "s", Rows: f.rows(columns, `5, "x", "b", null`), Match: []string{quoted, percent}, Set: set(effects.AssignFrom("t", "t"), effects.AssignFrom(percent, "s"))},
			effects.UpdateRows{Table: "s", Where: connector.Eq(percent, "%s"), Set: set(effects.Assign(quoted, `');--\`))},
		))
		f.wantDiff(plan, "s", "delete 1 a b NULL", "insert 5 a b x", `insert 2 c ');--\ %s`)
		_, err := f.Apply(f.Context(), plan)
		f.must(err)
		f.do(effects.AlterTable{Table: "s", Rename: map[string]string{quoted: percent, percent: quoted}})
		f.wantRows("s", f.rows("t int64; s string; "+percent+" string; "+quoted+" string", `5, "a", "b", "x"`, `2, "c", "');--\\", "%s"`))
	})
}

func TestATransactionStoresCheckpoints(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		for _, table := range []string{"a", "b"} {
			f.do(effects.ReplaceRows{Table: table, Rows: people(ada, bob), Checkpoint: "first"})
		}
		plan := f.preview(together(
			whereID("a", 1),
			effects.ReplaceRows{Table: "a", Rows: people(person{1, "ann"}, person{2, "rob"}), Key: []string{"id"}, Checkpoint: "second"},
			effects.ReplaceRows{Table: "b", All: true, KeepColumns: true, Rows: people(bob, eve), Match: []string{"name"}, Checkpoint: "third"},
			effects.ReplaceRows{Table: "b", Where: connector.Eq("id", 3), Edits: []effects.RowEdit{{Match: []string{"id"}, Rows: people(person{2, "bo"})}}},
		))
		f.wantCounts(plan.Items[0].Items[1], 0, 1, 1)
		f.wantCounts(plan.Items[0].Items[3], 1, 1, 0)
		f.wantDiff(plan, "a", "delete 1 ada", "delete 2 bob", "insert 1 ann", "insert 2 rob", "b", "delete 1 ada", "delete 2 bob", "insert 2 bo")
		_, err := f.Apply(f.Context(), plan)
		f.must(err)
		f.wantRows("a", people(person{1, "ann"}, person{2, "rob"}))
		f.wantRows("b", people(person{2, "bo"}))
		f.wantCheckpoint("a", "second")
		f.wantCheckpoint("b", "third")
	})
}

func TestATransactionFollowsASelfReferenceAndSetNull(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE staff (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES staff (id) ON DELETE CASCADE)",
			"CREATE TABLE desk (n int PRIMARY KEY, id int, FOREIGN KEY (id) REFERENCES staff (id) ON DELETE SET NULL)",
			"INSERT INTO staff VALUES (1, NULL), (2, 1), (3, 2), (4, NULL)", "INSERT INTO desk VALUES (1, 3), (2, 4)")
		f.wantDiff(f.preview(whereID("staff", 2)), "staff", "delete 2 1", "delete 3 2", "desk", "update_before 1 3", "update_after 1 NULL")
		f.wantRefused(together(whereID("staff", 1), whereID("desk", 3)), connector.ErrUnsupported, `by the column "id"`)
		item := f.do(together(
			whereID("staff", 1),
			effects.AppendRows{Table: "staff", Rows: f.rows("id int64; boss int64", "3, 4")},
			effects.DeleteRows{Table: "desk", Where: connector.Eq("n", 1)},
			whereID("staff", 4),
		))
		f.wantRowLosses(item.Items[0], "2 rows of staff", "the references in 1 row of desk")
		f.wantRowLosses(item.Items[3], "1 row of staff", "the references in 1 row of desk")
		f.wantRows("desk", f.rows("n int64; id int64", "2, null"))
	})
}

func TestATransactionOnPartitions(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql("CREATE TABLE t (id int, name text) PARTITION BY RANGE (id)", "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (2)",
			"CREATE TABLE high PARTITION OF t DEFAULT", "INSERT INTO t VALUES (1, 'ada')")
		f.wantRefused(together(whereID("low", 1), whereID("t", 1)), connector.ErrUnsupported, "also rows of")
		f.do(together(effects.UpdateRows{Table: "t", All: true, Set: set(effects.Assign("id", 2))}, setName("t", 2, "bob")))
		f.wantRows("high", people(bob))
		f.sql("CREATE VIEW v AS SELECT * FROM high")
		f.wantRefused(effects.DropTable{Table: "t"}, connector.ErrUnsupported, "the view v")
		f.sql("DROP VIEW v")
		f.wantRowLosses(f.do(effects.DropTable{Table: "t"}), `the partition "high" of t`, `the partition "low" of t`)
	})
}

func TestATransactionRefersToTheVersionBeforeIt(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		read := func() *connector.Reader {
			rows, err := f.begin().Read(f.Context(), connector.Scan{Source: "people"})
			f.must(err)
			return rows
		}
		rows := read()
		old := rows.Origin().Version
		f.do(together(effects.DeleteRows{Table: "people", All: true}, effects.UpsertRows{Table: "people", Rows: rows, IfVersion: old}))
		f.wantRows("people", people(ada, bob))
		f.wantRefused(together(whereID("people", 1), effects.DeleteRows{Table: "people", All: true, IfVersion: old}), connector.ErrConflict, "since it was read")

		rows = read()
		f.sql("UPDATE people SET name = 'rob' WHERE id = 2")
		f.wantRefused(together(whereID("people", 1), effects.UpdateRows{Table: "people", Rows: rows, Set: set(effects.AssignFrom("name", "name"))}), connector.ErrConflict, "another program")
	})
}
