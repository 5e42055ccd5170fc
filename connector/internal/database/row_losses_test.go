package database_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestPlanNamesCascades(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE people (id bigint PRIMARY KEY, name varchar(9) UNIQUE)",
			`CREATE TABLE orders (id bigint PRIMARY KEY, buyer bigint, payer bigint,
				FOREIGN KEY (buyer) REFERENCES people (id) ON DELETE CASCADE, FOREIGN KEY (payer) REFERENCES people (id) ON DELETE CASCADE)`,
			"CREATE TABLE items (of_order bigint, FOREIGN KEY (of_order) REFERENCES orders (id) ON DELETE SET NULL)",
			"CREATE TABLE badges (name varchar(9), FOREIGN KEY (name) REFERENCES people (name) ON UPDATE CASCADE)",
			"INSERT INTO people VALUES (1, 'ada'), (2, 'bob')", "INSERT INTO orders VALUES (1, 1, 1), (2, 2, 1), (3, 2, 2)",
			"INSERT INTO items VALUES (1), (3)", "INSERT INTO badges VALUES ('bob')")
		f.wantRowLosses(f.do(effects.UpsertRows{Table: "people", Rows: people(ada, bob)}))
		f.wantRowLosses(f.preview(effects.UpsertRows{Table: "people", Rows: people(person{2, "rob"})}).Items[0], "the references in 1 row of badges")
		f.wantRowLosses(f.preview(effects.ReplaceRows{Table: "people", Key: []string{"id"}, Rows: people(person{2, "rob"})}).Items[0], "the references in 1 row of badges")

		var plan *effects.Plan
		for _, e := range []effects.Effect{
			effects.DeleteRows{Table: "people", Where: connector.Eq("id", 1)},
			effects.DeleteRows{Table: "people", Keys: people(ada)},
			effects.ReplaceRows{Table: "people", All: true, KeepColumns: true, Key: []string{"id"}, Rows: people(bob)},
		} {
			plan = f.preview(e)
			f.wantRowLosses(plan.Items[0], "2 rows of orders", "the references in 1 row of items")
		}
		f.sql("INSERT INTO items VALUES (2)")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrConflict, "2 rows of items")
		f.wantSome("orders", "id int64", "1", "2", "3")
		f.do(effects.DeleteRows{Table: "people", Keys: people(ada)})
		f.wantSome("orders", "id int64", "3")
	})
}

func TestPlanNamesCascadesWithinATable(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE tree (id bigint PRIMARY KEY, parent bigint, FOREIGN KEY (parent) REFERENCES tree (id) ON DELETE CASCADE)",
			"INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, 4), (6, NULL)")
		item := f.do(effects.DeleteRows{Table: "tree", Where: connector.Lt("id", 3)})
		f.wantCounts(item, 2, 0, 0)
		f.wantRowLosses(item, "3 rows of tree")
		f.wantSome("tree", "id int64", "6")
	})
}

func TestPlanNamesCascadesOfPartitionsAndInheritors(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.sql(`CREATE TABLE people (id bigint, name text) PARTITION BY LIST (name);
			CREATE TABLE adas PARTITION OF people (UNIQUE (id)) FOR VALUES IN ('ada'); CREATE TABLE others PARTITION OF people DEFAULT;
			CREATE TABLE notes (id bigint REFERENCES adas (id) ON DELETE CASCADE);
			INSERT INTO people VALUES (1, 'ada'), (2, 'bob'); INSERT INTO notes VALUES (1), (1)`)
		for _, e := range []effects.Effect{
			effects.StoreRows{Table: "people", Rows: people(bob)},
			effects.DeleteRows{Table: "people", Where: connector.Eq("id", 1)},
			effects.ReplaceRows{Table: "people", Key: []string{"id"}, Rows: people(person{1, "moved"})},
		} {
			f.wantRowLosses(f.preview(e).Items[0], "2 rows of notes")
		}
		f.wantRowLosses(f.do(effects.ReplaceRows{Table: "people", All: true, KeepColumns: true, Key: []string{"id"}, Rows: people(ada)}))
		f.wantSome("notes", "id int64", "1", "1")

		f.sql(`CREATE TABLE whole (id bigint PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF whole DEFAULT;
			CREATE TABLE logs (id bigint REFERENCES whole ON DELETE CASCADE) PARTITION BY RANGE (id); CREATE TABLE log PARTITION OF logs DEFAULT;
			INSERT INTO whole VALUES (1); INSERT INTO logs VALUES (1);
			CREATE TABLE base (id bigint); CREATE TABLE heir () INHERITS (base); INSERT INTO base VALUES (1); INSERT INTO heir VALUES (1)`)
		for table, want := range map[string]string{"whole": "1 row of logs", "part": "1 row of logs", "base": "1 row of heir"} {
			f.wantRowLosses(f.preview(effects.DeleteRows{Table: table, Where: connector.Eq("id", 1)}).Items[0], want)
		}
	})
}

func TestPlanNamesValuesThatDifferFromTheDefault(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.sql("CREATE TABLE t (id "+f.serial()+`, name text, state varchar(9) DEFAULT 'new', price decimal(5,2) DEFAULT 1, memo text DEFAULT ('now()'),
			seen timestamp DEFAULT CURRENT_TIMESTAMP, twice bigint GENERATED ALWAYS AS (length(name) * 2) `+map[bool]string{true: "VIRTUAL", false: "STORED"}[f.kind == duckDB]+")",
			"INSERT INTO t (name) VALUES ('a')", "INSERT INTO t (name, state, price, memo) VALUES ('b', 'NEW', NULL, 'mine'), ('c', 'done', 1, NULL)")
		item := f.do(effects.ReplaceRows{Table: "t", Where: connector.Gt("name", ""), Rows: f.rows("name string", `"z"`)})
		f.wantRowLosses(item, `2 values in the column "state" of t`, `1 value in the column "memo" of t`)
	})
}

func TestRowSecurityIsRefused(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		const onlySelect = " ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
		f.createPeople()
		deleteAda := effects.DeleteRows{Table: "people", Where: connector.Eq("id", 1)}
		plan := f.preview(deleteAda)
		f.sql("ALTER TABLE people"+onlySelect, "CREATE POLICY reading ON people FOR SELECT USING (true)")
		_, err := f.Apply(f.Context(), plan)
		f.wantError(err, connector.ErrInvalid, "row-level security")
		f.wantRefused(deleteAda, connector.ErrInvalid, "row-level security")
		f.wantRefused(effects.UpsertRows{Table: "people", Rows: people(ada)}, connector.ErrInvalid, "row-level security")
		f.wantRows("people", people(ada, bob))

		f.sql("ALTER TABLE people DISABLE ROW LEVEL SECURITY", "CREATE TABLE secrets (id bigint REFERENCES people ON DELETE CASCADE)",
			"INSERT INTO secrets VALUES (1)", "ALTER TABLE secrets"+onlySelect)
		f.wantRefused(deleteAda, connector.ErrUnsupported, "cannot be counted")
	})
}

func TestSkippedRowsFailTheItem(t *testing.T) {
	each(t, []string{postgreSQL}, func(f *fixture) {
		f.createPeople()
		f.sql(`CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
			CREATE TRIGGER old_ada BEFORE UPDATE OR DELETE ON people FOR EACH ROW WHEN (OLD.id = 1) EXECUTE FUNCTION skip();
			CREATE TRIGGER new_eve BEFORE INSERT ON people FOR EACH ROW WHEN (NEW.id = 3) EXECUTE FUNCTION skip()`)
		for want, e := range map[string]effects.Effect{
			"deleted 1 rows":  effects.DeleteRows{Table: "people", Keys: people(ada, bob)},
			"updated 1 rows":  effects.UpsertRows{Table: "people", Rows: people(ada, person{2, "rob"})},
			"inserted 1 rows": effects.AppendRows{Table: "people", Rows: people(eve, person{4, "kim"})},
			"inserted 0 rows": effects.ReplaceRows{Table: "people", Key: []string{"id"}, Rows: people(eve, person{2, "rob"})},
		} {
			_, err := f.try(e)
			f.wantError(err, connector.ErrInvalid, want)
		}
		// A replace with other columns would drop the name from the row that stays.
		_, err := f.try(effects.CreateTable{Table: "people", Replace: true, Rows: f.rows("id int64; n int64", "4, 4")})
		f.wantError(err, connector.ErrInvalid, "deleted 1 rows")
		f.sql("CREATE RULE keep AS ON DELETE TO people DO INSTEAD NOTHING")
		_, err = f.try(effects.DeleteRows{Table: "people", Where: connector.Eq("id", 2)})
		f.wantError(err, connector.ErrInvalid, "deleted 0 rows")
		f.wantRows("people", people(ada, bob))
	})
}

func TestWritingBackAStaleReadConflicts(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeople()
		readFrom := func(run connector.Run, where connector.Filter) array.RecordReader {
			reader, err := run.Read(f.Context(), connector.Scan{Source: "people", Where: where})
			f.must(err)
			f.Cleanup(reader.Release)
			return reader
		}
		stale := f.begin()
		first, second, onlyBob := readFrom(stale, nil), readFrom(stale, nil), readFrom(f.begin(), connector.Eq("id", 2))
		f.sql("UPDATE people SET name = 'theirs' WHERE id = 1")
		f.wantRefused(effects.StoreRows{Table: "people", Rows: first}, connector.ErrConflict, "another program")
		f.through(f.server).wantRefused(effects.UpsertRows{Table: "people", Rows: second}, connector.ErrConflict, "another program")

		// Neither a change to rows that were not read, nor another Run that is stale, is in the way.
		f.preview(effects.UpsertRows{Table: "people", Rows: onlyBob})
		f.do(effects.StoreRows{Table: "people", Rows: readFrom(f.begin(), nil)})
		f.wantRows("people", people(person{1, "theirs"}, bob))
	})
}

func TestHiddenChildTablesAreSafe(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		user, hidden := f.schema[:20], f.schema+"_hidden"
		f.sql("CREATE DATABASE "+hidden, "CREATE USER "+user+" IDENTIFIED BY 'one-Database-1'", "GRANT ALL ON "+f.schema+".* TO "+user)
		f.Cleanup(func() { f.sql("DROP DATABASE "+hidden, "DROP USER "+user) })
		server := f.server
		server.User, server.Password = user, connector.SecretText("one-Database-1")
		limited := f.through(server)
		for table, columns := range map[string]string{"plain": "id bigint PRIMARY KEY, name text", "serial": "id " + f.serial() + ", name varchar(9) NOT NULL UNIQUE"} {
			f.sql(`CREATE TABLE "`+table+`" (`+columns+")", `INSERT INTO "`+table+`" VALUES (1, 'ada'), (2, 'bob'), (3, 'eve')`)
			if item := limited.do(effects.DeleteRows{Table: table, Keys: people(eve)}); len(item.Losses) > 0 {
				f.Errorf("the plan has the losses %q", item.Losses)
			}
			deleteBob := func() effects.Effect { return effects.DeleteRows{Table: table, Keys: people(bob)} }
			plan := limited.preview(deleteBob())
			child := hidden + `."` + table + `"`
			f.sql("CREATE TABLE "+child+" (id bigint, FOREIGN KEY (id) REFERENCES "+f.schema+`."`+table+`" (id) ON DELETE CASCADE)`, "INSERT INTO "+child+" VALUES (1), (2)")
			_, err := limited.Apply(f.Context(), plan)
			f.wantError(err, connector.ErrUnsupported, "cannot see")
			limited.wantRefused(deleteBob(), connector.ErrUnsupported, "cannot see")
			limited.wantRefused(effects.StoreRows{Table: table, Rows: people(ada)}, connector.ErrUnsupported, "cannot see")
			limited.do(effects.ReplaceRows{Table: table, All: true, KeepColumns: true, Key: []string{"id"}, Rows: people(ada, bob)})
			f.wantSome(hidden+"."+table, "id int64", "1", "2")
			f.wantRows(table, people(ada, bob))
		}

		// A trigger defeats the probe, so the plan has to allow for a hidden key.
		f.sql("CREATE TABLE audited (id bigint PRIMARY KEY, name text)", "INSERT INTO audited VALUES (2, 'bob')",
			"CREATE TRIGGER audit BEFORE DELETE ON audited FOR EACH ROW SET @deleted = OLD.id")
		losses := limited.preview(effects.DeleteRows{Table: "audited", Keys: people(bob)}).Items[0].Losses
		if len(losses) != 1 || !strings.Contains(losses[0].What, "cannot see") {
			f.Errorf("the plan has the losses %q, want the rows that the user cannot see", losses)
		}
	})
}
