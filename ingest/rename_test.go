package ingest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

func (f *fixture) rename(from, to string) { must(f.T, os.Rename(f.path(from), f.path(to))) }

func TestSameFilesFromAnotherRoot(t *testing.T) {
	everywhere(t, ingest.Load{}, func(f *fixture) {
		f.write("a.csv", "k 1 ")
		f.write("b.csv", "k 2 ")
		f.write("c.csv", "k 3 ")
		f.run()
		afar := *f
		afar.from, afar.Path = openFolder(f.T, filepath.Dir(f.root)), filepath.Base(f.root)+"/in/*"
		f.write("a.csv", "k 10 ")
		f.remove("c.csv")
		f.wantFiles(afar.run(), "a.csv:updated:loaded:1 b.csv:unchanged:skipped:0 c.csv:deleted:deleted:0")
		f.write("b.csv", "k 20 ")
		f.wantFiles(f.run(), "a.csv:unchanged:skipped:0 b.csv:updated:loaded:1")
		f.want("k,_deleted", "10,false 20,false 3,true")
	})
}

func TestRenamedFolder(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.Path, f.Table = "in/old/**", "in"
		f.write("old/x/a.csv", "k,v 1,a ")
		f.write("old/y/b.csv", "k,v 2,b ")
		f.run()
		f.rename("old", "new")
		f.Path = "in/new/**"
		f.write("new/y/b.csv", "k,v 2,b 3,c ")
		f.run()
		f.want("k", "1 2 3")
		f.ArchiveTo = "done"
		f.run()
		f.run(ingest.Options{FullRefresh: true, AllowLoss: f.Mode == ingest.History}) // It has a version from before b.csv grew.
		f.want("k", "1 2 3")
	})
}

func TestNextYear(t *testing.T) {
	f := lake(t, ingest.Load{Path: "in/2026/*", Table: "in"})
	for name, content := range map[string]string{"2026/a": "k 1 ", "2026/none": "k ", "2026/same": "k 2 ", "2027/a": "k 3 ", "2027/none": "k ", "2027/same": "k 2 "} {
		f.write(name+".csv", content)
	}
	f.touch("2026/same.csv", noon)
	f.touch("2026/none.csv", noon)
	f.run()
	f.Path = "in/2027/*"
	report := f.fails(plain, connector.ErrInvalid, "in/2027/same.csv has the name and content of in/2026/same.csv")
	f.wantFiles(report, "a.csv:new:loaded:1 none.csv:new:loaded:0 same.csv:new:failed:0")
	f.fails(refresh, connector.ErrNotFound, "drop 2 rows", "in/2026/a.csv")
	f.Path = "in/{2026,2027}/*"
	f.run()
	f.want("k,_deleted", "1,false 2,false 2,false 3,false")
}

func TestRotatedFiles(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append})
	f.write("1.csv", "k 1 ")
	f.write("0.csv", "k 2 ")
	f.run()
	f.rename("1.csv", "2.csv")
	f.rename("0.csv", "1.csv")
	f.write("0.csv", "k 3 ")
	f.wantFiles(f.run(), "0.csv:new:loaded:1 1.csv:unchanged:skipped:0 2.csv:unchanged:skipped:0")
	f.write("1.csv", "k 2 4 ")
	f.run()
	f.want("k", "1 2 3 4")
}

func TestMovedFileInKey(t *testing.T) {
	f := lake(t, ingest.Load{Path: "in/old/*", Table: "in", Mode: ingest.Upsert, Key: []string{"k", "_file"}})
	f.write("old/a.csv", "k 1 ")
	f.run()
	f.rename("old", "new")
	f.Path = "in/new/*"
	f.run()
	f.write("new/a.csv", "k 1 2 ")
	f.fails(plain, connector.ErrInvalid, "was loaded as in/old/a.csv")
	f.want("k", "1")
}

func TestRenamedFolderOfChangedFiles(t *testing.T) {
	renamed := func(f *fixture, a, b string) {
		f.Path, f.Table = "in/old/**", "in"
		f.write("old/x/a.csv", "k,v 1,a ")
		f.write("old/y/b.csv", "k,v 2,b ")
		f.run()
		f.rename("old", "new")
		f.Path = "in/new/**"
		f.write("new/x/a.csv", a)
		f.write("new/y/b.csv", b)
	}
	t.Run("grown", func(t *testing.T) {
		inEachMode(t, func(f *fixture) {
			renamed(f, "k,v 1,a 3,c ", "k,v 2,b 4,d ")
			f.run()
			f.want("k", "1 2 3 4")
		})
	})
	for remedy, want := range map[string]string{"cover": "1,a,true 1,c,false 2,b,true 2,d,false", "keep": "1,a,false 1,c,false 2,b,false 2,d,false"} {
		t.Run(remedy, func(t *testing.T) {
			f := lake(t, ingest.Load{})
			renamed(f, "k,v 1,c ", "k,v 2,d ")
			for range 2 {
				f.fails(plain, connector.ErrInvalid, "in/new/x/a.csv has the name of in/old/x/a.csv", "let the path cover both")
			}
			if remedy == "cover" {
				f.Path = "in/{old,new}/**"
			} else {
				f.write("old/x/any", "")
				f.write("old/y/any", "")
			}
			f.run()
			f.want("k,v,_deleted", want)
		})
	}
}
