package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
)

// replaceWithOwnRows gives the table "in" those of its rows that match a filter, with all its columns.
func (f *fixture) replaceWithOwnRows(where connector.Filter) {
	run, err := f.to.Begin(f.Context(), connector.RunOptions{Sources: []string{}})
	must(f.T, err)
	rows, err := run.Read(f.Context(), connector.Scan{Source: "in", Where: where})
	must(f.T, err)
	plan, err := f.to.Preview(f.Context(), effects.CreateTable{Table: "in", Rows: rows, Replace: true})
	must(f.T, err)
	must(f.T, run.Close())
	_, err = f.to.Apply(f.Context(), plan)
	must(f.T, err)
}

func TestTableThatWasReplacedStopsTheLoad(t *testing.T) {
	everywhere(t, byK, func(f *fixture) {
		f.write("a.csv", "k,v 1,a 2,a ")
		f.touch("a.csv", noon)
		f.run()
		f.run()
		f.replaceWithOwnRows(connector.Eq("k", 1))
		f.fails(plain, connector.ErrInvalid, "were replaced", "--full-refresh", "--adopt")
		f.run(refresh)
		f.run()
		f.want("k", "1 2")

		f.replaceWithOwnRows(connector.Eq("k", 2))
		f.replaceWithOwnRows(connector.Eq("k", 2))
		f.run(ingest.Options{Adopt: true})
		f.run()
		f.want("k", "2")

		type row struct{ Other string }
		f.apply(f.to, effects.CreateTable{Table: "in", Rows: connector.FromSlice([]row{{"mine"}}), Replace: true})
		f.fails(plain, connector.ErrInvalid, "were replaced", "--full-refresh")
		f.fails(ingest.Options{Adopt: true}, connector.ErrNotFound, "no longer has the column")
		f.fails(refresh, connector.ErrExists, "1 row that no load put there")
		f.run(lossyRefresh)
		f.run()
		f.want("k,v", "1,a 2,a")
	})
}

func TestDroppedTrackingColumnStopsALoadWithNothingNew(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k 1 ")
	f.touch("a.csv", noon)
	f.run()
	f.run()
	f.apply(f.to, effects.ReplaceRows{Table: "in", Alter: []effects.ColumnChange{{Name: ingest.FileColumn}}})
	f.fails(plain, connector.ErrNotFound, "no longer has the column _file")
}
