package database_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func (f *fixture) wantCheckpoint(table, want string) effects.Checkpoint {
	f.Helper()
	c, err := f.Checkpoint(f.Context(), table)
	if f.must(err); c.Text != want {
		f.Fatalf("the checkpoint is %.40q, want %.40q", c.Text, want)
	}
	return c
}

func TestATableThatIsMadeAgainHasNoCheckpoint(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		if f.wantCheckpoint("t", ""); f.kind == duckDB {
			if _, err := os.Stat(f.server.Database); err == nil {
				f.Error("reading a checkpoint has made the file")
			}
		}
		byHand := func() { f.sql("CREATE TABLE t (id bigint, name text)", "INSERT INTO t VALUES (1, 'ada')") }
		byBerth := func() { f.do(effects.CreateTable{Table: "t", Rows: people(ada)}) }
		for i, create := range []func(){byBerth, byHand, byHand, byBerth} {
			create()
			f.wantCheckpoint("t", "")
			f.do(effects.ReplaceRows{Table: "t", Rows: people(bob), Checkpoint: fmt.Sprint(i)})
			f.sql("ALTER TABLE t ADD COLUMN age int", "DELETE FROM t")
			f.wantCheckpoint("t", fmt.Sprint(i))
			f.sql("DROP TABLE t")
			f.wantCheckpoint("t", "")
		}
		kept, err := f.read(connector.Scan{Source: database.Checkpoints})
		if f.must(err); len(kept) != 1 {
			f.Errorf("it keeps %q", kept)
		}
	})
}

func TestACheckpointComesBackWithItsWord(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		comment := func(text string) {
			if f.kind == mySQL {
				f.sql("ALTER TABLE t COMMENT = '" + text + "'")
			} else {
				f.sql("COMMENT ON TABLE t IS '" + text + "'")
			}
		}
		f.do(effects.ReplaceRows{Table: "t", Rows: people(bob), Checkpoint: "kept"})
		if comment("People"); f.kind == duckDB || f.kind == mySQL {
			comment("People. " + f.wantCheckpoint("t", "").Remedy)
		}
		f.wantCheckpoint("t", "kept")
	})
}

func TestACheckpointThatIsCutGoesWithItsRows(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f, proxy := f.proxied()
		for _, evolves := range []bool{false, true} {
			for _, statement := range []string{"DELETE", "COMMIT"} {
				for _, action := range []testenv.Action{testenv.Cut, testenv.LoseReply} {
					f.sql("DROP TABLE IF EXISTS t")
					f.do(effects.ReplaceRows{Table: "t", Rows: people(ada, bob), Checkpoint: "old"})
					effect, after := effects.ReplaceRows{Table: "t", Where: connector.Eq("id", 2), Rows: people(eve), Checkpoint: "new"}, people(ada, eve)
					if effect.Evolve = evolves; evolves {
						effect.Rows, after = f.rows("n int64", "7"), f.rows("id int64; name string; n int64", `1, "ada", null`, "null, null, 7")
					}
					plan := f.preview(effect)
					proxy.Follow(at(statement, func() testenv.Action { return action }))
					if _, err := f.Apply(f.Context(), plan); err == nil {
						f.Fatalf("no %s was cut", statement)
					}
					proxy.Follow(nil)
					if c, err := f.Checkpoint(f.Context(), "t"); c.Text != "new" {
						f.must(err)
						f.wantCheckpoint("t", "old")
						if evolves && f.kind == mySQL { // It cannot take back the new column.
							f.wantRows("t", f.rows("id int64; name string; n int64", `1, "ada", null`, `2, "bob", null`))
						} else {
							f.wantRows("t", people(ada, bob))
						}
						_, err = f.Apply(f.Context(), plan)
						f.must(err)
					}
					f.wantRows("t", after)
					f.wantCheckpoint("t", "new")
				}
			}
		}
	})
}

func TestEvolvingKeepsWhatATableHas(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id int, n int DEFAULT 7 CHECK (n < 10), blank text)", "INSERT INTO t (id) VALUES (1)")
		evolve := func(row string) effects.Effect {
			return effects.ReplaceRows{Table: "t", Rows: f.rows("id int64; blank date; born date", row), Evolve: true, Checkpoint: "it's kept"}
		}
		f.wantRefused(effects.ReplaceRows{Table: "t", Rows: f.rows("ID int64"), Evolve: true}, connector.ErrInvalid, "case")
		plan := f.preview(evolve(`2, null, null`))
		for _, want := range []string{"changes   blank string -> date", "adds      born date", "1 appended", "keeps     a checkpoint of 9 bytes"} {
			if !strings.Contains(plan.String(), want) {
				f.Errorf("no %q in\n%s", want, plan)
			}
		}
		f.sql("UPDATE t SET blank = 'a value'")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, `values in the column "blank"`)

		f.sql("UPDATE t SET blank = NULL")
		f.do(evolve(`2, "2020-01-02", null`))
		f.wantRows("t", f.rows("id int64; n int64; blank date; born date", "1, 7, null, null", `2, 7, "2020-01-02", null`))
		if f.run("UPDATE t SET n = 10") == nil {
			f.Error("the table has lost its constraint")
		}
	})
}

func TestAListTooLongForAStatementIsExact(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		collation := map[string]string{duckDB: "COLLATE NOCASE"}[f.kind]
		f.sql("CREATE TABLE t (id int, name varchar(9) "+collation+")", `INSERT INTO t VALUES (1, 'ada'), (2, 'Bob'), (3, 'eve '), (4, NULL), (5, 'o''"é')`)
		names := []string{"ada", "bob", "eve", `o'"é`}
		for i := range database.MaxListBytes(0) / 300 {
			names = append(names, fmt.Sprintf("%0300d", i))
		}
		listed := connector.In("name", names...)
		if rows, err := f.read(connector.Scan{Source: "t", Where: listed}); len(rows) != 2 {
			f.Errorf("a read finds %q, %v", rows, err)
		}
		plan, err := f.try(effects.ReplaceRows{Table: "t", Where: connector.Or(connector.Not(listed), connector.And(listed, connector.Eq("id", 1)))})
		if f.must(err); len(plan.String()) > 4000 {
			f.Errorf("the plan shows %d bytes", len(plan.String()))
		}
		f.wantRows("t", f.rows("id int64; name string", "4, null", `5, "o'\"é"`))
	})
}
