package database_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// createPeopleWithNotes makes two tables that no key connects.
func (f *fixture) createPeopleWithNotes() {
	if f.kind == duckDB {
		f.allowTriggers()
	}
	f.sql("CREATE TABLE people (id bigint, name text)", "INSERT INTO people VALUES (1, 'ada'), (2, 'bob')",
		"CREATE TABLE notes (id bigint)", "INSERT INTO notes VALUES (1)")
}

// deleteNotesByTrigger makes any delete from people empty the table notes.
func (f *fixture) deleteNotesByTrigger() {
	switch f.kind {
	case duckDB:
		f.sql("CREATE TRIGGER tidy AFTER DELETE ON people FOR EACH STATEMENT DELETE FROM notes")
	case postgreSQL:
		f.sql("CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM notes; RETURN NULL; END'",
			"CREATE TRIGGER tidy AFTER DELETE ON people FOR EACH ROW EXECUTE FUNCTION tidy()")
	default:
		f.sql("CREATE TRIGGER tidy AFTER DELETE ON people FOR EACH ROW DELETE FROM notes")
	}
}

func refreshPeople() effects.ReplaceRows {
	return effects.ReplaceRows{Table: "people", All: true, KeepColumns: true, Key: []string{"id"}, Rows: people(ada, bob)}
}

func TestTriggerAddedAfterPreviewStopsABulkReload(t *testing.T) {
	each(t, everyKind, func(f *fixture) {
		f.createPeopleWithNotes()
		plans := []*effects.Plan{
			f.preview(refreshPeople()),
			f.preview(effects.ReplaceRows{Table: "people", Where: connector.Gt("id", 0), Match: []string{"id", "name"}, Rows: people(ada, bob)}),
		}
		if f.kind == duckDB { // It also deletes and reloads the rows of an upsert.
			plans = append(plans, f.preview(effects.ReplaceRows{Table: "people", Key: []string{"id"}, Rows: people(ada)}))
		}
		f.deleteNotesByTrigger()
		for _, plan := range plans {
			_, err := f.Apply(f.Context(), plan)
			f.wantError(err, connector.ErrConflict, "trigger")
		}
		f.wantCounts(f.do(refreshPeople()), 0, 2, 0)
		f.wantSome("notes", "id int64", "1")
	})
}

func TestRowsAreUpdatedInPlaceForAUserWhoCannotSeeTriggers(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f.createPeopleWithNotes()
		user := f.schema[:20]
		f.sql("CREATE USER "+user+" IDENTIFIED BY 'one-Database-1'",
			"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, CREATE TEMPORARY TABLES ON "+f.schema+".* TO "+user)
		f.Cleanup(func() { f.sql("DROP USER " + user) })
		server := f.server
		server.User, server.Password = user, connector.SecretText("one-Database-1")
		f.deleteNotesByTrigger()
		f.wantCounts(f.through(server).do(refreshPeople()), 0, 2, 0)
		f.wantSome("notes", "id int64", "1")

		// A user who would see a trigger, and sees none, still gets the bulk load.
		f.sql("DROP TRIGGER tidy", "GRANT TRIGGER ON "+f.schema+".* TO "+user)
		f.wantCounts(f.through(server).do(refreshPeople()), 2, 0, 2)
	})
}
