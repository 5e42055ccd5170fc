package local_test

import (
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

func TestReconcileFreesAPlanWhoseTableHasChanged(t *testing.T) {
	type person struct {
		ID   int64
		Name string
	}
	for name, table := range map[string]local.Table{
		"file": {Path: "t.csv"}, "folder": {Path: "t/", Format: "csv"}, "iceberg": {Path: "t", Format: "iceberg"},
	} {
		for _, change := range []effects.Effect{effects.DeleteRows{Table: "t", Where: connector.Eq("id", 1)}, effects.DropTable{Table: "t"}} {
			t.Run(name+"/"+change.Kind(), func(t *testing.T) {
				f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": table}}, nil)
				f.storeRows("t", connector.FromSlice([]person{{1, "ann"}, {2, "bo"}}))
				update := updateID(2, effects.Assign("name", "NEVERSTORED"))
				var stale []*effects.Plan
				for _, effect := range []effects.Effect{update, effects.Transaction{Items: []effects.Effect{update}}} {
					plan, err := f.Preview(t.Context(), effect)
					f.must(err)
					stale = append(stale, plan)
				}
				reconcile := func(wantWaiting int) {
					t.Helper()
					_, err := f.Reconcile(t.Context())
					f.must(err)
					if waiting, err := f.Plans(t.Context()); len(waiting) != wantWaiting || err != nil {
						t.Errorf("the waiting plans are %v, %v", waiting, err)
					}
				}
				reconcile(2)
				f.carryOut(change)
				reconcile(0)
				f.wantNowhere("NEVERSTORED")
				for _, plan := range stale {
					_, err := f.diffOf(plan)
					f.wantKind(err, connector.ErrConflict, "")
					_, err = f.Apply(t.Context(), plan)
					f.wantKind(err, connector.ErrConflict, "")
				}
			})
		}
	}
}

func TestATimeWithTooManyDigitsHasARemedy(t *testing.T) {
	type event struct{ At time.Time }
	rounded, precise := time.Date(2024, 3, 25, 10, 0, 0, 123456000, time.UTC), time.Date(2024, 3, 25, 10, 0, 0, 123456789, time.UTC)
	for _, format := range []string{"csv", "jsonl", "parquet", "iceberg"} {
		f := newFixture(t, local.Config{}, nil)
		f.carryOut(effects.CreateTable{Table: "t", Format: format, Rows: connector.FromSlice([]event{{rounded}})})
		f.wantRefusal(updateAll(effects.Assign("at", precise)), connector.ErrInvalid, "Truncate(time.Microsecond)")
		if format == "iceberg" {
			f.wantRefusal(effects.CreateTable{Table: "u", Format: format, Rows: connector.FromSlice([]event{{precise}})}, connector.ErrInvalid, "timestamp(6)\"`")
		}
	}
}
