package local_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// An abandoned undo has a hard link to the file that another undo has restored. Removing that link would
// give the file a new version.
func TestSweepingAnAbandonedUndoFailsNoOtherPlan(t *testing.T) {
	config := local.Config{Undo: oneDay, Tables: map[string]local.Table{"t": {Path: "d/", Format: "csv"}}}
	f := newFixture(t, config, map[string]string{"d/a.csv": "n\n1\n2\n"})
	deleted := f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("n", 1)})
	must(f.Preview(t.Context(), effects.Undo{Plan: deleted.ID}))
	f.carryOut(effects.Undo{Plan: deleted.ID})

	waiting := must(f.Preview(t.Context(), effects.DeleteRows{Table: "t", Where: connector.Eq("n", 2)}))
	must(f.Reconcile(t.Context()))
	_, err := f.Apply(t.Context(), waiting)
	f.must(err)
	f.wantFile("d/a.csv", "n\n1\n")
}
