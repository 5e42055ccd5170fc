package connectortest

import (
	"database/sql"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A looseRow has the columns of a [row], but can hold what the tables cannot: a NULL key, and a
// score with a fraction.
type looseRow struct {
	ID    sql.Null[int64]
	Name  string
	Score float64
}

const refusalsRule = "Preview must refuse an effect that cannot be carried out, with the sentinel that says why. " +
	"If any of its effects is refused, it must return no plan and change nothing."

func testRefusals(s suite) {
	const files = connector.Files
	nullKey := looseRow{Name: "loose", Score: 1}
	fractionalScore := looseRow{ID: notNull[int64](7), Name: "loose", Score: 2.5}
	for _, c := range []struct {
		name, source string
		effect       effects.Effect
		want         error
	}{
		{"UnknownTable", people, effects.StoreRows{Table: "absent", Rows: rowsOf(newPerson)}, connector.ErrNotFound},
		{"NoRows", people, effects.StoreRows{Table: people}, connector.ErrInvalid},
		{"RepeatedKey", people, effects.StoreRows{Table: people, Rows: rowsOf(newPerson, newPerson)}, connector.ErrInvalid},
		{"NullKey", people, effects.UpsertRows{Table: people, Rows: rowsOf(nullKey)}, connector.ErrInvalid},
		{"LostDigit", people, effects.AppendRows{Table: people, Rows: rowsOf(fractionalScore)}, connector.ErrInvalid},
		{"TakenTable", people, effects.CreateTable{Table: people, Rows: rowsOf(newPerson)}, connector.ErrExists},
		{"NeitherKeysNorFilter", people, effects.DeleteRows{Table: people}, connector.ErrInvalid},
		{"TakenPath", files, writeFile(targetFile, "new"), connector.ErrExists},
		{"WriteAboveRoot", files, writeFile("../outside.txt", "new"), connector.ErrOutsideRoot},
		{"DeleteMissing", files, effects.DeleteFile{Path: "docs/absent"}, connector.ErrNotFound},
		{"MoveMissing", files, effects.Move{Path: "docs/absent", Destination: "docs/new"}, connector.ErrNotFound},
		{"TakenDestination", files, effects.Move{Path: targetFile, Destination: "docs/b.txt"}, connector.ErrExists},
		{"MoveAboveRoot", files, effects.Move{Path: targetFile, Destination: "../outside.txt"}, connector.ErrOutsideRoot},
	} {
		s.runSeeded(c.name, c.source, func(f *fixture) {
			f.sources.require(c.source, c.effect)
			wantRefused(f, "previewing this "+c.effect.Kind(), c.want, c.effect)
		})
	}
	s.runSeeded("NoKey", keyless, func(f *fixture) {
		f.sources.require(keyless, effects.DeleteRows{})
		f.write.fill(keyless, newPerson)
		wantRefused(f, "deleting by key from a table that has no key", connector.ErrInvalid, effects.DeleteRows{Table: keyless, Keys: rowsOf(newPerson)})
	})
	s.runSeeded("Collision", files, func(f *fixture) {
		f.sources.require(files, effects.WriteFile{})
		wantRefused(f, "writing one path twice in a plan", connector.ErrInvalid, writeFile("docs/new", "one"), writeFile("docs/new", "two"))
	})
	s.run("ForeignKind", func(s suite) {
		f := s.newFixture()
		f.write.seed()
		valid := twoIndependentEffects(f)[0].effect
		wantRefused(f, "previewing an effect of an unknown kind", connector.ErrUnsupported, valid, effectKind("connectortest_foreign"))
	})
}

// wantRefused checks that Preview fails with a sentinel, and leaves the initial state as it is.
func wantRefused(f *fixture, operation string, want error, items ...effects.Effect) {
	f.Helper()
	plan, err := f.write.tryPreview(items...)
	wantError(f, operation, err, want)
	if plan != nil {
		f.Errorf("a Preview that is refused must return a nil plan, but returned:\n%s", plan)
	}
	f.read.wantState(initialState(), "a Preview that is refused must change nothing")
}
