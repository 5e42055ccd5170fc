package ingest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

// wantKeysAfterRun runs the load, and checks the keys of the rows that are not marked as deleted.
func (f *fixture) wantKeysAfterRun(want string) {
	f.Helper()
	f.run()
	f.wantLive("k", want)
}

func TestLogrotateNames(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.write("app.csv", "k 1 ")
		f.write("notes.txt.1", "not a table")
		f.run()
		f.write("app.csv", "k 1 2 ")
		f.rename("app.csv", "app.csv.1")
		f.write("app.csv", "k 3 ")
		f.wantKeysAfterRun("1 2 3")
		f.gzip("app.csv.1", "app.csv.2.gz")
		f.write("app.csv", "k 3 4 ")
		f.rename("app.csv", "app.csv-20260325")
		f.write("app.csv", "k 5 ")
		f.wantKeysAfterRun("1 2 3 4 5")
	})
}

func TestRotatedLogBelongsToTheTableOfItsLiveName(t *testing.T) {
	f := lake(t, ingest.Load{TablePerFile: true})
	f.write("app.csv", "k 2 ")
	f.write("app.csv.1", "k 1 ")
	f.run()
	f.equal(f.rows("app", "k"), "1 2")
}

func TestRotatedLogsThatThePathComesToCover(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.Path, f.Table = "in/*.csv", "in"
		f.write("app.csv", "k 1 ")
		f.run()
		f.writeRaw("app.csv.2.gz", gzipped("k 1 2 ", ""))
		f.write("app.csv", "k 3 ")
		f.run()
		f.rename("app.csv", "app.csv.1")
		f.write("app.csv", "k 4 ")
		f.run()
		f.Path = "in/*"
		f.wantKeysAfterRun("1 2 3 4")
		f.write("app.csv.1", "k 3 5 ")
		f.wantKeysAfterRun("1 2 3 4 5")
	})
}

func TestRunInTheMiddleOfCopytruncate(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ loaded, copied, live string }{
		"unchanged":       {"k 1 2 ", "k 1 2 ", ""},
		"grown":           {"k 1 ", "k 1 2 ", "k 1 2 "},
		"both new":        {"", "k 1 2 ", "k 1 2 "},
		"half copied":     {"k 1 2 ", "k 1", ""},
		"copy has more":   {"k 1 ", "k 1 2 ", ""},
		"copy just begun": {"k 1 2 ", "", ""},
	} {
		for _, mode := range []string{"mirror", "append", "replace", "history"} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				f := lake(t, modes[mode])
				if c.loaded != "" {
					f.write("app.csv", c.loaded)
					f.run()
				}
				f.write("app.csv.1", c.copied)
				if c.live != "" {
					f.write("app.csv", c.live)
				}
				f.wantKeysAfterRun("1 2")
				f.write("app.csv.1", "k 1 2 ")
				f.write("app.csv", "")
				f.wantKeysAfterRun("1 2")
				f.write("app.csv", "k 3 ")
				f.wantKeysAfterRun("1 2 3")
			})
		}
	}
}

func TestLogThatGrowsBetweenItsCopyAndItsTruncation(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.write("app.csv", "k 1 ")
		f.touch("app.csv", noon)
		f.run()
		f.write("app.csv.1", "k 1 ")
		f.touch("app.csv.1", noon) // As cp -p leaves it.
		f.write("app.csv", "k 1 2 ")
		notes := strings.Join(f.run().Notes, "\n")
		if !strings.Contains(notes, "in/app.csv.1: adds no rows, since all of its content is also in in/app.csv") {
			f.Errorf("the notes do not name the copy: %s", notes)
		}
		f.wantLive("k", "1 2")
		f.run(refresh)
		f.wantLive("k", "1 2")

		want := "1 2"
		if f.Mode == ingest.Mirror || f.Mode == ingest.Replace { // No file has the row any more.
			want = "1"
		}
		f.write("app.csv", "")
		f.gzip("app.csv.1", "app.csv.1.gz")
		f.wantKeysAfterRun(want)
	})
}

func TestRunInTheMiddleOfGzip(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.write("app.csv.1", "k 1 ")
		f.run()
		packed := gzipped("k 1 ", "")
		f.writeRaw("app.csv.1.gz", packed[:len(packed)-6])
		f.fails(plain, connector.ErrParse, "cut off")
		f.writeRaw("app.csv.1.gz", packed)
		f.write("b.csv", "k 2 ")
		f.writeRaw("b.csv.gz", gzipped("k 2 ", ""))
		f.wantKeysAfterRun("1 2")
		f.remove("app.csv.1")
		f.wantKeysAfterRun("1 2")
		f.writeRaw("app.csv.1.gz", packed+gzipped("3 ", ""))
		f.write("b.csv", "k 2 4 ")
		f.wantKeysAfterRun("1 2 3 4")
	})
}

func TestRenamedCopyTakesOverFromItsOriginal(t *testing.T) {
	f := lake(t, modes["append"])
	f.write("app.csv.1", "k 1 ")
	f.writeRaw("app.csv.1.gz", gzipped("k 1 ", ""))
	f.run()
	f.remove("app.csv.1")
	f.rename("app.csv.1.gz", "app.csv.2.gz")
	f.run()
	f.writeRaw("app.csv.2.gz", gzipped("k 1 2 ", ""))
	f.wantKeysAfterRun("1 2")
	f.run(refresh)
}

func TestShortLogUnderARotatedName(t *testing.T) {
	f := lake(t, modes["append"])
	f.write("app.csv.1", "k 1 ")
	f.write("app.csv", "k 2 ")
	f.run()
	f.write("app.csv.1", "k 2 ") // With "rotate 1", the copy overwrites the last one.
	f.write("app.csv", "k 3 ")
	f.wantKeysAfterRun("1 2 3")
	f.remove("app.csv")
	f.write("app.csv-20260325", "k 3 4 ")
	f.wantKeysAfterRun("1 2 3 4")
}

func TestCopyIsArchivedWithItsOriginal(t *testing.T) {
	f := lake(t, ingest.Load{ArchiveTo: "done"})
	f.write("a.csv", "k 1 ")
	packed := gzipped("k 1 ", "")
	f.writeRaw("a.csv.gz", packed[:12])
	f.wantFiles(f.fails(plain, connector.ErrParse, "cut off"), "a.csv:new:waiting:0 a.csv.gz:new:failed:0")
	f.writeRaw("a.csv.gz", packed)
	f.wantFiles(f.run(), "a.csv:new:loaded:1 a.csv.gz:new:loaded:0")
	f.wantFiles(f.run(), "")
	f.run(refresh)
	f.want("k", "1")
}

func TestCopyWaitsForItsOriginal(t *testing.T) {
	f := lake(t, modes["append"])
	f.write("app.csv", "k,v 1,a 2")
	f.write("app.csv.1", "k,v 1,a ")
	f.wantFiles(f.fails(plain, connector.ErrParse, "in/app.csv"), "app.csv:new:failed:0 app.csv.1:new:waiting:0")
	f.write("app.csv", "k,v 3,c ")
	f.wantKeysAfterRun("1 3")
}

func TestBusyLogHoldsBackOnlyItsCopy(t *testing.T) {
	f := lake(t, modes["append"])
	f.write("app.csv", "k 2 ")
	f.run()
	f.write("app.csv", "k 2 3 ")
	f.write("app.csv.1", "k 2 3 ")
	f.write("app.csv.2", "k 1 ")
	to := f.to
	f.to = scanned{to, func() { f.write("app.csv", "k 2 3 4 ") }}
	f.wantFiles(f.run(), "app.csv:updated:waiting:0 app.csv.1:new:waiting:0 app.csv.2:new:loaded:1")
	f.to = to
	f.wantKeysAfterRun("1 2 3 4")
}

func TestFilesThatAreNotCopies(t *testing.T) {
	f := lake(t, modes["append"])
	for _, name := range []string{"part.1.csv", "part.2.csv", "shop.csv", "shop_2.csv"} {
		f.write(name, "k 1 ")
	}
	f.write("app.csv.1", "k 2 3 ")
	f.run()
	f.write("app.csv", "k 2 ") // The next log begins as the last one did.
	f.wantKeysAfterRun("1 1 1 1 2 2 3")
}

func TestMirrorKeepsTheRowsOfARotatedLogThatFails(t *testing.T) {
	f := lake(t, modes["mirror"])
	f.write("app.1.csv", "k,v 1,a ")
	f.write("app.csv", "k,v 2,b ")
	f.run()
	f.rename("app.1.csv", "app.2.csv")
	f.remove("app.csv")
	f.write("app.1.csv", "k,v 2,b 3")
	for _, live := range []string{"", "k,v ", "k,v 4,d "} {
		if live != "" {
			f.write("app.csv", live)
		}
		f.fails(plain, connector.ErrParse, "in/app.1.csv")
		f.want("k,_deleted", "1,false 2,false")
	}
	f.write("app.1.csv", "k,v 2,b 3,c ")
	f.run()
	f.want("k,_deleted", "1,false 2,false 3,false 4,false")
}

// gzipInArchive appends to the one archived file a.csv, and writes it again as a.csv.gz.
func (f *fixture) gzipInArchive(more string, keep bool) {
	f.Helper()
	paths, err := filepath.Glob(filepath.Join(f.root, "done/*/in/a.csv"))
	must(f.T, err)
	must(f.T, os.WriteFile(paths[0]+".gz", []byte(gzipped(f.contents("done/*/in/a.csv")[0]+more, "")), 0o666))
	if !keep {
		must(f.T, os.Remove(paths[0]))
	}
}

func TestArchivedFileThatGrewAndWasCompressed(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.ArchiveTo = "done"
		long := strings.Repeat("a", 200) // So the file is smaller once it is compressed.
		f.write("a.csv", "k,v 1,"+long+" 2")
		f.MaxRejects = 1
		f.run()
		f.gzipInArchive(",b 3,c ", false)
		if f.Mode == ingest.Replace {
			for range 2 {
				f.fails(plain, connector.ErrInvalid, "a.csv.gz has grown since", "full refresh")
			}
		} else {
			f.wantFiles(f.run(), "a.csv.gz:updated:loaded:2")
			f.wantFiles(f.run(), "")
			f.want("k,_file", "1,in/a.csv 2,in/a.csv 3,in/a.csv")
		}
		f.run(refresh)
		f.wantFiles(f.run(), "")
		f.want("k,_file", "1,in/a.csv 2,in/a.csv 3,in/a.csv")
	})
}

func TestFullRefreshOfACompressedArchive(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"in/*", "in/*.csv"} {
		for _, history := range []string{"gzip", "gzip -k", "gzip and a run"} {
			t.Run(path+"/"+history, func(t *testing.T) {
				f := lake(t, ingest.Load{Path: path, ArchiveTo: "done"})
				f.write("a.csv", "k 1 ")
				f.run()
				before := f.rows("in", "k,_file,_file_modified,_loaded_at")
				f.gzipInArchive("", history == "gzip -k")
				if history == "gzip and a run" {
					f.wantFiles(f.run(), "a.csv.gz:unchanged:skipped:0")
					f.wantFiles(f.run(), "")
				}
				for range 2 {
					f.run(refresh)
					f.want("k,_file,_file_modified,_loaded_at", before)
					f.wantFiles(f.run(), "")
				}
			})
		}
	}
}
