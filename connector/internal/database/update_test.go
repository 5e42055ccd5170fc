package database_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// counts returns how many rows an item deletes, updates and appends.
func counts(item effects.Item) [3]int64 {
	if len(item.Changes) == 0 {
		return [3]int64{}
	}
	return [3]int64{item.Changes[0].Deleted, item.Changes[0].Updated, item.Changes[0].Appended}
}

func (f *fixture) wantSamples(item effects.Item, want ...string) {
	f.Helper()
	var got []string
	for _, sample := range item.Samples {
		got = append(got, string(sample.Role)+" "+sample.Row)
	}
	if !slices.Equal(got, want) {
		f.Errorf("the samples are %q, want %q", got, want)
	}
}

func set(assignments ...effects.Assignment) []effects.Assignment { return assignments }

func TestUpdateByAFilter(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id int PRIMARY KEY, name varchar(5) NOT NULL, price decimal(5,2), due date DEFAULT '2020-01-01')",
			"INSERT INTO t VALUES (1, 'a', 1, NULL), (2, 'A', 2, NULL), (3, 'a ', NULL, NULL)")
		const columns = "id int64; name string; price decimal(5,2); due date"
		item := f.do(effects.UpdateRows{Table: "t", Where: connector.Eq("name", "a"), Set: set(effects.Assign("name", "it's"), effects.Assign("price", 9.99))})
		f.wantCounts(item, 0, 1, 0)
		f.wantSamples(item, `updated {"id":1,"name":"a","price":1.00,"due":null}`, `set {"name":"it's","price":9.99}`)
		if !slices.Equal(item.Set, []string{"name = 'it''s'", "price = 9.99"}) || item.Where != "name = 'a'" {
			f.Errorf("the item sets %q where %s", item.Set, item.Where)
		}
		f.wantCounts(f.do(effects.UpdateRows{Table: "t", Where: connector.Lt("price", 5), Set: set(effects.AssignNull("price"))}), 0, 1, 0)
		f.wantCounts(f.do(effects.UpdateRows{Table: "t", Where: connector.Eq("id", 9), Set: set(effects.Assign("id", 1))}), 0, 0, 0)
		f.wantCounts(f.do(effects.UpdateRows{Table: "t", All: true, Set: set(effects.Assign("due", "2024-02-29"))}), 0, 3, 0)
		f.wantRows("t", f.rows(columns, `1, "it's", "9.99", "2024-02-29"`, `2, "A", null, "2024-02-29"`, `3, "a ", null, "2024-02-29"`))

		all := func(a effects.Assignment) effects.Effect {
			return effects.UpdateRows{Table: "t", All: true, Set: set(a)}
		}
		f.wantRefused(all(effects.Assign("price", 1.005)), connector.ErrInvalid, "price")
		f.wantRefused(all(effects.Assign("price", 1000)), connector.ErrInvalid, "price")
		f.wantRefused(all(effects.Assign("id", 1<<40)), connector.ErrInvalid, "id")
		f.wantRefused(all(effects.AssignNull("name")), connector.ErrInvalid, "NULL")
		f.wantRefused(all(effects.Assign("nothing", 1)), connector.ErrInvalid, "nothing")
		f.wantRefused(all(effects.Assign("id", 7)), connector.ErrInvalid, `several rows the key {"id":7}`)
		f.wantRefused(effects.UpdateRows{Table: "t", Where: connector.Eq("id", 1), Set: set(effects.Assign("id", 2))}, connector.ErrInvalid, `several rows the key {"id":2}`)
		f.wantRefused(effects.UpdateRows{Table: "none", All: true, Set: set(effects.Assign("id", 2))}, connector.ErrNotFound, "none")
		if f.kind != duckDB {
			f.wantRefused(all(effects.Assign("name", "too long")), connector.ErrInvalid, "5 characters")
		}
	})
}

func TestUpdateMatchesTheOldValuesExactly(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		loose := map[string]string{duckDB: "varchar COLLATE NOCASE", postgreSQL: "varchar(9)", mySQL: "varchar(9) COLLATE utf8mb4_general_ci"}[f.kind]
		f.sql("CREATE TABLE t (n int, name "+loose+", code char(3) NOT NULL)", "CREATE INDEX by_n ON t (n)",
			"INSERT INTO t VALUES (1, 'a', 'x'), (1, 'a', 'x'), (2, 'a', 'x'), (1, 'A', 'x'), (NULL, NULL, 'x'), (1, 'a ', 'x')")
		const given, stored = "n int64; name string; code string; next int64", "n int64; name string; code string"
		update := func(rows ...string) effects.Effect {
			return effects.UpdateRows{Table: "t", Rows: f.rows(given, rows...), Match: []string{"n", "name", "code"}, Set: set(effects.AssignFrom("n", "next"))}
		}
		item := f.do(update(`1, "a", "x", 2`, `2, "a", "x", 1`, `null, null, "x", 5`, `1, "A", "x ", 6`, `9999999999, "a", "x", 7`, `1, "a ", null, 8`))
		f.wantCounts(item, 0, 4, 0)
		f.wantRows("t", f.rows(stored, `2, "a", "x"`, `2, "a", "x"`, `1, "a", "x"`, `1, "A", "x"`, `5, null, "x"`, `1, "a ", "x"`))
		f.wantRefused(update(`null, "a", "x", 1`, `null, "a", "x", 2`), connector.ErrInvalid, `repeat {"n":null,"name":"a","code":"x"}`)
		f.wantRefused(update(`1, "a", "x", 9999999999`), connector.ErrInvalid, "9999999999")
		f.wantRefused(effects.UpdateRows{Table: "t", Rows: people(ada), Set: set(effects.Assign("n", 1))}, connector.ErrInvalid, "Match")

		item = f.do(effects.DeleteRows{Table: "t", Keys: f.rows("name string; other int64", `"a", 1`, `"a", 2`, `null, 3`, `"b", 4`), Match: []string{"name"}})
		f.wantCounts(item, 4, 0, 0)
		f.wantRows("t", f.rows(stored, `1, "A", "x"`, `1, "a ", "x"`))
		f.wantCounts(f.do(effects.DeleteRows{Table: "t", All: true}), 2, 0, 0)
		f.wantRows("t", f.rows(stored))
	})
}

func TestRowsOfEveryTypeMatchThemselves(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		columns := map[string][][2]string{
			duckDB: {
				{"UUID", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"}, {"INTERVAL", "'1 day'"}, {"INT[]", "[1, NULL]"}, {"STRUCT(a INT)", "{'a': 1}"}, {"JSON", `'{"a": 1.0}'`},
				{"REAL", "0.1"}, {"DOUBLE", "'nan'"}, {"BLOB", "'x'"}, {"ENUM('p', 'q')", "'q'"}, {"TIMESTAMPTZ", "'2020-01-01 01:02:03.5'"},
			},
			postgreSQL: {
				{"uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"}, {"point", "'(1,2)'"}, {"int[]", "'{1,NULL}'"}, {"json", `'{"a":1.0}'`}, {"jsonb", `'{"a":1.0}'`}, {"real", "0.1"},
				{"float8", "'NaN'"}, {"bytea", "'x'"}, {"numeric", "1.50"}, {"inet", "'10.0.0.1'"}, {"bool", "true"}, {"timestamptz(3)", "'2020-01-01 01:02:03.5'"},
				{"int GENERATED ALWAYS AS (c10::int) STORED", "DEFAULT"},
			},
			mySQL: {
				{"enum('p', 'q')", "'q'"}, {"json", `'{"a": 1.5}'`}, {"float", "0.1"}, {"blob", "'x'"}, {"binary(3)", "'x'"}, {"year", "2020"}, {"bit(3)", "5"}, {"tinyint(1)", "1"},
				{"text CHARACTER SET latin1", "'é'"}, {"text", "'x'"}, {"mediumint", "7"}, {"datetime(3)", "'2020-01-01 01:02:03.5'"}, {"int AS (c10 + 1)", "DEFAULT"},
			},
		}[f.kind]
		var names, declared, values []string
		for i, c := range columns {
			names = append(names, fmt.Sprint("c", i))
			declared, values = append(declared, names[i]+" "+c[0]), append(values, c[1])
		}
		f.sql("CREATE TABLE t (n int, "+strings.Join(declared, ", ")+")", "INSERT INTO t VALUES (0, "+strings.Join(values, ", ")+")", "INSERT INTO t (n) VALUES (0)")
		read := func() array.RecordReader {
			rows, err := f.begin().Read(f.Context(), connector.Scan{Source: "t"})
			f.must(err)
			return rows
		}
		f.wantCounts(f.do(effects.UpdateRows{Table: "t", Rows: read(), Match: names, Set: set(effects.Assign("n", 1))}), 0, 2, 0)
		item := f.do(effects.Transaction{Items: []effects.Effect{
			effects.UpdateRows{Table: "t", All: true, Set: set(effects.Assign("n", 2))},
			effects.DeleteRows{Table: "t", Keys: read(), Match: names[:10]},
		}})
		f.wantCounts(item.Items[1], 2, 0, 0)
	})
}

func TestAnUpdateIsARealUpdate(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE parent (id int PRIMARY KEY, name varchar(9))", "INSERT INTO parent VALUES (1, 'ada'), (2, 'bob')",
			"CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES parent (id) ON UPDATE CASCADE ON DELETE CASCADE)", "INSERT INTO child VALUES (1), (1), (2)")
		f.wantRowLosses(f.do(effects.UpdateRows{Table: "parent", Rows: people(person{1, "ann"}), Set: set(effects.AssignFrom("name", "name"))}))
		f.wantRowLosses(f.do(effects.UpdateRows{Table: "parent", Where: connector.Eq("id", 1), Set: set(effects.Assign("id", 5))}), "the references in 2 rows of child")
		f.wantRows("child", f.rows("id int64", "5", "5", "2"))
		f.wantRowLosses(f.do(effects.DeleteRows{Table: "parent", Keys: people(bob), Match: []string{"name"}}), "1 row of child")
		f.wantRowLosses(f.do(effects.DeleteRows{Table: "parent", All: true}), "2 rows of child")
	})
}

func TestAnUpdateConflictsWithAnotherWriterOfItsRows(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		rename := func() *effects.Plan {
			return f.preview(effects.UpdateRows{Table: "people", Where: connector.Ge("id", 2), Set: set(effects.Assign("name", "x"))})
		}
		for _, sql := range []string{"UPDATE people SET name = 'rob' WHERE id = 2", "INSERT INTO people VALUES (3, 'eve')"} {
			plan := rename()
			f.sql(sql)
			_, err := f.Apply(f.Context(), plan)
			f.wantError(err, connector.ErrConflict, "another writer")
		}
		plan := rename()
		f.sql("UPDATE people SET name = 'ann' WHERE id = 1")
		_, err := f.Apply(f.Context(), plan)
		f.must(err)

		plan = f.preview(effects.UpdateRows{Table: "people", Where: connector.Eq("id", 1), Set: set(effects.Assign("id", 4))})
		f.sql("INSERT INTO people VALUES (4, 'dan')")
		_, err = f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "another writer")
		f.wantRows("people", people(person{1, "ann"}, person{2, "x"}, person{3, "x"}, person{4, "dan"}))
	})
}

func TestAStoreShowsSamplesAndAnUndoIsRefused(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.wantSamples(f.do(effects.CreateTable{Table: "people", Rows: people(ada)}), `stored {"id":1,"name":"ada"}`)
		f.wantSamples(f.do(effects.StoreRows{Table: "people", Rows: people(bob, eve)}), `stored {"id":2,"name":"bob"}`, `stored {"id":3,"name":"eve"}`)
		f.wantRefused(effects.Undo{Plan: "20200101-000000-aaaaaaaaaaaa"}, connector.ErrUnsupported, "cannot undo")
	})
}
