package ingest_test

import (
	"os"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/local"
)

func TestMirrorRevivesMarkedRowsByTheTablesKey(t *testing.T) {
	story := func(f *ddlFixture) {
		f.write("a.csv", "k,v 1,a 2,a 3,a ")
		f.write("other.csv", "k,v 9,a ")
		f.run()
		f.addNoteColumn()
		f.setNotes(1, 2, 3)
		must(f.T, os.Rename(f.path("a.csv"), f.path("b.csv")))
		f.run(dryRun)
		f.run()
		f.want("k,note,_file,_deleted", "1,mine,in/b.csv,false 2,mine,in/b.csv,false 3,mine,in/b.csv,false 9,,in/other.csv,false")

		f.remove("b.csv")
		f.write("c.csv", "k,v 1,c 4,c ")
		f.run()
		f.want("k,v,note,_deleted", "1,c,mine,false 2,a,mine,true 3,a,mine,true 4,c,,false 9,a,,false")

		f.write("c.csv", "k,v 2,c 1,d ")
		f.write("d.csv", "k,v 3,d 9,d ")
		f.fails(plain, connector.ErrInvalid, "in/d.csv", `already has the key {"k":9}`)
		f.want("k,v,note,_deleted", "1,d,mine,false 2,c,mine,false 3,a,mine,true 9,a,,false")

		f.remove("d.csv")
		f.remove("other.csv")
		f.run()
		f.write("e.csv", "k,v 3,e 9,e ")
		if notes := strings.Join(f.run(refresh).Notes, "\n"); strings.Contains(notes, "drops") {
			f.Errorf("a refresh that updates all the marked rows notes: %s", notes)
		}
		f.want("k,v,note,_deleted", "1,d,mine,false 2,c,mine,false 3,e,mine,false 9,e,,false")
	}
	inEveryDatabase(t, ingest.Load{}, func(f *ddlFixture) {
		f.exec("CREATE TABLE sites (k bigint PRIMARY KEY, v text)")
		story(f)
	})
	t.Run("iceberg", func(t *testing.T) {
		f := lake(t, ingest.Load{Table: "sites"})
		to, err := local.Open(local.Config{Root: t.TempDir(), Tables: map[string]local.Table{"sites": {Path: "sites", Format: "iceberg", Key: []string{"k"}}}})
		must(t, err)
		t.Cleanup(func() { to.Close() })
		f.to = to
		story(&ddlFixture{fixture: f})
	})
}

func TestHistoryNeedsATableThatHoldsSeveralRowsForAKey(t *testing.T) {
	inEveryDatabase(t, modes["history"], func(f *ddlFixture) {
		f.write("a.csv", "k,v 1,a ")
		for _, key := range []string{"PRIMARY KEY", "UNIQUE"} {
			f.exec("CREATE TABLE sites (k bigint " + key + ", v text)")
			f.fails(plain, connector.ErrInvalid, "several rows for each key", "(k, _valid_from)")
			f.exec("DROP TABLE sites")
		}
		timestamp := "timestamptz"
		if f.kind == "mysql" {
			timestamp = "timestamp(6)"
		}
		f.exec("CREATE TABLE sites (k bigint, v text, _valid_from " + timestamp + ", PRIMARY KEY (k, _valid_from))")
		f.run()
		f.write("b.csv", "k,v 1,b ")
		f.run()
		f.want("k,v,_current", "1,a,false 1,b,true")
	})
}
