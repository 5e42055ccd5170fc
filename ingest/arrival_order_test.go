package ingest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/ingest"
)

// keyedLoads has a load for each way of choosing among the rows of the key k. The files have one value of n.
var keyedLoads = map[string]ingest.Load{
	"upsert":    {Mode: ingest.Upsert, Key: []string{"k"}},
	"latest by": {Mode: ingest.Upsert, Key: []string{"k"}, LatestBy: "n"},
	"history":   {Mode: ingest.History, Key: []string{"k"}},
	"append":    {Mode: ingest.Append, Key: []string{"k"}},
}

// wantWinners compares the row that counts for each key with the latest ones, or in Append with the first.
func (f *fixture) wantWinners(first, latest string) {
	f.Helper()
	switch f.Mode {
	case ingest.Append:
		f.want("k,v", first)
	case ingest.History:
		f.equal(currentOnly(f.rows("in", "k,v,_current")), latest)
	default:
		f.want("k,v", latest)
	}
}

func currentOnly(rows string) string {
	var current []string
	for row := range strings.FieldsSeq(rows) {
		if values, isCurrent := strings.CutSuffix(row, ",true"); isCurrent {
			current = append(current, values)
		}
	}
	return strings.Join(current, " ")
}

func TestGenerationsOfALogAreLoadedOldestFirst(t *testing.T) {
	for name, load := range keyedLoads {
		for times, step := range map[string]time.Duration{"times differ": time.Minute, "times are equal": 0} {
			t.Run(name+", "+times, func(t *testing.T) {
				f := lake(t, load)
				for i, file := range [][2]string{
					{"app.10.csv", "k,v,n 1,a,0 2,a,0 3,a,0 "}, {"app.2.csv", "k,v,n 1,b,0 2,b,0 "},
					{"app.csv", "k,v,n 1,c,0 "},
				} {
					f.write(file[0], file[1])
					f.touch(file[0], noon.Add(time.Duration(i)*step))
				}
				f.run()
				f.wantWinners("1,a 2,a 3,a", "1,c 2,b 3,a")

				f.write("app.csv", "k,v,n 1,c,0 4,c,0 5,c,0 ")
				f.touch("app.csv", noon.Add(time.Hour))
				f.rename("app.csv", "app.1.csv")
				f.write("app.csv", "k,v,n 4,d,0 ")
				f.run()
				f.wantWinners("1,a 2,a 3,a 4,c 5,c", "1,c 2,b 3,a 4,d 5,c")
				f.run(refresh)
				f.wantWinners("1,a 2,a 3,a 4,c 5,c", "1,c 2,b 3,a 4,d 5,c")
			})
		}
	}
}

func TestNumberedFilesThatAreNoLogKeepTheOrderOfTheirPaths(t *testing.T) {
	f := lake(t, keyedLoads["upsert"])
	f.write("part.2.csv", "k,v 1,second ")
	f.touch("part.2.csv", noon)
	f.write("part.1.csv", "k,v 1,first ")
	f.run()
	f.want("k,v", "1,second")
}

func TestRefreshKeepsTheOrderOfArrival(t *testing.T) {
	for name, load := range keyedLoads {
		for _, archive := range []string{"", "archive"} {
			t.Run(name+" "+archive, func(t *testing.T) {
				load.MaxRejects, load.ArchiveTo = 5, archive
				f := lake(t, load)
				grow := func(rows string) {
					t.Helper()
					paths, err := filepath.Glob(filepath.Join(f.root, archive, strings.Repeat("*", min(1, len(archive))), "in/z.csv"))
					must(t, err)
					old, err := os.ReadFile(paths[0])
					must(t, err)
					must(t, os.WriteFile(paths[0], append(old, strings.ReplaceAll(rows, " ", "\n")...), 0o666))
				}
				f.write("z.csv", "k,v,n 1,z,0 bad 2,z,0 ")
				f.run()
				f.write("a.csv", "k,v,n 1,a,0 2,a,0 3,a,0 4,a,0 ")
				f.run()
				grow("3,z,0 bad 5,z,0 ")
				f.run()
				f.write("b.csv", "k,v,n 5,b,0 ")
				f.run()
				before := f.rows("in", "k,v,_loaded_at")
				for range 2 {
					f.run(refresh)
					f.wantWinners("1,z 2,z 3,a 4,a 5,z", "1,a 2,a 3,z 4,a 5,b")
					f.want("k,v,_loaded_at", before)
				}

				grow("4,z,0 6,z,0 1,cu")
				f.run(refresh)
				grow("t,0 ")
				f.run()
				f.wantWinners("1,z 2,z 3,a 4,a 5,z 6,z", "1,cut 2,a 3,z 4,z 5,b 6,z")
			})
		}
	}
}

func TestRefreshTakesARewrittenFileForTheLatest(t *testing.T) {
	f := lake(t, keyedLoads["upsert"])
	f.write("a.csv", "k,v 1,first ")
	f.run()
	f.write("b.csv", "k,v 1,second ")
	f.run()
	f.write("a.csv", "k,v 1,rewritten ")
	f.run(refresh)
	f.want("k,v", "1,rewritten")
}
