package database_test

import (
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// writer returns the fixture as a new user, who may change the rows of the table people but not alter it.
func (f *fixture) writer() *fixture {
	const password = "one-Database-1"
	server := f.server
	server.User, server.Password = "w"+f.schema[:20], connector.SecretText(password)
	if f.kind == mySQL {
		f.sql("CREATE USER "+server.User+" IDENTIFIED BY '"+password+"'",
			"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, CREATE TEMPORARY TABLES ON "+f.schema+".* TO "+server.User)
		f.Cleanup(func() { f.sql("DROP USER " + server.User) })
		return f.through(server)
	}
	f.sql("CREATE USER "+server.User+" PASSWORD '"+password+"'", "GRANT "+server.User+" TO "+f.schema,
		"GRANT USAGE, CREATE ON SCHEMA "+f.schema+" TO "+server.User, "GRANT SELECT, INSERT, UPDATE, DELETE ON people TO "+server.User)
	f.Cleanup(func() { f.sql("DROP OWNED BY "+server.User, "DROP USER "+server.User) })
	return f.through(server)
}

func TestPreviewGivesTheOwnerWhatTheUserMayNotAlter(t *testing.T) {
	each(t, servers, func(f *fixture) {
		f.sql("CREATE TABLE people (id bigint, name text)", "INSERT INTO people VALUES (1, 'ada')")
		writer, table := f.writer(), f.schema+".people"
		const columns = "id int64; name string; city string; born date"
		load := func() effects.Effect {
			return effects.ReplaceRows{Table: table, Key: []string{"id"}, PrimaryKey: []string{"id"}, Evolve: true, Checkpoint: "first",
				Rows: f.rows(columns, `2, "bob", "Oslo", "2000-01-01"`)}
		}
		writer.wantRefused(effects.CreateTable{Table: table, Replace: true, Rows: f.rows("n int64", "1")}, connector.ErrUnsupported, "as the table's owner")
		if f.kind == mySQL {
			writer.wantRefused(effects.ReplaceRows{Table: table, Rows: people(bob), Checkpoint: "first"}, connector.ErrUnsupported, "COMMENT = 'berth-checkpoint:")
			f.sql("SET sql_mode = DEFAULT")
		}
		_, err := writer.Preview(f.Context(), load())
		f.wantError(err, connector.ErrUnsupported, `add the columns "city", "born"`)
		if err == nil {
			return
		}
		_, statement, _ := strings.Cut(err.Error(), "try again: ")
		f.sql(statement)
		writer.do(load())
		writer.wantCheckpoint(table, "first")
		writer.wantRows(table, f.rows(columns, `1, "ada", null, null`, `2, "bob", "Oslo", "2000-01-01"`))
	})
}

func TestAUserMayAlterThroughARoleOrAPattern(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f.sql("CREATE TABLE people (id " + f.serial() + ", name text)")
		server, role := f.writer().server, "r"+f.schema[:20]
		f.sql("CREATE ROLE "+role, "GRANT "+role+" TO "+server.User)
		f.Cleanup(func() { f.sql("DROP ROLE " + role) })
		if f.deployment == mySQL {
			f.sql("SET DEFAULT ROLE " + role + " FOR " + server.User)
		} else {
			f.sql("SET DEFAULT ROLE " + role + " TO " + server.User)
		}
		addColumn := func(name string) effects.Effect {
			return effects.ReplaceRows{Table: "people", Evolve: true, Rows: f.rows(name+" int64", "1")}
		}
		f.sql("GRANT ALTER ROUTINE ON "+f.schema+".* TO "+role, "GRANT ALTER ON "+f.schema+"_other.* TO "+role)
		f.through(server).wantRefused(addColumn("a"), connector.ErrUnsupported, "may not alter")
		f.sql("GRANT ALTER ON people TO " + role)
		f.through(server).do(addColumn("a"))
		f.sql("REVOKE ALTER ON people FROM "+role, `GRANT ALL ON "`+f.schema[:20]+`%".* TO `+role)
		f.through(server).preview(addColumn("b"))
	})
}
