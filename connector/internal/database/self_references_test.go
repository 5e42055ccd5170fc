package database_test

import (
	"fmt"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

const staffColumns = "id int64; boss int64; email string"

// createStaff makes a table in which 2 and 3 report to 1, and 4 reports to 2.
func (f *fixture) createStaff(table, onDelete string) {
	f.Helper()
	f.sql(fmt.Sprintf("CREATE TABLE %s (id bigint PRIMARY KEY, boss bigint, email varchar(9) UNIQUE, FOREIGN KEY (boss) REFERENCES %[1]s (id)%s)", table, f.onDelete(onDelete)))
	for _, rows := range []string{"(1, NULL, 'a')", "(2, 1, 'b'), (3, 1, 'c')", "(4, 2, 'd')"} {
		f.sql("INSERT INTO " + table + " VALUES " + rows)
	}
}

// deleteActions returns the ON DELETE actions that the database has.
func (f *fixture) deleteActions() []string {
	if f.kind == duckDB {
		return []string{"NO ACTION"}
	}
	return []string{"NO ACTION", "CASCADE", "SET NULL"}
}

func (f *fixture) rewriteStaff(table string, rows ...string) effects.ReplaceRows {
	return effects.ReplaceRows{Table: table, Where: connector.Gt("id", 0), Match: []string{"id", "boss", "email"}, Rows: f.rows(staffColumns, rows...)}
}

func TestSelfReferencesAllowAnyValidFinalRows(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		const first, second, third, fourth = `1, null, "a"`, `2, 1, "b"`, `3, 1, "c"`, `4, 2, "d"`
		for i, change := range []struct {
			name           string
			deletesManager bool
			rows           []string
		}{
			{"a report moves to a new manager", false, []string{first, second, third, `4, 5, "d"`, `5, 1, "e"`}},
			{"new rows come before their managers", false, []string{`7, 6, "g"`, `6, 5, "f"`, `5, 4, "e"`, first, second, third, fourth}},
			{"a manager leaves with the reports", true, []string{first, third}},
			{"a manager leaves and the report moves", true, []string{first, third, `4, 3, "d"`}},
			{"a new manager succeeds one who leaves, and takes the email of another", true, []string{first, `4, 5, "d"`, `5, 1, "c"`}},
			{"nobody stays", true, []string{`9, 8, "b"`, `8, null, "a"`}},
		} {
			for j, action := range f.deleteActions() {
				table := fmt.Sprintf("staff_%d_%d", i, j)
				f.createStaff(table, action)
				plan, err := f.try(f.rewriteStaff(table, change.rows...))
				if f.kind == duckDB && change.deletesManager { // It refuses that until the change to the reports has committed.
					f.wantError(err, connector.ErrInvalid, "still referenced")
					f.wantSome(table, staffColumns, first, second, third, fourth)
					continue
				} else if err != nil {
					f.Errorf("%s, with %s: %v", change.name, action, err)
					continue
				}
				f.wantRowLosses(plan.Items[0])
				f.wantSome(table, staffColumns, change.rows...)
			}
		}
	})
}

func TestRowsWithSelfReferencesAreStoredAndDeletedInAnyOrder(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createStaff("staff", "NO ACTION")
		f.do(effects.AppendRows{Table: "staff", Rows: f.rows(staffColumns, `6, 5, "f"`, `5, 4, "e"`)})
		f.wantSome("staff", "id int64", "1", "2", "3", "4", "5", "6")
		if f.kind == duckDB {
			return
		}
		f.do(effects.DeleteRows{Table: "staff", Where: connector.Gt("id", 3)})
		rows := []string{`1, 2, "a"`, `2, 3, "b"`, `3, null, "c"`}
		f.do(effects.StoreRows{Table: "staff", Rows: f.rows(staffColumns, rows...)})
		f.wantSome("staff", staffColumns, rows...)
	})
}

func TestAReferenceToADeletedRowFailsTheItem(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		for i, action := range f.deleteActions() {
			table := fmt.Sprint("staff", i)
			f.createStaff(table, action)
			for _, rows := range [][]string{
				{`1, null, "a"`, `4, 1, "d"`, `5, 2, "e"`},
				{`1, null, "a"`, `3, 2, "c"`, `4, 1, "d"`},
				{`1, null, "a"`, `4, 2, "d"`},
				{`1, null, "a"`, `5, 2, "e"`},
			} {
				_, err := f.try(f.rewriteStaff(table, rows...))
				f.wantError(err, connector.ErrInvalid, "")
				f.wantSome(table, staffColumns, `1, null, "a"`, `2, 1, "b"`, `3, 1, "c"`, `4, 2, "d"`)
			}
		}
	})
}

func TestOnlyReportsThatAreLeftBehindAreLosses(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.createStaff("staff", "CASCADE")
		item := f.do(effects.ReplaceRows{Table: "staff", Where: connector.Eq("id", 1), Key: []string{"id"}, Rows: f.rows(staffColumns, `2, 5, "b"`, `5, null, "e"`)})
		f.wantRowLosses(item, "1 row of staff")
		f.wantSome("staff", staffColumns, `2, 5, "b"`, `4, 2, "d"`, `5, null, "e"`)

		// The cascade from a row that is deleted and inserted again must not reach the new rows.
		rows := []string{`5, null, "e"`, `6, 5, "f"`}
		f.do(effects.ReplaceRows{Table: "staff", Where: connector.Gt("id", 0), Rows: f.rows(staffColumns, rows...)})
		f.wantSome("staff", staffColumns, rows...)

		item = f.do(effects.ReplaceRows{Table: "staff", Where: connector.Eq("id", 5), Rows: f.rows(staffColumns, `7, null, "g"`),
			Edits: []effects.RowEdit{{Match: []string{"id"}, Rows: f.rows("id int64; boss int64", "6, 7")}}})
		f.wantRowLosses(item)
		f.wantSome("staff", staffColumns, `6, 7, "f"`, `7, null, "g"`)
	})
}

func TestSelfReferencesBesideAGeneratedKeyAndANewColumn(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE staff (n "+f.serial()+`, id bigint UNIQUE, boss bigint, mentor bigint,
			FOREIGN KEY (boss) REFERENCES staff (id) ON DELETE CASCADE, FOREIGN KEY (mentor) REFERENCES staff (id) ON DELETE SET NULL)`,
			"INSERT INTO staff (id, boss, mentor) VALUES (1, 1, NULL), (2, 1, NULL), (3, 2, 2)")
		const columns = "id int64; boss int64; mentor int64; city string"
		rows := []string{`3, 4, 5, "c"`, `4, 5, 1, "d"`, `5, 5, null, "e"`, `1, 1, null, "a"`}
		item := f.do(effects.ReplaceRows{Table: "staff", All: true, KeepColumns: true, Evolve: true, Match: []string{"id", "boss"}, Rows: f.rows(columns, rows...)})
		f.wantCounts(item, 1, 2, 2)
		f.wantRowLosses(item)
		f.wantSome("staff", columns, rows...)
	})
}

func TestPostgreSQLTakesACycleOfSelfReferences(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.createStaff("staff", "RESTRICT")
		rows := []string{`1, 6, "a"`, `4, 5, "d"`, `5, 6, "b"`, `6, 5, "c"`}
		f.wantRowLosses(f.do(f.rewriteStaff("staff", rows...)))
		f.wantSome("staff", staffColumns, rows...)
	})
}
