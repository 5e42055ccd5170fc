package local_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

func TestPyicebergReadsAndAppendsAfterAnUndo(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	l := newLake(t, t.TempDir(), "kind")
	l.do(storeEvents(1, 2))
	rows := func() []string { return l.cells(local.Table{Path: "warehouse/events"}, "true") }
	original := rows()
	var checks []icebergCheck
	for _, effect := range []effects.Effect{
		storeEvents(3),
		effects.DeleteRows{Table: "events", Where: connector.Eq("id", 1)},
		effects.AlterTable{Table: "events", Add: connector.Columns{{Name: "note", Type: connector.String}}},
		effects.CreateTable{Table: "events", Rows: otherPrices(), Partition: []string{"price"}, Replace: true},
	} {
		plan := l.do(effect)
		changed := rows()
		undo := l.do(effects.Undo{Plan: plan.ID})
		checks = append(checks, icebergCheck{l.newestMetadata(), "kind = 'stored'", original})
		l.do(effects.Undo{Plan: undo.ID})
		checks = append(checks, icebergCheck{l.newestMetadata(), "true", changed})
		l.do(effects.Undo{Plan: plan.ID})
	}
	checkWithPyiceberg(t, l.Root(), checks)

	appended := pyiceberg(t, l.Root(), "append_again", l.Root(), l.newestMetadata())[0]
	want := slices.Sorted(slices.Values(slices.Concat(original, original)))
	arrowtest.EqualRows(t, want, l.cells(local.Table{Path: "warehouse/events", Metadata: filepath.Base(appended)}, "true"))
}
