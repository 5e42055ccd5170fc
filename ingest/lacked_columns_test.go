package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

// withNotes loads two rows into the table sites, and gives each a note in a column of the user's.
func withNotes(f *ddlFixture) {
	f.write("a.csv", "k,v 1,a 2,a ")
	f.run()
	f.addNoteColumn()
	f.setNotes(1, 2)
}

func sitesIn(t *testing.T, load ingest.Load) *ddlFixture {
	load.Table = "sites"
	return &ddlFixture{fixture: lake(t, load), kind: "iceberg"}
}

func evolvingIn(mode string) ingest.Load {
	load := modes[mode]
	load.SchemaChanges = ingest.Evolve
	return load
}

func TestFileWithoutRowsChangesNoColumn(t *testing.T) {
	f := sitesIn(t, evolvingIn("upsert"))
	withNotes(f)
	f.write("b.csv", "k,v,note,other ")
	f.run()
	f.wantDefinition("k int64, v string, note string")
	f.SchemaChanges = ""
	f.write("c.csv", "k,v,note ")
	f.run()
	f.write("d.csv", "k,v 1,b ")
	for _, opts := range []ingest.Options{plain, refresh} {
		f.run(opts)
		f.wantDefinition("k int64, v string, note string")
		f.want("k,v,note", "1,b,mine 2,a,mine")
	}
}

func TestUsersValuesOutlastFilesThatLackTheirColumn(t *testing.T) {
	for _, mode := range []string{"mirror", "replace", "upsert"} {
		t.Run(mode, func(t *testing.T) {
			story := func(f *ddlFixture) {
				withNotes(f)
				f.write("b.csv", "k,v,note 3,b,theirs ")
				f.run()
				f.want("k,note", "1,mine 2,mine 3,theirs")
				f.write("a.csv", "k,v 2,a 1,a 4,a ")
				f.run()
				f.want("k,note", "1,mine 2,mine 3,theirs 4,")
				f.write("a.csv", "k,v 4,a 1,a 2,a ")
				f.write("b.csv", "k,v,note 3,b,revised ")
				for _, opts := range []ingest.Options{plain, refresh} {
					f.wantLosses(f.run(opts), "[]")
					f.want("k,note", "1,mine 2,mine 3,revised 4,")
				}
			}
			if mode == "mirror" { // Each destination pairs rows in its own way.
				besideUsers(t, evolvingIn(mode), story)
			} else {
				story(sitesIn(t, evolvingIn(mode)))
			}
		})
	}
}

func TestFileThatLacksAUsersColumnAddsNoVersion(t *testing.T) {
	f := sitesIn(t, evolvingIn("history"))
	withNotes(f)
	f.write("b.csv", "k,v,note 3,b,theirs ")
	f.write("c.csv", "k,v 1,a 2,c ")
	f.run()
	f.want("k,v,note,_current", "1,a,mine,true 2,a,mine,false 2,c,,true 3,b,theirs,true")
}

func TestUsersValuesThatNoRowTakesOverAreALoss(t *testing.T) {
	f := sitesIn(t, evolvingIn("replace"))
	withNotes(f)
	f.write("b.csv", "k,v,note 3,b,theirs ")
	f.run()
	f.remove("b.csv")
	f.write("c.csv", "k,v,note 4,c,theirs ")
	f.wantLosses(f.run(), "[]")
	f.write("a.csv", "k,v 1,changed 2,a ")
	f.wantLosses(f.fails(plain, connector.ErrExists, "--allow-loss"), `[1 value in the column "note" of sites]`)
	f.remove("a.csv")
	f.wantLosses(f.fails(plain, connector.ErrExists, "--allow-loss"), `[2 values in the column "note" of sites]`)
	f.run(allowLoss)
	f.want("k,note", "4,theirs")
}

func TestColumnThatIsNoLongerLoadedKeepsItsValues(t *testing.T) {
	for name, leaveOut := range map[string]func(*ingest.Load){
		"skip":        func(l *ingest.Load) { l.Fields = []ingest.Field{{Name: "secret", Skip: true}} },
		"only_fields": func(l *ingest.Load) { l.Fields, l.OnlyFields = []ingest.Field{{Name: "k"}, {Name: "v"}}, true },
	} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, byK)
			f.write("a.csv", "k,v,secret 1,a,x 2,a,y ")
			f.run()
			leaveOut(&f.Load)
			f.write("b.csv", "k,v,secret 1,b,z 3,b,z ")
			for _, opts := range []ingest.Options{plain, refresh} {
				f.wantLosses(f.run(opts), "[]")
				f.want("k,v,secret", "1,b,x 2,a,y 3,b,")
			}
			f.Fields, f.OnlyFields = nil, false
			f.write("c.csv", "k,v,secret 2,c,again ")
			f.run()
			f.want("k,v,secret", "1,b,x 2,c,again 3,b,")
		})
	}
}
