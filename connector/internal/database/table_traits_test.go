package database_test

import (
	"slices"
	"testing"

	"github.com/berthdata/berth/effects"
)

func (f *fixture) inspect(table string) effects.TableTraits {
	f.Helper()
	traits, err := f.InspectTable(f.Context(), table)
	f.must(err)
	return traits
}

func TestTraitsTellWhatADatabaseChangesByItself(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeopleWithNotes()
		generated := "GENERATED ALWAYS AS (n * 2) STORED"
		if f.kind == duckDB {
			generated = "GENERATED ALWAYS AS (n * 2)"
		}
		f.sql("CREATE TABLE counts (id bigint PRIMARY KEY, n bigint DEFAULT 5, twice bigint "+generated+")", "CREATE VIEW names AS SELECT name FROM people")
		counts := f.inspect("counts")
		if !slices.Equal(counts.SetOnInsert, []string{"n", "twice"}) || !slices.Equal(counts.SetOnUpdate, []string{"twice"}) || counts.HasTriggers || counts.IsView {
			f.Errorf("got %+v", counts)
		}
		if missing := f.inspect("missing"); missing.Name != "missing" || missing.Database == "" || missing.Database != counts.Database {
			f.Errorf("got %+v", missing)
		}
		f.deleteNotesByTrigger()
		if !f.inspect("names").IsView || !f.inspect("people").HasTriggers {
			f.Error("the view or the trigger was not found")
		}
		if f.kind == duckDB { // Its foreign keys have no actions.
			return
		}
		f.sql("CREATE TABLE child (id bigint PRIMARY KEY, FOREIGN KEY (id) REFERENCES counts (id) ON DELETE CASCADE)",
			"CREATE TABLE grandchild (id bigint, FOREIGN KEY (id) REFERENCES child (id) ON DELETE SET NULL)",
			"CREATE TABLE restricted (id bigint, FOREIGN KEY (id) REFERENCES counts (id))")
		if counts := f.inspect("counts"); !slices.Equal(counts.Cascades, []string{"child", "grandchild"}) || counts.HasTriggers {
			f.Errorf("got %+v", counts)
		}
	})
}
