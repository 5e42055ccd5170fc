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

// diffOf returns the name of each table in a plan's diff, followed by a line for each of its rows.
func (f *fixture) diffOf(plan *effects.Plan) (lines []string) {
	f.Helper()
	for diff, err := range f.Diff(f.Context(), plan) {
		f.must(err)
		lines = append(lines, diff.Table)
		for diff.Rows.Next() {
			batch := diff.Rows.RecordBatch()
			for row := range int(batch.NumRows()) {
				var cells []string
				for _, column := range batch.Columns() {
					cells = append(cells, strings.ReplaceAll(column.ValueStr(row), array.NullValueStr, "NULL"))
				}
				lines = append(lines, strings.Join(cells, " "))
			}
		}
		f.must(diff.Rows.Err())
	}
	return lines
}

// wantDiff ignores the order of the lines.
func (f *fixture) wantDiff(plan *effects.Plan, want ...string) {
	f.Helper()
	if got := f.diffOf(plan); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		f.Errorf("the diff is %q, want %q", got, want)
	}
}

func TestDiffShowsEveryEffect(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.wantDiff(f.preview(effects.CreateTable{Table: "people", Rows: people(ada)}), "people", "insert 1 ada")
		f.createPeople()
		rob := person{2, "rob"}
		check := func(effect effects.Effect, want ...string) {
			f.Helper()
			f.wantDiff(f.preview(effect), append(want, "people")...)
		}
		check(effects.AppendRows{Table: "people", Rows: people(eve)}, "insert 3 eve")
		check(effects.UpsertRows{Table: "people", Rows: people(ada, rob, eve)}, "update_before 2 bob", "update_after 2 rob", "insert 3 eve")
		check(effects.StoreRows{Table: "people", Rows: people(rob, eve)}, "delete 1 ada", "update_before 2 bob", "update_after 2 rob", "insert 3 eve")
		check(effects.StoreRows{Table: "people", Rows: people()}, "delete 1 ada", "delete 2 bob")
		check(effects.DeleteRows{Table: "people", Keys: people(bob, eve)}, "delete 2 bob")
		check(effects.DeleteRows{Table: "people", Keys: people(bob), Match: []string{"name"}}, "delete 2 bob")
		check(whereID("people", 1), "delete 1 ada")
		check(effects.DeleteRows{Table: "people", All: true}, "delete 1 ada", "delete 2 bob")
		check(effects.UpdateRows{Table: "people", All: true, Set: set(effects.Assign("name", "bob"))}, "update_before 1 ada", "update_after 1 bob")
		check(effects.UpdateRows{Table: "people", Rows: people(ada), Set: set(effects.Assign("id", 7))}, "update_before 1 ada", "update_after 7 ada")
		check(effects.DropTable{Table: "people"}, "delete 1 ada", "delete 2 bob")
		check(effects.AlterTable{Table: "people", Rename: map[string]string{"name": "called"}})
		check(effects.AlterTable{Table: "people", Drop: []string{"name"}}, "update_before 1 ada", "update_after 1 NULL", "update_before 2 bob", "update_after 2 NULL")
		check(effects.CreateTable{Table: "people", Replace: true, Rows: f.rows("id int64; n int64", "1, 5")}, "update_before 1 NULL ada", "update_after 1 5 NULL", "delete 2 NULL bob")
		check(effects.ReplaceRows{Table: "people", Rows: f.rows("id int64; n int64", "2, 5"), Key: []string{"id"}, Evolve: true, Checkpoint: "x"}, "update_before 2 bob NULL", "update_after 2 bob 5")
		check(effects.ReplaceRows{
			Table: "people", Where: connector.Eq("id", 1), Rows: people(eve), Match: []string{"name"},
			Edits: []effects.RowEdit{{Match: []string{"id"}, Rows: people(rob)}},
		}, "delete 1 ada", "insert 3 eve", "update_before 2 bob", "update_after 2 rob")
		f.wantDiff(f.preview(effects.DropTable{Table: "none", IfExists: true}))
		f.wantRows("people", people(ada, bob))

		plan := f.preview(whereID("people", 1))
		f.sql("UPDATE people SET name = 'ann' WHERE id = 1")
		var failure error
		for _, failure = range f.Diff(f.Context(), plan) {
			break
		}
		f.wantError(failure, connector.ErrConflict, "another writer")
	})
}

func TestDiffShowsDefaultsAndUpdatesWithoutAKey(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id int, name varchar(9) DEFAULT 'nobody', due timestamp NULL DEFAULT current_timestamp)", "INSERT INTO t VALUES (1, 'a', NULL), (1, 'a', NULL), (2, 'b', NULL)")
		f.wantDiff(f.preview(setName("t", 1, "x")), "t", "update_before 1 a NULL", "update_after 1 x NULL", "update_before 1 a NULL", "update_after 1 x NULL")
		plan := f.preview(effects.AppendRows{Table: "t", Rows: f.rows("id int64", "3")})
		f.wantDiff(plan, "t", "insert 3 nobody NULL")
		for diff, err := range f.Diff(f.Context(), plan) {
			if f.must(err); !strings.Contains(fmt.Sprint(diff.Rows.Notes()), `["due"]`) {
				f.Errorf("the notes are %q", diff.Rows.Notes())
			}
		}
	})
}
