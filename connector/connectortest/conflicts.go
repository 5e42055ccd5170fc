package connectortest

import (
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

const conflictsRule = "An effect must fail with ErrConflict if another writer has changed its target since Preview, since the version in " +
	"IfVersion, or since the effect's own rows were read from that target. It must leave the other writer's change intact."

func testConflicts(s suite) {
	s.run("AfterPreview", func(s suite) {
		s.runScenarios(scenarios, func(f *fixture, sc scenario) {
			plan := f.write.preview(sc.effect(f, anyVersion))
			other := f.otherConnection()
			if sc.createsTarget {
				// It is a conflict even if the other writer creates the very same content.
				other.write.do(sc.effect(other, anyVersion))
			} else {
				other.write.interfere(sc.source)
			}
			afterOtherWriter := other.read.state()
			wantApplyConflict(f, plan)
			f.read.wantState(afterOtherWriter, "an effect that conflicts must change nothing")
		})
	})
	s.run("IfVersion", func(s suite) {
		// A target that does not exist yet has no version.
		versioned := slices.DeleteFunc(slices.Clone(scenarios), func(sc scenario) bool { return sc.createsTarget })
		s.runScenarios(versioned, func(f *fixture, sc scenario) {
			staleVersion := f.read.version(sc.source)
			f.otherConnection().write.interfere(sc.source)
			wantConflict(f, sc.effect(f, staleVersion))
			f.write.do(sc.effect(f, f.read.version(sc.source)))
		})
	})
	s.runSeeded("RowsOfTheSameTable", people, func(f *fixture) {
		rows, err := f.read.begin().Read(f.Context(), connector.Scan{Source: people})
		must(f, "Read", err)
		f.otherConnection().write.interfere(people)
		if f.claims.claimsEffect(people, effects.UpsertRows{}) {
			wantConflict(f, effects.UpsertRows{Table: people, Rows: rows})
		} else {
			wantConflict(f, f.write.fillEffect(people, rows))
		}
	})
}

// wantConflict checks that an effect which depends on a stale version conflicts, either at Preview or at Apply.
func wantConflict(f *fixture, effect effects.Effect) {
	f.Helper()
	before := f.read.state()
	if plan, err := f.write.tryPreview(effect); err != nil {
		wantError(f, "previewing an effect that depends on a stale version", err, connector.ErrConflict)
	} else {
		wantApplyConflict(f, plan)
	}
	f.read.wantState(before, "an effect that conflicts must change nothing")
}

func wantApplyConflict(f *fixture, plan *effects.Plan) {
	f.Helper()
	outcomes, err := f.write.tryApply(plan)
	wantError(f, "applying a plan whose target another writer has changed", err, connector.ErrConflict)
	wantOutcomes(f, "an Apply that conflicts", plan, outcomes, effects.Failed)
	if outcome := outcomes[0]; !outcome.Conflict || outcome.Reason == "" {
		f.Errorf("the outcome of a conflict must have Conflict set, and a Reason, but got %+v", outcome)
	}
}
