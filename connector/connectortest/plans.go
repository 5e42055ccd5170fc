package connectortest

import (
	"encoding/json"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

const jsonRule = "A plan that is saved as JSON must be applicable by another process, after the first has closed its connection. " +
	"If the saved plan was edited, Apply must fail with ErrInvalid."

func testJSON(s suite) {
	s.runScenarios(scenarios, func(f *fixture, sc scenario) {
		plan := f.write.preview(sc.effect(f, anyVersion))
		data, err := json.Marshal(plan)
		must(f, "marshaling the plan", err)
		must(f, "Connector.Close", f.conn.Close())

		f = f.otherConnection()
		var saved, edited effects.Plan
		must(f, "unmarshaling the plan", json.Unmarshal(data, &saved))
		must(f, "unmarshaling the plan", json.Unmarshal(data, &edited))
		if saved.String() != plan.String() {
			f.Errorf("a plan must print the same after a round trip through JSON, but got\n%s\nwant\n%s", saved, plan)
		}
		edited.Items[0].Path += ".edited"
		_, err = f.write.tryApply(&edited)
		wantError(f, "applying an edited plan", err, connector.ErrInvalid)
		f.read.wantState(initialState(), "an edited plan must change nothing")

		f.write.apply(&saved)
		f.read.wantState(sc.result(f), "a saved plan must carry out its effect")
	})
}

// A checkableEffect is an effect with a way to tell whether it has been applied, whatever else has been.
type checkableEffect struct {
	effect    effects.Effect
	isApplied func() bool
}

// twoIndependentEffects returns two effects that change different tables or files.
func twoIndependentEffects(f *fixture) (both []checkableEffect) {
	if f.sources.has(people) {
		for _, table := range []string{pairs, keyless} {
			f.write.fill(table)
			both = append(both, checkableEffect{
				effect:    f.write.fillEffect(table, rowsOf(newPerson)),
				isApplied: func() bool { return slices.Contains(f.read.table(table), newPerson) },
			})
		}
		return both
	}
	f.sources.require(connector.Files, effects.WriteFile{})
	for _, path := range []string{"docs/one", "docs/two"} {
		both = append(both, checkableEffect{
			effect:    writeFile(path, "new"),
			isApplied: func() bool { return f.read.state().files[path] == "new" },
		})
	}
	return both
}

const selectRule = "Applying a plan that was narrowed by Plan.Select must apply only the selected items. " +
	"Applying the whole plan afterwards must apply the rest."

func testSelect(s suite) {
	f := s.newFixture()
	f.write.seed()
	items := twoIndependentEffects(f)
	whichAreApplied := func() []bool { return []bool{items[0].isApplied(), items[1].isApplied()} }

	plan := f.write.preview(items[0].effect, items[1].effect)
	onlySecond, err := plan.Select("2")
	must(f, `selecting the item "2"`, err)
	f.write.apply(onlySecond)
	wantEqual(f, "which items have taken effect after applying only the second", whichAreApplied(), []bool{false, true})
	f.write.apply(plan)
	wantEqual(f, "which items have taken effect after applying the whole plan", whichAreApplied(), []bool{true, true})
}

const discardRule = "After Discard, in any connection, applying the plan must fail with ErrNotFound. Discard must not undo an applied plan."

func testDiscard(s suite) {
	s.runScenarios(scenarios, func(f *fixture, sc scenario) {
		plan := f.write.preview(sc.effect(f, anyVersion))
		must(f, "Discard in another connection", f.otherConnection().write.applier().Discard(f.Context(), plan))
		_, err := f.write.tryApply(plan)
		wantError(f, "applying a discarded plan", err, connector.ErrNotFound)
		f.read.wantState(initialState(), "a discarded plan must change nothing")

		plan = f.write.preview(sc.effect(f, anyVersion))
		f.write.apply(plan)
		must(f, "discarding an applied plan", f.write.applier().Discard(f.Context(), plan))
		f.read.wantState(sc.result(f), "Discard must not undo an applied plan")
	})
}

const twiceRule = "Apply must be idempotent. Applying a plan again, in any connection, must report its items as applied and change nothing, " +
	"even if another writer has since changed the same table or file."

func testTwice(s suite) {
	s.runScenarios(scenarios, func(f *fixture, sc scenario) {
		plan := f.write.preview(sc.effect(f, anyVersion))
		f.write.apply(plan)
		f.write.apply(plan)
		f.read.wantState(sc.result(f), "a plan that is applied twice must take effect once")

		f.write.interfere(sc.source)
		afterOtherWriter := f.read.state()
		f.otherConnection().write.apply(plan)
		f.read.wantState(afterOtherWriter, "applying a plan again must not overwrite a later change")
	})
}

const reconcileRule = "Reconcile, in any connection, must report whether each item of a plan was applied, and must change no table or file. " +
	"With no IDs, it must report only the plans whose outcome was unknown."

func testReconcile(s suite) {
	s.runScenarios(scenarios, func(f *fixture, sc scenario) {
		plan := f.write.preview(sc.effect(f, anyVersion))
		other := f.otherConnection().write.applier()
		outcomes, err := other.Reconcile(f.Context(), plan.ID)
		must(f, "Reconcile", err)
		wantOutcomes(f, "Reconcile before Apply", plan, outcomes, effects.Waiting)
		f.read.wantState(initialState(), "Reconcile must not apply a plan")

		f.write.apply(plan)
		outcomes, err = other.Reconcile(f.Context(), plan.ID)
		must(f, "Reconcile", err)
		wantOutcomes(f, "Reconcile after Apply", plan, outcomes, effects.Applied)
		if outcomes, err := other.Reconcile(f.Context()); err != nil || len(outcomes) > 0 {
			f.Errorf("Reconcile with no IDs must return nothing when every outcome is known, but returned %q, %v", outcomes, err)
		}
		_, err = other.Reconcile(f.Context(), "absent")
		wantError(f, "reconciling an unknown plan", err, connector.ErrNotFound)
		f.read.wantState(sc.result(f), "Reconcile must not change an applied plan's result")
	})
}
