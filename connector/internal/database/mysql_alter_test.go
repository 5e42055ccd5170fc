package database_test

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// withoutTriggerPrivilege returns the fixture as a user who has rights on its schema only, and is shown no trigger.
func (f *fixture) withoutTriggerPrivilege() *fixture {
	server := f.server
	server.User, server.Password = "u"+f.schema, connector.SecretText("limited")
	account := server.User + "@'" + server.Host + "'"
	f.sql("CREATE USER "+account+" IDENTIFIED BY 'limited'",
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, CREATE TEMPORARY TABLES, LOCK TABLES ON "+f.schema+".* TO "+account)
	f.Cleanup(func() { f.sql("DROP USER " + account) })
	return f.through(server)
}

func TestAReplaceKeepsWhatTheMySQLUserCannotSee(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		other := "o" + f.schema
		f.sql("CREATE TABLE t (id int PRIMARY KEY, name text)", "CREATE TRIGGER shouts BEFORE INSERT ON t FOR EACH ROW SET NEW.name = UPPER(NEW.name)",
			"CREATE DATABASE "+other, "CREATE TABLE "+other+".child (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES "+f.schema+".t (id))")
		defer f.sql("DROP DATABASE " + other)
		f.withoutTriggerPrivilege().do(effects.CreateTable{Table: "t", Replace: true, Rows: f.rows("id int64; n int64; name string", `1, 7, "ada"`)})
		f.sql("INSERT INTO t (id, name) VALUES (2, 'bob')", "INSERT INTO "+other+".child VALUES (2)")
		f.wantRows("t", f.rows("id int64; n int64; name string", `1, 7, "ADA"`, `2, null, "BOB"`))
		f.wantRejected("INSERT INTO " + other + ".child VALUES (3)")
	})
}

func TestAFailedMySQLAlterDestroysNothing(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f.sql("CREATE TABLE t (id int PRIMARY KEY CHECK (id < 10), a double NOT NULL DEFAULT 1, b int NOT NULL, c int)", "INSERT INTO t VALUES (1, 0.1e0 + 0.2e0, 2, 3)")
		limited := f.withoutTriggerPrivilege()
		_, err := limited.try(effects.CreateTable{Table: "t", Replace: true, Rows: f.rows("new bool; id int64; a date", `true, 10, "2020-01-02"`)})
		f.wantError(err, connector.ErrInvalid, "")
		f.wantRows("t", f.rows("id int64; a float64; b int64; c int64", "1, 0.30000000000000004, 2, 3"))

		_, err = limited.try(effects.ReplaceRows{Table: "t", All: true, KeepColumns: true, Alter: f.alter("a date; b; c float64"), Rows: f.rows("id int64; a date", `10, "2020-01-02"`)})
		f.wantError(err, connector.ErrInvalid, "keeps the columns that were added or widened")
		f.sql("INSERT INTO t (id, b) VALUES (2, 2)")
		f.wantRows("t", f.rows("id int64; a float64; b int64; c float64", "1, 0.30000000000000004, 2, 3", "2, 1, 2, null"))
		f.wantRejected("INSERT INTO t (id, b) VALUES (3, NULL)")
	})
}

// atNthQuery acts on one of the MySQL statements that start with some text. It also finds one that
// arrives together with the closing of a prepared statement, which the server does not answer.
func atNthQuery(statement string, nth int, action testenv.Action) testenv.Rule {
	const comQuery = "\x00\x03" // the first packet of a command, and its kind
	var seen atomic.Int64
	return func(data []byte, toServer bool) testenv.Action {
		if toServer && bytes.Contains(data, []byte(comQuery+statement)) && seen.Add(1) == int64(nth) {
			return action
		}
		return testenv.Pass
	}
}

func TestAMySQLAlterThatIsCutIsFinishedOrUndone(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f, proxy := f.proxied()
		after := func() array.RecordReader {
			return f.rows("id decimal(12,1); a int64; new bool", `"2.5", 7, true`)
		}
		for _, c := range []struct {
			statement string
			nth       int
			committed bool
		}{{"INSERT", 1, false}, {"ALTER", 1, false}, {"COMMIT", 1, false}, {"ALTER", 2, true}, {"DROP TABLE \"", 1, true}} {
			for _, action := range []testenv.Action{testenv.Cut, testenv.LoseReply} {
				f.sql("DROP TABLE IF EXISTS t", "CREATE TABLE t (id int PRIMARY KEY, a varchar(9), b int NOT NULL)", "INSERT INTO t VALUES (1, 'old', 2)")
				plan := f.preview(effects.ReplaceRows{Table: "t", All: true, KeepColumns: true, Alter: f.alter("id decimal(12,1); a int64; b; new bool"), Rows: after(), Checkpoint: "new"})
				proxy.Follow(atNthQuery(c.statement, c.nth, action))
				outcomes, err := f.Apply(f.Context(), plan)
				if proxy.Follow(nil); err == nil {
					f.Fatalf("%s %d was not cut", c.statement, c.nth)
				}
				if outcomes[0].Status == effects.Unknown {
					outcomes, err = f.Reconcile(f.Context())
					f.must(err)
				}
				if c.committed || c.statement == "COMMIT" && action == testenv.LoseReply {
					f.wantStatus(outcomes, effects.Applied)
				} else {
					f.wantStatus(outcomes, effects.Failed)
					f.wantCheckpoint("t", "")
					if rows, err := f.read(connector.Scan{Source: "t", Where: connector.And(connector.Eq("a", "old"), connector.Eq("b", 2))}); len(rows) != 1 {
						f.Errorf("after %s was cut, the old rows are %q, %v", c.statement, rows, err)
					}
					_, err = f.Apply(f.Context(), plan)
					f.must(err)
				}
				f.wantRows("t", after())
				f.wantCheckpoint("t", "new")
			}
		}
	})
}

func TestAnUnfinishedMySQLAlterSparesALaterTableOfTheName(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f, proxy := f.proxied()
		f.createPeople()
		proxy.Follow(at("COMMIT", func() testenv.Action { return testenv.LoseReply }))
		if _, err := f.try(effects.ReplaceRows{Table: "people", Alter: f.alter("name"), Checkpoint: "new"}); err == nil {
			f.Fatal("the commit was not cut")
		}
		proxy.Follow(nil)
		f.sql("DROP TABLE people", "CREATE TABLE people (id int PRIMARY KEY, name text)", "INSERT INTO people VALUES (3, 'eve')")
		f.wantCheckpoint("people", "")
		f.wantRows("people", people(eve))
	})
}

func TestNoWriteIsLostWhileMySQLSwapsATable(t *testing.T) {
	each(t, []string{mySQL}, func(f *fixture) {
		f.createPeople()
		slow, proxy := f.proxied()
		const columns = "id int64; name string; n int64"
		replace := func() error {
			_, err := slow.try(effects.CreateTable{Table: "people", Replace: true, Rows: f.rows(columns, `1, "ada", 7`)})
			return err
		}
		write, writeErr := f.client(), error(nil)
		proxy.Follow(at("COMMIT", func() testenv.Action {
			writeErr = write("INSERT INTO people VALUES (3, 'eve')")
			return testenv.Pass
		}))
		f.wantError(replace(), connector.ErrConflict, "another writer")
		f.must(writeErr)
		f.wantRows("people", people(ada, bob, eve))

		// A write that comes after the last check waits, and goes to the new table.
		var writer sync.WaitGroup
		proxy.Follow(at("RENAME", func() testenv.Action {
			writer.Go(func() { writeErr = write("INSERT INTO people (id, name) VALUES (4, 'late')") })
			time.Sleep(50 * time.Millisecond)
			return testenv.Pass
		}))
		f.must(replace())
		writer.Wait()
		f.must(writeErr)
		f.wantRows("people", f.rows(columns, `1, "ada", 7`, `4, "late", null`))
	})
}
