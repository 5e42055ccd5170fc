package database_test

import (
	"errors"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestBrokenConstraintsAreInvalidAndNoConflict(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE teams (id bigint PRIMARY KEY)", "INSERT INTO teams VALUES (1)",
			`CREATE TABLE t (id bigint PRIMARY KEY, email varchar(9), age bigint, team bigint, CONSTRAINT one_email UNIQUE (email),
				CONSTRAINT is_born CHECK (age >= 0), CONSTRAINT has_team FOREIGN KEY (team) REFERENCES teams (id))`,
			"INSERT INTO t VALUES (1, 'a', 1, 1), (2, 'b', 2, 1)")
		const columns = "id int64; email string; age int64; team int64"
		for _, broken := range []struct{ values, constraint, inDuckDB string }{
			{`"a", 1, 1`, "one_email", "email: a"}, // DuckDB does not tell the names of constraints.
			{`"c", -1, 1`, "is_born", "age >= 0"},
			{`"c", 1, 9`, "has_team", "id: 9"},
		} {
			if f.kind == duckDB {
				broken.constraint = broken.inDuckDB
			}
			for _, effect := range []effects.Effect{
				effects.AppendRows{Table: "t", Rows: f.rows(columns, "3, "+broken.values)},
				effects.ReplaceRows{Table: "t", Key: []string{"id"}, Rows: f.rows(columns, "2, "+broken.values)},
			} {
				outcomes, err := f.Apply(f.Context(), f.preview(effect))
				f.wantError(err, connector.ErrInvalid, broken.constraint)
				if errors.Is(err, connector.ErrConflict) || outcomes[0].Conflict || outcomes[0].Status != effects.Failed {
					f.Errorf("%s has the outcome %+v, want a failure that is no conflict", effect.Kind(), outcomes[0])
				}
			}
		}
		f.wantRows("t", f.rows(columns, `1, "a", 1, 1`, `2, "b", 2, 1`))
	})
}

func TestADeferredConstraintIsInvalidAtTheCommit(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql("CREATE TABLE people (id bigint PRIMARY KEY, name text CONSTRAINT one_name UNIQUE INITIALLY DEFERRED)", "INSERT INTO people VALUES (1, 'ada')")
		_, err := f.try(effects.AppendRows{Table: "people", Rows: people(person{2, "ada"})})
		f.wantError(err, connector.ErrInvalid, "one_name")
		f.do(effects.AppendRows{Table: "people", Rows: people(bob)})
	})
}

func TestRowsThatSwapUniqueValues(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE people (id bigint PRIMARY KEY, name varchar(9), CONSTRAINT one_name UNIQUE (name))", "INSERT INTO people VALUES (1, 'ada'), (2, 'bob')")
		swapped := []person{{1, "bob"}, {2, "ada"}}
		swap := func() effects.Effect { return effects.UpsertRows{Table: "people", Rows: people(swapped...)} }
		if f.kind != duckDB {
			_, err := f.try(swap())
			f.wantError(err, connector.ErrInvalid, "swap")
			f.wantRows("people", people(ada, bob))
		}
		switch f.kind {
		case mySQL:
			return
		case postgreSQL:
			f.sql("ALTER TABLE people DROP CONSTRAINT one_name, ADD UNIQUE (name) DEFERRABLE")
		}
		f.do(swap())
		f.wantRows("people", people(swapped...))
	})
}
