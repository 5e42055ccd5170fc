package database_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestAPlanCountsAndShowsRows(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		for _, c := range []struct {
			effect effects.Effect
			want   []string
		}{
			{effects.UpsertRows{Table: "people", Rows: people(person{2, "rob"}, eve)}, []string{"1 updated, 1 appended", `updated  {"id":2,"name":"bob"}`, `set      {"id":2,"name":"rob"}`}},
			{effects.AppendRows{Table: f.schema + ".people", Rows: people(eve)}, []string{"append rows: people (", "1 appended", `{"id":3,"name":"eve"}`}},
			{effects.DeleteRows{Table: "people", Keys: f.rows("id float64", "1", "1.5", "9")}, []string{"1 DELETED", `{"id":1,"name":"ada"}`}},
			{effects.StoreRows{Table: "people", Rows: people(eve)}, []string{"2 DELETED, 1 appended"}},
			{effects.CreateTable{Table: "people", Rows: f.rows("id int64; born date"), Replace: true}, []string{"DROPS     name string", "adds      born date", "key       id"}},
		} {
			text := f.preview(c.effect).String()
			for _, want := range c.want {
				if !strings.Contains(text, want) {
					f.Errorf("no %q in\n%s", want, text)
				}
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		f.sql("CREATE VIEW v AS SELECT * FROM people", "CREATE TABLE strict (id int, name varchar(9) NOT NULL, n int NOT NULL DEFAULT 7)",
			"CREATE TABLE twice (id int, name text)", "INSERT INTO twice VALUES (1, 'a'), (1, 'b'), (2, 'c')")
		f.server.Tables = map[string]database.Declaration{"twice": {Key: []string{"id"}}, "later": {Key: []string{"id"}}}
		f = f.through(f.server)
		f.wantRefused(effects.AppendRows{Table: "people", Rows: people(eve, bob)}, connector.ErrInvalid, `already has the key {"id":2}`)
		f.wantRefused(effects.AppendRows{Table: "peeple", Rows: people(eve)}, connector.ErrNotFound, `did you mean "people"`)
		f.wantRefused(effects.AppendRows{Table: "people", Rows: f.rows("id int64; age int64")}, connector.ErrInvalid, `"age"`)
		f.wantRefused(effects.UpsertRows{Table: "people", Rows: f.rows("name string")}, connector.ErrInvalid, "key")
		f.wantRefused(effects.DeleteRows{Table: "people", Keys: f.rows("id int64", "null")}, connector.ErrInvalid, "NULL")
		f.wantRefused(effects.DeleteRows{Table: "people", Where: connector.And()}, connector.ErrInvalid, "empty")
		f.wantRefused(effects.DeleteRows{Table: "people", Where: connector.Eq("id", 1), Purge: true}, connector.ErrUnsupported, "purge")
		f.wantRefused(effects.StoreRows{Table: "v", Rows: people(eve)}, connector.ErrUnsupported, "view")
		f.wantRefused(effects.StoreRows{Table: database.Ledger, Rows: people()}, connector.ErrInvalid, "own tables")
		f.wantRefused(effects.CreateTable{Table: "t", Rows: f.rows("a int64; A int64")}, connector.ErrInvalid, "case")
		f.wantRefused(effects.AppendRows{Table: "strict", Rows: f.rows("id int64", "1")}, connector.ErrInvalid, `lack the column "name"`)
		f.wantRefused(effects.UpsertRows{Table: "twice", Rows: people(ada)}, connector.ErrInvalid, `several rows of the table have the key {"id":1}`)
		f.wantRefused(effects.DeleteRows{Table: "twice", Keys: people(ada)}, connector.ErrInvalid, "several rows")
		if f.kind != duckDB {
			f.wantRefused(effects.CreateTable{Table: "absent.t", Rows: people()}, connector.ErrNotFound, "schema")
			f.wantRefused(effects.CreateTable{Table: strings.Repeat("t", 65), Rows: people()}, connector.ErrInvalid, "name")
			f.wantRefused(effects.CreateTable{Table: "t", Rows: f.rows(strings.Repeat("c", 65) + " int64")}, connector.ErrInvalid, "name")
			f.sql("CREATE TABLE child (id bigint, FOREIGN KEY (id) REFERENCES people (id) ON DELETE CASCADE)")
			f.wantRefused(effects.StoreRows{Table: "people", Rows: people(ada)}, connector.ErrUnsupported, "cascade")
		}
		if f.kind == mySQL {
			f.sql("CREATE TABLE old (id bigint) ENGINE = MyISAM")
			f.wantRefused(effects.AppendRows{Table: "old", Rows: f.rows("id int64", "1")}, connector.ErrUnsupported, "no transactions")
		}

		f.do(effects.AppendRows{Table: "strict", Rows: people(ada)})
		f.wantRows("strict", f.rows("id int64; name string; n int64", `1, "ada", 7`))
		f.do(effects.UpsertRows{Table: "twice", Rows: people(bob, eve)})
		f.wantRows("twice", people(person{1, "a"}, person{1, "b"}, bob, eve))
		f.do(effects.UpsertRows{Table: "later", Rows: people(eve)})
		f.wantRows("later", people(eve))
		f.wantRows("v", people(ada, bob))
	})
}

func TestKeysThatOnlyTheDatabaseTakesForEqual(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		text := map[string]string{duckDB: "varchar COLLATE NOCASE", postgreSQL: "text COLLATE folding", mySQL: "text COLLATE utf8mb4_general_ci"}[f.kind]
		if f.kind == postgreSQL {
			f.sql("CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
		}
		f.sql("CREATE TABLE t (id bigint, name "+text+")", "INSERT INTO t VALUES (1, 'ada')")
		f.server.Tables = map[string]database.Declaration{"t": {Key: []string{"name"}}}
		f = f.through(f.server)
		f.wantRefused(effects.UpsertRows{Table: "t", Rows: people(person{2, "ADA"})}, connector.ErrInvalid, "differs by case")
		f.wantRefused(effects.StoreRows{Table: "t", Rows: people(bob, person{3, "BOB"})}, connector.ErrInvalid, "ignores case")
		if f.kind == mySQL {
			f.wantRefused(effects.AppendRows{Table: "t", Rows: people(person{2, "ada "})}, connector.ErrInvalid, "trailing space")
		}
		f.do(effects.DeleteRows{Table: "t", Keys: people(person{2, "ADA"})})
		f.do(effects.DeleteRows{Table: "t", Where: connector.Eq("name", "ADA")})
		f.wantRows("t", people(ada))
		f.do(effects.DeleteRows{Table: "t", Where: connector.Match{Column: "name", Pattern: "AD_", IgnoreCase: true}})
		f.wantRows("t", people())
	})
}

func TestNamesStayNames(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		for _, name := range []string{`a"; DROP TABLE t; --`, "it's `x` \\", "%s %d ? $1 é日", "select", "t", "s", "a.b"} {
			table := f.schema + "." + name
			schema := connector.Columns{{Name: name, Type: connector.String}, {Name: name + "2", Type: connector.String}}.Schema()
			rows := func(values string) array.RecordReader {
				v := arrowtest.FromJSON(f, connector.String.Arrow(), values)
				batch := array.NewRecordBatch(schema, []arrow.Array{v, v}, int64(v.Len()))
				defer batch.Release()
				return arrowtest.Reader(f, schema, batch)
			}
			f.do(effects.CreateTable{Table: table, Rows: people(ada)})
			f.do(effects.CreateTable{Table: table, Rows: rows(`["a", "%s"]`), Key: []string{name}, Replace: true})
			f.do(effects.UpsertRows{Table: table, Rows: rows(`["a", "'", "b"]`)})
			f.do(effects.DeleteRows{Table: table, Keys: rows(`["b"]`)})
			f.do(effects.DeleteRows{Table: table, Where: connector.Eq(name, "%s")})
			f.wantRows(table, rows(`["a", "'"]`))
		}
		sources, err := f.Sources(f.Context())
		f.must(err)
		for _, want := range []string{"select", f.schema + ".a.b"} {
			if !slices.ContainsFunc(sources, func(s connector.Source) bool { return s.Name == want && len(s.Key) == 1 }) {
				f.Errorf("%s is not among %v", want, sources)
			}
		}
		if slices.ContainsFunc(sources, func(s connector.Source) bool { return strings.Contains(s.Name, "_berth_") }) {
			f.Errorf("the sources are %v", sources)
		}
	})
}

func TestAnotherProgramsChangeToTheRowsIsAConflict(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		for i, effect := range []func() effects.Effect{
			func() effects.Effect { return effects.StoreRows{Table: "people", Rows: people(eve)} },
			func() effects.Effect {
				return effects.CreateTable{Table: "people", Rows: f.rows("n int64"), Replace: true}
			},
			func() effects.Effect { return effects.UpsertRows{Table: "people", Rows: people(bob)} },
			func() effects.Effect { return effects.DeleteRows{Table: "people", Keys: people(bob)} },
			func() effects.Effect { return effects.DeleteRows{Table: "people", Where: connector.Gt("id", 1)} },
		} {
			plan := f.preview(effect())
			f.sql(fmt.Sprintf("UPDATE people SET name = 'bob%d' WHERE id = 2", i))
			_, err := f.Apply(f.Context(), plan)
			f.wantError(err, connector.ErrConflict, "another writer")
		}
		taken, apart := f.preview(effects.AppendRows{Table: "people", Rows: people(eve)}), f.preview(effects.DeleteRows{Table: "people", Keys: people(ada)})
		f.sql("INSERT INTO people VALUES (3, 'first')")
		_, err := f.Apply(f.Context(), taken)
		f.wantError(err, connector.ErrConflict, "")
		_, err = f.Apply(f.Context(), apart)
		f.must(err)
		f.wantRows("people", people(person{2, "bob4"}, person{3, "first"}))

		plan := f.preview(effects.AppendRows{Table: "people", Rows: people(ada)})
		f.sql("ALTER TABLE people ADD COLUMN n int")
		_, err = f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "since the preview")
	})
}

func TestOneOfSeveralWritersWins(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		var writers sync.WaitGroup
		applies, errs := make([]func(), 4), make([]error, 4)
		for i := range errs {
			server := f.server
			server.Plans = f.TempDir() // They share no lock but the database's.
			other := f.through(server)
			plan := other.preview(effects.AppendRows{Table: "people", Rows: people(person{int64(10 + i), "new"})})
			applies[i] = func() { _, errs[i] = other.Apply(f.Context(), plan) }
		}
		for _, apply := range applies {
			writers.Go(apply)
		}
		writers.Wait()
		winner := slices.Index(errs, nil)
		for i, err := range errs {
			if i != winner {
				f.wantError(err, connector.ErrConflict, "since the preview")
			}
		}
		f.wantRows("people", people(ada, bob, person{int64(10 + winner), "new"}))
	})
}

func TestAFailedReplaceLeavesTheOldRows(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id bigint CHECK (id < 4000), name text)", "INSERT INTO t VALUES (1, 'ada')")
		_, err := f.try(effects.StoreRows{Table: "t", Rows: crowd(20_000)})
		f.wantError(err, connector.ErrInvalid, "failed")
		f.wantRows("t", people(ada))
	})
}

func TestAReplaceKeepsGrantsAndViews(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		f.sql("CREATE VIEW v AS SELECT id, name FROM people")
		reader := f
		if f.kind != duckDB {
			server, user := f.server, "r"+f.schema
			server.User, server.Password = user, connector.SecretText("reader")
			if f.kind == mySQL {
				user += "@'" + server.Host + "'"
				f.sql("CREATE USER " + user + " IDENTIFIED BY 'reader'")
				defer f.sql("DROP USER " + user)
			} else {
				f.sql("CREATE USER "+user+" PASSWORD 'reader'", "GRANT USAGE ON SCHEMA "+f.schema+" TO "+user)
				defer f.sql("REVOKE ALL ON people FROM "+user, "REVOKE ALL ON SCHEMA "+f.schema+" FROM "+user, "DROP USER "+user)
			}
			f.sql("GRANT SELECT ON people TO " + user)
			reader = f.through(server)
		}
		wider := func() array.RecordReader { return f.rows("id int64; name string; n int64", `3, "eve", 7`) }
		for _, rows := range []func() array.RecordReader{func() array.RecordReader { return people(eve) }, wider} {
			f.do(effects.CreateTable{Table: "people", Rows: rows(), Replace: true})
			f.wantRows("v", people(eve))
			reader.wantRows(f.schema+".people", rows())
		}
		f.sql("DROP VIEW v")
		other := func() array.RecordReader { return f.rows("name date; id string; z bool", `"2024-01-01", "x", null`) }
		f.do(effects.CreateTable{Table: "people", Rows: other(), Replace: true, Key: []string{"name"}})
		reader.wantRows(f.schema+".people", other())
	})
}

// DuckDB loads more than a row group in another way, and is apt to lose it in the table of keys.
func TestManyRowsMeetAKey(t *testing.T) {
	each(t, []string{duckDB}, func(f *fixture) {
		f.createPeople()
		f.do(effects.ReplaceRows{Table: "people", Where: connector.Lt("id", 3), Rows: crowd(130_000)})
		if got := f.do(effects.UpsertRows{Table: "people", Rows: crowd(130_001)}).Changes[0]; got.Updated != 130_000 || got.Appended != 1 {
			f.Errorf("the upsert makes %+v", got)
		}
		last, err := f.read(connector.Scan{Source: "people", Columns: []string{"id"}, Where: connector.Gt("id", 129_998)})
		if !slices.Equal(last, []string{"129999", "130000"}) {
			f.Errorf("the last rows are %q, %v", last, err)
		}
	})
}
