package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
)

// besideUsers runs a test on every database, and on Iceberg, where the fixture cannot run SQL.
func besideUsers(t *testing.T, load ingest.Load, test func(*ddlFixture)) {
	load.Table = "sites"
	inEveryDatabase(t, load, test)
	t.Run("iceberg", func(t *testing.T) { test(&ddlFixture{fixture: lake(t, load), kind: "iceberg"}) })
}

func (f *ddlFixture) addNoteColumn() {
	f.apply(f.to, effects.ReplaceRows{Table: "sites", Alter: []effects.ColumnChange{{Name: "note", To: connector.String}}})
}

// setNotes gives the note "mine" to the rows with some values of k.
func (f *ddlFixture) setNotes(keys ...int64) {
	type row struct {
		K    int64
		Note string
	}
	var rows []row
	for _, k := range keys {
		rows = append(rows, row{k, "mine"})
	}
	f.apply(f.to, effects.ReplaceRows{Table: "sites", Edits: []effects.RowEdit{{Match: []string{"k"}, Rows: connector.FromSlice(rows)}}})
}

// addChildTable gives the table a serial primary key, and a table that cascades from it.
// It returns false where foreign keys cannot cascade.
func (f *ddlFixture) addChildTable() bool {
	switch f.kind {
	case "postgres":
		f.exec("ALTER TABLE sites ADD COLUMN id bigserial PRIMARY KEY")
	case "mysql":
		f.exec("ALTER TABLE sites ADD COLUMN id bigint AUTO_INCREMENT PRIMARY KEY")
	default:
		return false
	}
	f.exec("CREATE TABLE child (parent bigint, FOREIGN KEY (parent) REFERENCES sites (id) ON DELETE CASCADE)")
	return true
}

func (f *fixture) wantLosses(report *ingest.Report, want string) {
	f.Helper()
	f.equal(fmt.Sprint(report.Tables[0].Losses), want)
}

var (
	byK       = ingest.Load{Mode: ingest.Upsert, Key: []string{"k"}}
	dryRun    = ingest.Options{DryRun: true}
	allowLoss = ingest.Options{AllowLoss: true}
)

func TestUpsertKeepsUsersColumnsAndChildRows(t *testing.T) {
	besideUsers(t, byK, func(f *ddlFixture) {
		f.write("a.csv", "k,v 1,a 2,a ")
		f.run()
		f.addNoteColumn()
		f.setNotes(1, 2)
		hasChildren := f.addChildTable()
		if hasChildren {
			f.exec("INSERT INTO child SELECT id FROM sites")
		}
		f.write("b.csv", "k,v 1,b 3,b ")
		for _, opts := range []ingest.Options{plain, refresh} {
			f.wantLosses(f.run(opts), "[]")
			f.want("k,v,note", "1,b,mine 2,a,mine 3,b,")
			if hasChildren {
				f.equal(f.rows("child", "parent"), "1 2")
			}
		}
	})
}

// So many keys are looked up by their range, which also holds the key 1.
func TestUpsertOfManyKeysLeavesTheRowsBetweenThem(t *testing.T) {
	load := byK
	load.LatestBy = "v"
	besideUsers(t, load, func(f *ddlFixture) {
		f.write("a.csv", "k,v 1,a ")
		f.run()
		hasChildren := f.addChildTable()
		if hasChildren {
			f.exec("INSERT INTO child SELECT id FROM sites")
		}
		var rows strings.Builder
		for k := range 50_001 {
			fmt.Fprintf(&rows, "%d,b ", 2*k)
		}
		f.write("b.csv", "k,v "+rows.String())
		f.run()
		f.want("v", "a"+strings.Repeat(" b", 50_001))
		if hasChildren {
			f.equal(f.rows("child", "parent"), "1")
		}
	})
}

func TestMirrorUpdatesRowsByTheTablesPrimaryKey(t *testing.T) {
	inEveryDatabase(t, ingest.Load{}, func(f *ddlFixture) {
		onDelete := "ON DELETE CASCADE"
		if f.kind == "duckdb" { // It has no cascades, and cannot alter a table that is referred to.
			onDelete = ""
		}
		f.exec("CREATE TABLE sites (k bigint PRIMARY KEY, v text, note text)")
		f.write("a.csv", "k,v 1,a 2,a 3,a ")
		f.run()
		f.exec("CREATE TABLE child (parent bigint, FOREIGN KEY (parent) REFERENCES sites (k) " + onDelete + "); INSERT INTO child VALUES (1), (2)")
		f.setNotes(1)
		f.write("a.csv", "k,v 1,b 2,a 4,b ")
		f.run()
		f.want("k,v,note", "1,b,mine 2,a, 4,b,")
		f.equal(f.rows("child", "parent"), "1 2")
		if onDelete == "" {
			return
		}

		f.write("a.csv", "k,v 1,c 4,c ")
		f.wantLosses(f.fails(plain, connector.ErrExists, "in/a.csv", "1 row from the table child", "--allow-loss"), "[1 row of child]")
		f.want("k,v", "1,b 2,a 4,b")
		f.run(allowLoss)
		f.equal(f.rows("child", "parent"), "1")
	})
}

func TestLossOfAUsersValuesNeedsConsent(t *testing.T) {
	besideUsers(t, ingest.Load{}, func(f *ddlFixture) {
		f.write("a.csv", "k,v 1,a 2,a ")
		f.write("b.csv", "k,v 3,a 4,a ")
		f.write("c.csv", "k,v 5,a ")
		f.run()
		f.addNoteColumn()
		f.setNotes(1, 2, 3, 5)
		f.write("a.csv", "k,v 2,a ")
		f.write("b.csv", "k,v 4,b 3,a ")
		f.remove("c.csv")
		const loss = `[1 value in the column "note" of sites]`

		f.wantLosses(f.fails(dryRun, connector.ErrExists, "--allow-loss"), loss)
		f.want("k,v,note", "1,a,mine 2,a,mine 3,a,mine 4,a, 5,a,mine")
		f.wantFiles(f.fails(plain, connector.ErrExists, "in/a.csv", `"note"`), "a.csv:updated:failed:0 b.csv:updated:loaded:2 c.csv:deleted:deleted:0")
		f.want("k,v,note,_deleted", "1,a,mine,false 2,a,mine,false 3,a,mine,false 4,b,,false 5,a,mine,true")
		f.wantLosses(f.run(allowLoss), loss)
		f.want("k,v,note", "2,a,mine 3,a,mine 4,b, 5,a,mine")

		f.fails(refresh, connector.ErrExists, "a full refresh would drop 1 value")
		f.run(lossyRefresh)
		f.want("k,v,note", "2,a,mine 3,a,mine 4,b,")
	})
}

func TestRowsThatNoLoadPutThere(t *testing.T) {
	type row struct {
		K int64
		V string
	}
	for name, want := range map[string]string{"mirror": "1,mine 1,new 2,mine", "unseen": "1,mine 2,mine", "upsert": "1,new 2,mine", "history": "1,mine 1,new 2,mine"} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, modes[name], func(f *fixture) {
				f.apply(f.to, effects.ReplaceRows{Table: "in", Rows: connector.FromSlice([]row{{1, "mine"}, {2, "mine"}})})
				f.write("a.csv", "k,v 1,new ")
				f.fails(refresh, connector.ErrExists, "2 rows that no load put there")
				f.run()
				f.fails(refresh, connector.ErrExists, "no load put there")
				f.want("k,v", want)
			})
		})
	}
	t.Run("replace", func(t *testing.T) {
		everywhere(t, modes["replace"], func(f *fixture) {
			f.write("a.csv", "k,v 1,a ")
			f.run()
			f.apply(f.to, effects.ReplaceRows{Table: "in", Rows: connector.FromSlice([]row{{2, "mine"}})})
			f.write("a.csv", "k,v 1,b ")
			f.fails(plain, connector.ErrExists, "1 row that no load put there")
			f.want("k,v", "1,a 2,mine")
			f.run(allowLoss)
			f.want("k,v", "1,b")
		})
	})
}

func TestAdoption(t *testing.T) {
	everywhere(t, ingest.Load{Mode: ingest.Append}, func(f *fixture) {
		f.write("a.csv", "k 1 ")
		f.run()
		f.Name = "nightly"
		f.fails(plain, connector.ErrExists, "belongs to the load in", "--adopt")
		f.fails(refresh, connector.ErrExists, "belongs to the load in")
		f.run(ingest.Options{Adopt: true, DryRun: true})
		f.fails(plain, connector.ErrExists, "belongs to the load in")
		f.wantFiles(f.run(ingest.Options{Adopt: true}), "a.csv:unchanged:skipped:0")
		f.write("b.csv", "k 2 ")
		f.run()
		f.want("k", "1 2")
		f.Name = ""
		f.fails(plain, connector.ErrExists, "belongs to the load nightly")
	})
}

func TestAdoptionOfATableForEachFile(t *testing.T) {
	everywhere(t, ingest.Load{Mode: ingest.Append, TablePerFile: true, Table: "raw_"}, func(f *fixture) {
		f.write("a.csv", "k 1 ")
		f.write("b.csv", "k 2 ")
		f.run()
		for i, name := range []string{"first", "second"} {
			f.Name = name
			f.fails(plain, connector.ErrExists, "--adopt")
			f.run(ingest.Options{Adopt: true})
			f.write(fmt.Sprintf("c%d.csv", i), "k 3 ")
			f.run()
			f.equal(f.rows("raw_a", "k")+" "+f.rows("raw_b", "k"), "1 2")
		}
	})
}
