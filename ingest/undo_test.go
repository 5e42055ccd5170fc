package ingest_test

import (
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
)

// plansOf runs the load, and returns the outcomes of the plans that it applied, newest first.
func (f *fixture) plansOf(opts ingest.Options) []effects.Outcome {
	f.Helper()
	before, err := f.to.(effects.Resolver).Log(f.Context())
	must(f.T, err)
	f.run(opts)
	after, err := f.to.(effects.Resolver).Log(f.Context())
	must(f.T, err)
	applied := after[len(before):]
	slices.Reverse(applied)
	return applied
}

// undoRows undoes the one plan among outcomes that changed the load's table, and returns the undo's plan.
func (f *fixture) undoRows(outcomes []effects.Outcome) *effects.Plan {
	f.Helper()
	i := slices.IndexFunc(outcomes, func(o effects.Outcome) bool { return o.Table == "in" })
	plan, err := f.to.Preview(f.Context(), effects.Undo{Plan: outcomes[i].Plan})
	must(f.T, err)
	_, err = f.to.Apply(f.Context(), plan)
	must(f.T, err)
	return plan
}

func TestALoadStopsAfterItsRowsWereUndone(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k 1 ")
	f.run()
	f.write("b.csv", "k 2 ")
	undo := f.undoRows(f.plansOf(plain))
	f.want("k", "1")
	f.fails(plain, connector.ErrInvalid, "does not agree", "undo")

	f.apply(f.to, effects.Undo{Plan: undo.ID})
	f.write("c.csv", "k 3 ")
	f.undoRows(f.plansOf(plain))
	f.want("k", "1 2")
	f.fails(plain, connector.ErrInvalid, "does not agree")
	f.run(refresh)
	f.want("k", "1 2 3")
}

func TestAMirrorStopsAfterItsDeletionsWereUndone(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Mirror})
	f.write("a.csv", "k 1 ")
	f.write("b.csv", "k 2 ")
	f.run()
	f.remove("b.csv")
	f.undoRows(f.plansOf(plain))
	f.fails(plain, connector.ErrInvalid, "does not agree")
}

func TestALoadStartsOverAfterItsFirstRunWasUndone(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k 1 ")
	f.undoRows(f.plansOf(plain))
	f.run()
	f.want("k", "1")
}

// However many plans of a run are undone, newest first, the next run ends with the right rows.
func TestUndoingTheLastPlansOfARunLosesAndDoublesNoRow(t *testing.T) {
	t.Parallel()
	for undone, plans := 1, 1; undone <= plans; undone++ {
		f := newSerialFixture(t, "iceberg", ingest.Load{})
		f.write("a.csv", "k 1 ")
		f.run()
		f.write("b.csv", "k 2 ")
		outcomes := f.plansOf(plain)
		plans = len(outcomes)
		for _, o := range outcomes[:undone] {
			f.apply(f.to, effects.Undo{Plan: o.Plan})
		}
		f.run()
		f.want("k", "1 2")
	}
}
