package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

var cutValues = map[string]struct {
	fragments []string
	whole     string
	want      connector.Type
}{
	"date":     {[]string{"2", "2024-03-2"}, "2024-03-25", connector.Date},
	"fraction": {[]string{"1"}, "1.5", connector.Float64},
	"code":     {[]string{"1"}, "1A", connector.String},
}

func TestCutLineDoesNotFixAType(t *testing.T) {
	stories := map[string]struct{ earlier, start, want string }{
		"empty column": {"k,v 1, ", "k,v 2, 3,", "1, 2, 3,"},
		"new column":   {"k 1 ", "k,v 2, 3,", "1, 2, 3,"},
		"first load":   {"", "k,v 3,", "3,"},
	}
	for _, mode := range []string{"mirror", "replace", "upsert", "history"} {
		for storyName, story := range stories {
			for name, value := range cutValues {
				t.Run(mode+"/"+storyName+"/"+name, func(t *testing.T) {
					test := func(f *fixture) {
						if story.earlier != "" {
							f.write("a.csv", story.earlier)
							f.run()
						}
						for _, fragment := range value.fragments {
							f.write("b.csv", story.start+fragment)
							f.run()
						}
						f.write("b.csv", story.start+value.whole+" ")
						f.run(dryRun)
						f.run()
						f.wantType("v", value.want)
						f.want("k,v", story.want+value.whole)
					}
					load := modes[mode]
					if storyName == "new column" {
						load.SchemaChanges = ingest.Evolve
					}
					if mode == "upsert" && name == "date" && storyName != "new column" {
						everywhere(t, load, test)
					} else {
						test(lake(t, load))
					}
				})
			}
		}
	}
}

func TestCutKeyOfTheOnlyRowDoesNotFixItsType(t *testing.T) {
	f := lake(t, byK)
	for _, content := range []string{"v,k a,1", "v,k a,1A b,2B "} {
		f.write("a.csv", content)
		f.run()
	}
	f.want("k,v", "1A,a 2B,b")
}

func TestWholeValueKeepsTheTypeThatACutLineShares(t *testing.T) {
	f := lake(t, byK)
	f.write("a.csv", "k,zip 1,10001 2,1")
	f.run()
	f.write("a.csv", "k,zip 1,10001 2,1A ")
	f.fails(plain, connector.ErrParse, "1A")
	f.want("k,zip", "1,10001 2,1")
}

func TestCutCellDoesNotTurnAColumnIntoText(t *testing.T) {
	for name, c := range map[string]struct{ other, start, fragment, rest, want string }{
		"in its file":     {"", "k,v 1,2024-03-24 2,", "2024-03-", "25", "2024-03-24 2024-03-25"},
		"in the year":     {"", "k,v 1,24/03/2024 2,", "25/03/202", "4", "2024-03-24 2024-03-25"},
		"in another file": {"k,v 1,2024-03-24 ", "k,v 2,", "2024", "-03-25", "2024-03-24 2024-03-25"},
	} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, byK)
			f.write("a.csv", c.other)
			f.write("b.csv", c.start+c.fragment)
			f.fails(plain, connector.ErrParse, "in/b.csv", c.fragment)
			f.write("b.csv", c.start+c.fragment+c.rest)
			f.run()
			f.wantType("v", connector.Date)
			f.want("v", c.want)
		})
	}
}

func TestWholeLastCellCountsForInference(t *testing.T) {
	for content, want := range map[string]string{
		"v 10001 007": "007 10001", "v 2024-03-24 n/a": "2024-03-24 n/a", "v 1 2.5": "1.0 2.5", "v Anna Ann": "Ann Anna",
	} {
		t.Run(content, func(t *testing.T) {
			f := lake(t, ingest.Load{})
			f.write("a.csv", content)
			f.run()
			f.want("v", want)
		})
	}
}

func TestCutValueInAColumnThatRefusesNULL(t *testing.T) {
	inEveryDatabase(t, byK, func(f *ddlFixture) {
		if f.kind == "duckdb" {
			f.Skip("DuckDB cannot add a CHECK constraint to a table.")
		}
		f.write("a.csv", "k,v 1, 2,1")
		f.run()
		f.exec("ALTER TABLE sites ADD CHECK (k = 1 OR v IS NOT NULL)")
		f.write("a.csv", "k,v 1, 2,1A ")
		f.fails(plain, connector.ErrParse, "1A")
		f.want("k,v", "1, 2,1")
	})
}
