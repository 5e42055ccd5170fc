package connectortest

import (
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A writer applies effects through a connection. Its methods end the test if an effect fails.
type writer struct {
	t       *testing.T
	conn    connector.Connector
	sources *sourceList
}

func (w *writer) applier() effects.Applier {
	w.t.Helper()
	applier, ok := w.conn.(effects.Applier)
	if !ok {
		w.t.Fatalf("%T must implement effects.Applier, because effects or tables are claimed for it", w.conn)
	}
	return applier
}

func (w *writer) checkpointer() effects.Checkpointer {
	w.t.Helper()
	checkpointer, ok := w.conn.(effects.Checkpointer)
	if !ok {
		w.t.Fatalf("%T must implement effects.Checkpointer, because ReplaceRows is claimed for it", w.conn)
	}
	return checkpointer
}

// tryPreview and tryApply return their errors, for a test that expects one.
func (w *writer) tryPreview(items ...effects.Effect) (*effects.Plan, error) {
	w.t.Helper()
	return w.applier().Preview(w.t.Context(), items...)
}

func (w *writer) tryApply(plan *effects.Plan) ([]effects.Outcome, error) {
	w.t.Helper()
	return w.applier().Apply(w.t.Context(), plan)
}

func (w *writer) preview(items ...effects.Effect) *effects.Plan {
	w.t.Helper()
	plan, err := w.tryPreview(items...)
	must(w.t, "Preview", err)
	if len(plan.Items) != len(items) {
		w.t.Fatalf("Preview must return one item for each of the %d effects, but the plan is:\n%s", len(items), plan)
	}
	return plan
}

// apply applies a plan, and checks that every item is reported as applied.
func (w *writer) apply(plan *effects.Plan) {
	w.t.Helper()
	outcomes, err := w.tryApply(plan)
	must(w.t, "Apply", err)
	wantOutcomes(w.t, "Apply", plan, outcomes, effects.Applied)
}

// do previews and applies effects.
func (w *writer) do(items ...effects.Effect) {
	w.t.Helper()
	w.apply(w.preview(items...))
}

// fillEffect returns an effect that puts rows into an empty table, of a kind that the table accepts.
func (w *writer) fillEffect(table string, rows array.RecordReader) effects.Effect {
	if w.sources.accepts(table, effects.StoreRows{}) {
		return effects.StoreRows{Table: table, Rows: rows}
	}
	return effects.AppendRows{Table: table, Rows: rows}
}

// fill puts rows into an empty table. With no rows, it only makes sure that the table exists.
func (w *writer) fill(table string, rows ...row) {
	w.t.Helper()
	w.do(w.fillEffect(table, rowsOf(rows...)))
}

// seed brings a new fixture to the initial state.
func (w *writer) seed() {
	w.t.Helper()
	if w.sources.has(people) {
		w.fill(people, initialPeople()...)
	}
}

// fillLarge gives the table keyless enough rows for several batches, and returns them.
func (w *writer) fillLarge() []row {
	w.t.Helper()
	rows := make([]row, 70_000)
	for i := range rows {
		rows[i] = newRow(int64(i), "name "+strconv.Itoa(i), int64(i%97))
	}
	w.fill(keyless, rows...)
	return rows
}

// interfere changes a table as a competing writer would. For the source files, it overwrites targetFile.
func (w *writer) interfere(source string) {
	w.t.Helper()
	if source != connector.Files {
		w.fill(source, newRow(99, "rival", 0))
		return
	}
	overwrite := writeFile(targetFile, "a rival's")
	overwrite.Overwrite = true
	w.sources.require(source, overwrite)
	w.do(overwrite)
}
