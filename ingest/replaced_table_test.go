package ingest_test

import (
	"slices"
	"strings"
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

// wantNoteAbout previews an effect on the loaded table, and checks its one note about the load. An empty text means none.
func (f *fixture) wantNoteAbout(effect effects.Effect, text string) {
	f.Helper()
	plan, err := f.to.Preview(f.Context(), effect)
	must(f.T, err)
	notes := slices.DeleteFunc(plan.Items[0].Notes, func(note string) bool { return !strings.Contains(note, "a load ") })
	if len(notes) != min(len(text), 1) || text != "" && !strings.Contains(notes[0], text) {
		f.Errorf("%s has the notes %q, want %q", effect.Kind(), notes, text)
	}
}

func TestDeletingAllRowsStopsTheLoad(t *testing.T) {
	everywhere(t, ingest.Load{Mode: ingest.Mirror}, func(f *fixture) {
		f.write("a.csv", "k 1 2 ")
		f.touch("a.csv", noon)
		f.run()
		f.run()
		all := effects.DeleteRows{Table: "in", All: true}
		f.apply(f.to, all)
		f.fails(plain, connector.ErrInvalid, "replaced or deleted", "TRUNCATE", "--full-refresh", "--adopt")
		f.run(refresh)
		f.want("k", "1 2")

		f.apply(f.to, effects.Transaction{Items: []effects.Effect{effects.DeleteRows{Table: "in", Where: connector.Eq("k", 1)}, all}})
		f.write("b.csv", "k 3 ")
		f.fails(plain, connector.ErrInvalid, "replaced or deleted")
		f.run(ingest.Options{Adopt: true})
		f.want("k", "3")
	})
}

func TestAPlanSaysWhatItDoesToALoad(t *testing.T) {
	everywhere(t, ingest.Load{}, func(f *fixture) {
		f.write("a.csv", "k,v 1,a 2,a ")
		f.run()
		type row struct{ K int64 }
		f.wantNoteAbout(effects.DeleteRows{Table: "in", All: true}, "will stop")
		f.wantNoteAbout(effects.CreateTable{Table: "in", Rows: connector.FromSlice([]row{{5}}), Replace: true}, "will stop")
		f.wantNoteAbout(effects.DeleteRows{Table: "in", Where: connector.Gt("k", 0)}, "will not bring the deleted rows back")
		f.wantNoteAbout(effects.DeleteRows{Table: "in", Where: connector.Gt("k", 9)}, "")
		f.wantNoteAbout(effects.DropTable{Table: "in"}, "will start over")
		f.wantNoteAbout(effects.AlterTable{Table: "in", Drop: []string{"v"}}, "will fail each file")
		f.wantNoteAbout(effects.AlterTable{Table: "in", Add: connector.Columns{{Name: "w", Type: connector.Bool}}}, "")
		f.wantNoteAbout(effects.AlterTable{Table: "in", Drop: []string{ingest.FileColumn}}, `needs the column "_file"`)
		for _, name := range []string{ingest.FileColumn, ingest.FileModifiedColumn, ingest.FileDateColumn, ingest.LoadedAtColumn, ingest.DeletedColumn} {
			f.wantNoteAbout(effects.AlterTable{Table: "in", Rename: map[string]string{name: "other"}}, "needs the column")
		}

		f.apply(f.to, effects.ReplaceRows{Table: "own", Rows: connector.FromSlice([]row{{5}})})
		f.wantNoteAbout(effects.DeleteRows{Table: "own", All: true}, "")
	})
}
