package connectortest

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An unscoredRow is a [row] without the column score.
type unscoredRow struct {
	ID   int64
	Name string
}

// rowCounts are the totals that a plan reports.
type rowCounts struct {
	deleted, updated, appended int64
	lostValues                 int64 // the total of the plan's Losses
}

// applyCounting applies an effect to createdTable, and checks the totals in its plan.
func applyCounting(f *fixture, effect effects.ReplaceRows, want rowCounts) {
	f.Helper()
	effect.Table = createdTable
	plan := f.write.preview(effect)
	var got rowCounts
	for _, changes := range plan.Items[0].Changes {
		got.deleted += changes.Deleted
		got.updated += changes.Updated
		got.appended += changes.Appended
	}
	for _, loss := range plan.Items[0].Losses {
		got.lostValues += loss.Rows
	}
	if got != want {
		f.Errorf("the totals of the plan's Changes and Losses: got %+v, want %+v", got, want)
	}
	f.write.apply(plan)
}

func wantCreatedRows(f *fixture, want ...row) {
	f.Helper()
	wantEqual(f, "the table's rows", f.read.table(createdTable), want)
}

const pairingRule = "With Key, Match or Edits, ReplaceRows must pair its rows with the table's, and update those in place, keeping the values " +
	"of the columns that its rows lack. The plan must count the deleted, updated and appended rows, and the values that are lost."

func testPairing(s suite) {
	ada, bob, eve := newRow(1, "ada", 10), newRow(2, "bob", 20), newRow(3, "eve", 30)
	run := func(name string, test func(*fixture)) {
		s.runReplacing(name, func(f *fixture) {
			f.write.do(effects.ReplaceRows{Table: createdTable, Key: []string{"id"}, Rows: rowsOf(ada, bob, eve)})
			test(f)
		})
	}
	run("Key", func(f *fixture) {
		rows := rowsOf(unscoredRow{1, "ann"}, unscoredRow{2, "rob"}, unscoredRow{4, "kim"})
		applyCounting(f, effects.ReplaceRows{Key: []string{"id"}, Where: connector.Gt("id", 1), Rows: rows},
			rowCounts{deleted: 1, updated: 2, appended: 1, lostValues: 1})
		wantCreatedRows(f, newRow(1, "ann", 10), newRow(2, "rob", 20), row{ID: 4, Name: "kim"})
	})
	run("RepeatedKey", func(f *fixture) {
		f.write.do(effects.ReplaceRows{Table: createdTable, Rows: rowsOf(newRow(4, "ada", 0))})
		// The id is repeated in the effect's rows, and the name in the table's.
		for key, rows := range map[string]array.RecordReader{"id": rowsOf(bob, bob), "name": rowsOf(ada)} {
			_, err := f.write.tryPreview(effects.ReplaceRows{Table: createdTable, Key: []string{key}, Rows: rows})
			if !errors.Is(err, connector.ErrInvalid) {
				f.Errorf("Preview must fail with connector.ErrInvalid if a value of the key %q is repeated, but returned %v", key, err)
			}
		}
	})
	run("Match", func(f *fixture) {
		// Only the rows that Where selects are paired. So bob is updated, eve is deleted, and ada and EVE are appended.
		rows := rowsOf(unscoredRow{1, "ada"}, unscoredRow{5, "bob"}, unscoredRow{6, "EVE"})
		applyCounting(f, effects.ReplaceRows{Match: []string{"name"}, Where: connector.Gt("id", 1), Rows: rows},
			rowCounts{deleted: 1, updated: 1, appended: 2, lostValues: 1})
		f.write.do(effects.ReplaceRows{Table: createdTable, Where: connector.And(connector.Eq("id", 1), connector.IsNull("score"))})
		wantCreatedRows(f, ada, newRow(5, "bob", 20), row{ID: 6, Name: "EVE"})
	})
	run("KeepColumns", func(f *fixture) {
		applyCounting(f, effects.ReplaceRows{All: true, KeepColumns: true, Key: []string{"id"}, Rows: rowsOf(unscoredRow{2, "rob"})},
			rowCounts{deleted: 2, updated: 1, lostValues: 2})
		wantCreatedRows(f, newRow(2, "rob", 20))
	})
	run("Edits", func(f *fixture) {
		f.write.do(effects.ReplaceRows{Table: createdTable, Rows: rowsOf(newRow(4, "eve", 40))})
		edits := []effects.RowEdit{
			{Match: []string{"id"}, Rows: rowsOf(unscoredRow{2, "rob"}, unscoredRow{9, "nobody"})},
			{Match: []string{"name"}, Delete: true, Rows: rowsOf(struct{ Name string }{"eve"})},
		}
		applyCounting(f, effects.ReplaceRows{Rows: rowsOf(newRow(5, "kim", 50)), Edits: edits}, rowCounts{deleted: 2, updated: 1, appended: 1})
		wantCreatedRows(f, ada, newRow(2, "rob", 20), newRow(5, "kim", 50))
	})
}
