package connectortest

import (
	"database/sql"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

const updatingRule = "UpdateRows and DeleteRows must select rows by their old values, exactly, and with NULL equal to NULL in the Match columns. " +
	"An update must not leave a key repeated. A connector that takes UpdateRows must also take the fields Match and All of DeleteRows."

func testUpdating(s suite) {
	run := func(name string, test func(*fixture)) {
		s.runSeeded(name, people, func(f *fixture) {
			f.sources.require(people, effects.UpdateRows{}, effects.DeleteRows{})
			test(f)
		})
	}
	run("ByKey", func(f *fixture) {
		type change struct {
			ID      int64
			NewName string
		}
		set := []effects.Assignment{effects.AssignFrom("name", "new_name")}
		f.write.do(effects.UpdateRows{Table: people, Set: set, Rows: rowsOf(change{3, "cy"}, change{9, "nobody"})})
		want := initialState()
		want.tables[people][2].Name = "cy"
		f.read.wantState(want, "an update must change only the rows that have its keys, and insert none")

		_, err := f.write.tryPreview(effects.UpdateRows{Table: people, Set: []effects.Assignment{effects.Assign("id", 1)}, Where: connector.Eq("id", 2)})
		wantError(f, "previewing an update that repeats a key", err, connector.ErrInvalid)
	})
	run("WithoutAKey", func(f *fixture) {
		f.write.fill(keyless, append(initialPeople(), newRow(5, "ADA", 31))...)
		type change struct {
			Score    sql.Null[int64]
			NewScore int64
		}
		changes := rowsOf(change{notNull[int64](30), 31}, change{notNull[int64](31), 32}, change{NewScore: 0})
		f.write.do(effects.UpdateRows{Table: keyless, Set: []effects.Assignment{effects.AssignFrom("score", "new_score")}, Rows: changes, Match: []string{"score"}})
		want := []row{newRow(1, "ada", 31), newRow(2, "it's", -5), newRow(3, "50%", 0), newRow(4, "zoë", 31), newRow(5, "ADA", 32)}
		wantEqual(f, "the rows after an update that matches by score", f.read.table(keyless), want)

		f.write.do(effects.DeleteRows{Table: keyless, Keys: rowsOf(row{Name: "ada"}, row{Name: "ada"}), Match: []string{"name"}})
		wantEqual(f, "the rows after a delete that matches by name", f.read.table(keyless), want[1:])

		f.write.do(effects.DeleteRows{Table: keyless, All: true})
		wantEqual(f, "the rows after a delete of all", f.read.table(keyless), nil)
	})
}

const definitionsRule = "AlterTable must change the columns and keep the rows. After DropTable, reading the table must fail with ErrNotFound, " +
	"and its name must be free."

func testDefinitions(s suite) {
	create := func(f *fixture) {
		f.write.do(effects.CreateTable{Table: createdTable, Rows: rowsOf(newPerson), Key: []string{"id"}})
	}
	s.runSeeded("AlterTable", people, func(f *fixture) {
		f.sources.require(people, effects.CreateTable{}, effects.AlterTable{})
		create(f)
		f.write.do(effects.AlterTable{
			Table: createdTable, Rename: map[string]string{"name": "label"}, Drop: []string{"score"},
			Add: connector.Columns{{Name: "score", Type: connector.Int64}},
		})
		type altered struct {
			ID    int64
			Label string
			Score sql.Null[int64]
		}
		got := mustRead[altered](f, f.read.begin(), connector.Scan{Source: createdTable})
		wantEqual(f, "the rows after a column is renamed, and another dropped and added again", got, []altered{{ID: newPerson.ID, Label: newPerson.Name}})
	})
	s.runSeeded("DropTable", people, func(f *fixture) {
		f.sources.require(people, effects.CreateTable{}, effects.DropTable{})
		create(f)
		f.write.do(effects.DropTable{Table: createdTable})
		f.read.wantScanError("reading a dropped table", connector.Scan{Source: createdTable}, connector.ErrNotFound)
		_, err := f.write.tryPreview(effects.DropTable{Table: createdTable})
		wantError(f, "dropping a table that does not exist", err, connector.ErrNotFound)
		f.write.do(effects.DropTable{Table: createdTable, IfExists: true})
		create(f)
	})
}
