package ingest_test

import (
	"compress/gzip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

func (f *fixture) gzip(from, to string) {
	content, err := os.ReadFile(f.path(from))
	must(f.T, err)
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err = w.Write(content)
	must(f.T, err)
	must(f.T, w.Close())
	f.writeRaw(to, packed.String())
	f.remove(from)
}

func TestLogThatGrowsAndRotates(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		want := func(rows string) {
			f.Helper()
			f.run()
			living := regexp.MustCompile(`\d,false`).FindAllString(f.rows("in", "k,_deleted"), -1)
			f.equal(strings.ReplaceAll(strings.Join(living, " "), ",false", ""), rows)
		}
		f.write("app.jsonl", `{"k":1} `)
		want("1")
		f.write("app.jsonl", `{"k":1} {"k":2} `)
		f.rename("app.jsonl", "app.1.jsonl")
		f.write("app.jsonl", `{"k":3} `)
		want("1 2 3")
		f.write("app.jsonl", `{"k":3} {"k":4} `)
		f.gzip("app.1.jsonl", "app.2.jsonl.gz")
		f.rename("app.jsonl", "app.1.jsonl")
		f.write("app.jsonl", `{"k":5} `)
		want("1 2 3 4 5")
		f.write("app.jsonl", `{"k":5} {"k":6} `)
		f.rename("app.2.jsonl.gz", "app.3.jsonl.gz")
		f.gzip("app.1.jsonl", "app.2.jsonl.gz")
		f.gzip("app.jsonl", "app.1.jsonl.gz")
		want("1 2 3 4 5 6")
		f.touch("app.2.jsonl.gz", noon)
		want("1 2 3 4 5 6")
	})
}

func TestLogThatIsCopiedAndTruncated(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append})
	long := "k,v 1," + strings.Repeat("a", 1024) + " "
	f.write("app.csv", long)
	f.touch("app.csv", noon)
	f.run()
	f.write("app.1.csv", long)
	f.write("app.csv", "k,v 2,b ")
	f.wantFiles(f.run(), "app.1.csv:unchanged:skipped:0 app.csv:new:loaded:1")
	f.want("k", "1 2")
}

func TestShortFileThatMayHaveBeenRenamed(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append, AllowEmpty: true})
	f.write("monday.csv", "k 1 ")
	f.run()
	f.remove("monday.csv")
	f.write("tuesday.csv", "k 1 2 ")
	for range 2 {
		f.fails(plain, connector.ErrInvalid, "in/tuesday.csv begins with all that was loaded from in/monday.csv", "for one run")
	}
	f.rename("tuesday.csv", "../aside.csv")
	f.run()
	f.rename("../aside.csv", "tuesday.csv")
	f.run()
	f.want("k", "1 1 2")
}

func TestRotatedLogThatIsStillWritten(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append})
	f.write("app.csv", "k 1 ")
	f.run()
	f.rename("app.csv", "app.1.csv")
	f.write("app.1.csv", "k 1 2 ")
	f.write("app.csv", "k 4 ")
	to := f.to
	f.to = scanned{to, func() { f.write("app.1.csv", "k 1 2 3 ") }}
	f.wantFiles(f.run(), "app.1.csv:new:waiting:0 app.csv:updated:waiting:0")
	f.to = to
	f.run()
	f.want("k", "1 2 3 4")
}

func TestShortFilesThatBeginAlikeLoseNoRows(t *testing.T) {
	wide := "k," + strings.Repeat("v", 1024) + " 1,a "
	for name, c := range map[string]struct {
		first  string
		arrive func(*fixture)
	}{
		"overwritten": {"k,v 1,a ", func(f *fixture) {
			f.write("x/shop1.csv", "k,v 3,c ")
			f.write("x/shop10.csv", "k,v 1,a 2,b ")
		}},
		"same name": {"k,v 1,a ", func(f *fixture) {
			f.remove("x/shop1.csv")
			f.write("y/shop1.csv", "k,v 1,a 2,b ")
		}},
		"compressed": {"k,v 1,a ", func(f *fixture) {
			f.write("x/shop1.csv", "k,v 1,a 2,b ")
			f.gzip("x/shop1.csv", "x/shop2.csv.gz")
		}},
		"long header": {wide, func(f *fixture) {
			f.remove("x/shop1.csv")
			f.write("x/shop2.csv", wide+"2,b ")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := lake(t, ingest.Load{Path: "in/**", Mode: ingest.Append})
			f.write("x/shop1.csv", c.first)
			f.run()
			c.arrive(f)
			f.fails(plain, connector.ErrInvalid, "begins with all that was loaded from in/x/shop1.csv")
			f.want("k,_file", "1,in/x/shop1.csv")
		})
	}
}

func TestShortFileThatGrewInARenamedFolder(t *testing.T) {
	f := lake(t, ingest.Load{Path: "in/**", Mode: ingest.Append})
	f.write("x/a.csv", "k 1 ")
	f.write("x/b.csv", "k 2 ")
	f.run()
	f.rename("x", "y")
	f.write("y/a.csv", "k 1 3 ")
	f.run()
	f.want("k", "1 2 3")
}

func TestHistoryOfALogThatGrewAndWasCompressed(t *testing.T) {
	for first, want := range map[string]string{"k,v 1,ab ": "1,ab,in/app.csv 2,c,in/app.1.csv.gz", "k,v 1,a": "1,ab,in/app.1.csv.gz 2,c,in/app.1.csv.gz"} {
		t.Run(first, func(t *testing.T) {
			f := lake(t, ingest.Load{Mode: ingest.History, Key: []string{"k"}})
			f.write("app.csv", first)
			f.run()
			f.write("app.csv", "k,v 1,ab 2,c ")
			f.gzip("app.csv", "app.1.csv.gz")
			f.run()
			f.want("k,v,_file", want)
		})
	}
}
