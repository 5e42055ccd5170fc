package database_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func (f *fixture) diffNotesOf(plan *effects.Plan) (notes []string) {
	f.Helper()
	for diff, err := range f.Diff(f.Context(), plan) {
		f.must(err)
		notes = append(notes, diff.Rows.Notes()...)
	}
	return notes
}

func TestDiffShowsTheRowsThatForeignKeysReach(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE cust (id int PRIMARY KEY)", "INSERT INTO cust VALUES (1), (2)",
			"CREATE TABLE ord (id int PRIMARY KEY, cid int, FOREIGN KEY (cid) REFERENCES cust (id) ON DELETE CASCADE ON UPDATE CASCADE)", "INSERT INTO ord VALUES (10, 1), (11, 1), (20, 2)",
			"CREATE TABLE line (n int, oid int, FOREIGN KEY (oid) REFERENCES ord (id) ON DELETE SET NULL)", "INSERT INTO line VALUES (5, 10), (6, 20)")
		first := []string{"cust", "delete 1", "ord", "delete 10 1", "delete 11 1", "line", "update_before 5 10", "update_after 5 NULL"}
		plan := f.preview(whereID("cust", 1))
		f.wantDiff(plan, first...)
		f.wantNote(f.diffNotesOf(plan), `foreign keys also delete 2 rows of "ord"`)

		all := append([]string{"delete 2", "delete 20 2", "update_before 6 20", "update_after 6 NULL"}, first...)
		f.wantDiff(f.preview(effects.DeleteRows{Table: "cust", All: true}), all...)
		f.wantDiff(f.preview(effects.Transaction{Items: []effects.Effect{whereID("cust", 1), whereID("cust", 2)}}), all...)
		f.wantDiff(f.preview(effects.Transaction{Items: []effects.Effect{whereID("ord", 11), whereID("cust", 1)}}), first...)

		moved := f.preview(effects.UpdateRows{Table: "cust", Where: connector.Eq("id", 2), Set: set(effects.Assign("id", 3))})
		f.wantDiff(moved, "cust", "update_before 2", "update_after 3", "ord", "update_before 20 2", "update_after 20 NULL")
		f.wantNote(f.diffNotesOf(moved), `fills in the columns ["cid"]`)

		f.sql("INSERT INTO ord VALUES (12, 1)")
		var failure error
		for _, failure = range f.Diff(f.Context(), plan) {
			break
		}
		f.wantError(failure, connector.ErrConflict, "3 rows of ord")
	})
}

func TestDiffNamesTheCascadesThatItCannotShow(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql("CREATE TABLE cust (id int PRIMARY KEY) PARTITION BY RANGE (id)", "CREATE TABLE low PARTITION OF cust FOR VALUES FROM (0) TO (9)", "INSERT INTO cust VALUES (1)",
			"CREATE TABLE ord (cid int REFERENCES low ON DELETE CASCADE)", "INSERT INTO ord VALUES (1)")
		plan := f.preview(whereID("cust", 1))
		f.wantDiff(plan, "cust", "delete 1")
		f.wantNote(f.diffNotesOf(plan), `delete 1 row of "ord", which the diff cannot show`)
	})
}
