package connectortest

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

const effectsRule = "Preview must return a plan and change nothing. Apply must then make exactly the change that the effect describes, " +
	"visibly to every connection. Preview must refuse an effect that is not claimed with ErrUnsupported."

func testEffects(s suite) {
	for _, sc := range scenarios {
		s.runSeeded(sc.name, sc.source, func(f *fixture) {
			effect := sc.effect(f, anyVersion)
			if !f.claims.claimsEffect(sc.source, effect) {
				wantUnsupported(f, sc.source, effect)
				return
			}
			plan := f.write.preview(effect)
			if item := plan.Items[0]; plan.ID == "" || item.ID != "1" || item.Kind != effect.Kind() || item.Preview == "" {
				f.Errorf(`a plan must have an ID, and its first item must have the ID "1", the kind %s and a Preview, but got %+v`, effect.Kind(), plan)
			}
			f.read.wantState(initialState(), "Preview must change nothing")
			f.write.apply(plan)
			f.read.wantState(sc.result(f), "Apply must carry out the effect")
			f.otherConnection().read.wantState(sc.result(f), "another connection must see the effect")
		})
	}
	s.runSeeded("CompoundKey", pairs, func(f *fixture) {
		f.sources.require(pairs, effects.UpsertRows{}, effects.DeleteRows{})
		// The keys (1, "1a") and (11, "a") would be equal if their parts were simply concatenated.
		f.write.fill(pairs, newRow(1, "1a", 1), newRow(1, "b", 2), newRow(11, "a", 3))
		f.write.do(effects.UpsertRows{Table: pairs, Rows: rowsOf(newRow(1, "b", 4), newRow(11, "b", 5))})
		f.write.do(effects.DeleteRows{Table: pairs, Keys: rowsOf(row{ID: 11, Name: "a"})})
		got := sortedRows(f.read.rows(f.read.begin(), connector.Scan{Source: pairs}))
		wantEqual(f, "the rows after an upsert and a delete by a compound key", got, []row{newRow(1, "1a", 1), newRow(1, "b", 4), newRow(11, "b", 5)})
	})
	s.runSeeded("SomeColumns", people, func(f *fixture) {
		f.sources.require(people, effects.UpsertRows{})
		type scoreOnly struct{ Score, ID int64 }
		f.write.do(effects.UpsertRows{Table: people, Rows: rowsOf(scoreOnly{Score: 31, ID: 1})})
		want := initialState()
		want.tables[people][0].Score = notNull[int64](31)
		f.read.wantState(want, "an upsert must match columns by name, and keep the values of those that its rows lack")
	})
}
