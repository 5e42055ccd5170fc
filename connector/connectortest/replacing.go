package connectortest

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A rankedRow is a [row] with one more column.
type rankedRow struct {
	ID    int64
	Name  string
	Score sql.Null[int64]
	Rank  sql.Null[int64]
}

var rankedPerson = rankedRow{ID: 5, Name: "eve", Rank: notNull[int64](1)}

func wantRankedRows(f *fixture, table string, want ...rankedRow) {
	f.Helper()
	got := mustRead[rankedRow](f, f.read.begin(), connector.Scan{Source: table})
	slices.SortFunc(got, func(a, b rankedRow) int { return cmp.Compare(a.ID, b.ID) })
	wantEqual(f, "the rows of "+table, got, want)
}

const replacingRule = "ReplaceRows must delete the rows that Where or All selects, add its Rows, and store its Checkpoint, as one change. " +
	"With Evolve, it must also add the columns that the table lacks, and retype those that hold only NULL."

// testReplacing covers the uses of [effects.ReplaceRows] that are not among the scenarios.
func testReplacing(s suite) {
	s.runReplacing("Refusals", func(f *fixture) {
		fractionalScore := looseRow{ID: notNull[int64](1), Name: "loose", Score: 2.5}
		for _, c := range []struct {
			flaw   string
			effect effects.ReplaceRows
		}{
			{"both All and Where", effects.ReplaceRows{All: true, Where: connector.Eq("id", 1)}},
			{"a Where that is always true", effects.ReplaceRows{Where: connector.And()}},
			{"a new column but no Evolve", effects.ReplaceRows{Rows: rowsOf(rankedPerson)}},
			{"a fraction for an integer column", effects.ReplaceRows{Rows: rowsOf(fractionalScore), Where: connector.Eq("id", 1), Evolve: true}},
			{"the key of a row that stays", effects.ReplaceRows{Rows: rowsOf(renamedPerson), Where: connector.Eq("id", 1)}},
		} {
			c.effect.Table, c.effect.Checkpoint = people, "refused"
			wantRefused(f, "previewing a ReplaceRows with "+c.flaw, connector.ErrInvalid, c.effect)
		}
	})
	s.runReplacing("All", func(f *fixture) {
		f.write.do(effects.ReplaceRows{Table: people, All: true, Checkpoint: "first"})
		wantEqual(f, "the columns after All with no Rows", wantCheckpoint(f, people, "first").Columns, rowColumns)
		wantEqual(f, "the rows after All with no Rows", f.read.state().tables[people], nil)

		// All with Rows replaces the columns too.
		f.write.do(effects.ReplaceRows{Table: createdTable, All: true, Rows: rowsOf(renamedPerson), Checkpoint: "second"})
		f.write.do(effects.ReplaceRows{Table: createdTable, All: true, Rows: rowsOf(rankedPerson), Checkpoint: "third"})
		wantRankedRows(f, createdTable, rankedPerson)
		wantCheckpoint(f, createdTable, "third")
	})
	s.runReplacing("AddsColumn", func(f *fixture) {
		// The filter tests the new column, which is NULL in the existing rows. So it selects id > 1.
		where := connector.Or(connector.And(connector.Gt("id", 1), connector.IsNull("rank")), connector.Not(connector.Eq("rank", 1)))
		plan := f.write.preview(effects.ReplaceRows{Table: people, Where: where, Rows: rowsOf(rankedPerson), Evolve: true, Checkpoint: "wider"})
		wantEqual(f, "the plan's ColumnChanges", plan.Items[0].ColumnChanges, []effects.ColumnChange{{Name: "rank", To: connector.Int64}})
		f.write.apply(plan)
		wantRankedRows(f, people, rankedRow{ID: 1, Name: "ada", Score: initialPeople()[0].Score}, rankedPerson)
		wantCheckpoint(f, people, "wider")
	})
	s.runReplacing("RetypesBlankColumn", func(f *fixture) {
		type textRank struct {
			ID   int64
			Name string
			Rank sql.Null[string]
		}
		f.write.do(effects.ReplaceRows{Table: createdTable, Rows: rowsOf(textRank{ID: 1, Name: "ada"}, textRank{ID: 2}), Checkpoint: "blank"})
		where := connector.Or(connector.In("rank", 1, 2), connector.Eq("id", 2))
		f.write.do(effects.ReplaceRows{Table: createdTable, Where: where, Rows: rowsOf(rankedPerson), Evolve: true})
		wantEqual(f, "the columns after Evolve has retyped rank and added score", wantCheckpoint(f, createdTable, "blank").Columns,
			connector.Columns{rowColumns[0], rowColumns[1], {Name: "rank", Type: connector.Int64}, rowColumns[2]})

		// A row gets NULL in the columns that it lacks, so the second effect deletes what the first has added.
		f.write.do(effects.ReplaceRows{Table: createdTable, Rows: rowsOf(struct{ ID int64 }{6}), Where: connector.Eq("id", 7)})
		f.write.do(effects.ReplaceRows{Table: createdTable, Where: connector.IsNull("name")})
		wantRankedRows(f, createdTable, rankedRow{ID: 1, Name: "ada"}, rankedPerson)
	})
	s.runReplacing("LongList", func(f *fixture) {
		names := []string{"ada", "IT'S", "zoë"} // "IT'S" must not match "it's".
		for i := range 5000 {
			names = append(names, fmt.Sprint("name ", i))
		}
		listed := connector.In("name", names...)
		where := connector.Or(listed, connector.And(connector.Not(listed), connector.Eq("id", 3)))
		f.write.do(effects.ReplaceRows{Table: people, Where: where, Rows: rowsOf(newRow(1, "new", 1))})
		wantEqual(f, "the rows after a Where with a long IN list", f.read.state().tables[people], []row{newRow(1, "new", 1), initialPeople()[1]})
	})
}
