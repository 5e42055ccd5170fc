package ingest_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

var noon = time.Date(2024, 3, 25, 12, 0, 0, 0, time.UTC)

// inEachMode runs a test on files with the columns k and v.
func inEachMode(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for name, load := range modes {
		t.Run(name, func(t *testing.T) { test(lake(t, load)) })
	}
}

var modes = map[string]ingest.Load{
	"mirror": {Mode: ingest.Mirror}, "append": {Mode: ingest.Append}, "replace": {Mode: ingest.Replace},
	"unseen":  {Mode: ingest.Append, Key: []string{"k"}},
	"upsert":  {Mode: ingest.Upsert, Key: []string{"k"}},
	"history": {Mode: ingest.History, Key: []string{"k"}},
}

func TestNewFileThatIsNoYounger(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append})
	for i, at := range []time.Time{noon, noon, noon.AddDate(-20, 0, 0)} {
		name := fmt.Sprintf("%d.csv", 9-i)
		f.write(name, fmt.Sprintf("k,v %d,a ", i))
		f.touch(name, at)
		f.run()
	}
	f.wantFiles(f.run(), "7.csv:unchanged:skipped:0 8.csv:unchanged:skipped:0 9.csv:unchanged:skipped:0")
	f.want("k,_file,_file_modified", "0,in/9.csv,2024-03-25T12:00:00Z 1,in/8.csv,2024-03-25T12:00:00Z 2,in/7.csv,2004-03-25T12:00:00Z")
}

func TestSameSizeAndTime(t *testing.T) {
	f := lake(t, ingest.Load{})
	for _, v := range []string{"a", "b", "c"} {
		f.write("a.csv", "k,v 1,"+v+" ")
		f.touch("a.csv", noon)
		f.run()
		f.want("k,v", "1,"+v)
	}
}

func TestTouchedOrCopiedOver(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.write("a.csv", "k,v 1,a ")
		f.run()
		before := f.rows("in", "k,v,_loaded_at")
		f.touch("a.csv", noon)
		f.wantFiles(f.run(), "a.csv:unchanged:skipped:0")
		f.remove("a.csv")
		f.write("a.csv", "k,v 1,a ")
		f.wantFiles(f.run(), "a.csv:unchanged:skipped:0")
		f.want("k,v,_loaded_at", before)
	})
}

func TestHalfWritten(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.write("a.csv", "k,v 1,5 2,7")
		f.run()
		f.write("a.csv", "k,v 1,5 2,700 ")
		if f.Key == nil { // Only a key lets a load take back a single row.
			f.wantFiles(f.run(), "a.csv:updated:loaded:2")
		} else {
			f.wantFiles(f.run(), "a.csv:updated:loaded:1")
		}
		f.want("k,v", "1,5 2,700")

		f.write("b.csv", "v,k 8,3")
		f.run()
		f.write("b.csv", "v,k 8,30 ")
		f.run()
		f.want("k,v", "1,5 2,700 30,8")
	})
}

func TestNothingThere(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		f.fails(plain, connector.ErrNotFound, "no file matches", "allow_empty")
		f.write("a.csv", "k,v 1,a ")
		f.run()
		f.remove("a.csv")
		f.fails(plain, connector.ErrNotFound, "is gone")
		f.fails(refresh, connector.ErrNotFound, "is gone")
		f.remove("")
		f.fails(plain, connector.ErrNotFound, "the folder in/ does not exist")
		f.want("k,_deleted", "1,false")

		f.AllowEmpty = true
		f.wantFiles(f.run(), "a.csv:deleted:deleted:0")
		f.want("k,_deleted", map[bool]string{true: fmt.Sprint("1,", f.Mode == ingest.Mirror)}[f.Mode != ingest.Replace])
		if f.Mode != ingest.Mirror && f.Mode != ingest.Replace {
			f.fails(refresh, connector.ErrNotFound, "would drop 1 row")
		}
		f.run(lossyRefresh)
		f.want("k", "")
	})
}

func TestReplaceFindsNoRows(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Replace})
	f.write("a.csv", "k,v 1,a ")
	f.run()
	for _, content := range []string{"k,v ", ""} {
		f.write("a.csv", content)
		f.fails(plain, connector.ErrNotFound, "no rows")
		f.want("k", "1")
	}
	f.AllowEmpty = true
	f.run()
	f.want("k", "")
}

func TestNightlyFile(t *testing.T) {
	f := lake(t, ingest.Load{ArchiveTo: "done"})
	nights := []string{"k,v 1,a ", "k,v 2,b ", "k,v 2,b "}
	for _, content := range nights {
		f.write("orders.csv", content)
		f.touch("orders.csv", noon)
		report := f.run(ingest.Options{Now: func() time.Time { return noon }})
		f.wantFiles(report, "orders.csv:new:loaded:1")
		f.equal(report.Files[0].Archive, "done/"+report.Run+"/in/orders.csv")
		f.wantFiles(f.run(), "")
	}
	f.want("k,v,_file,_deleted", "1,a,in/orders.csv,false 2,b,in/orders.csv,false 2,b,in/orders.csv,false")
	f.equal(strings.Join(f.contents("done/*/in/orders.csv"), "|"), strings.Join(nights, "|"))

	before := f.rows("in", "k,_file,_file_modified,_loaded_at")
	f.run(refresh)
	f.want("k,_file,_file_modified,_loaded_at", before)
	must(f.T, os.Remove(f.path("")))
	f.fails(plain, connector.ErrNotFound, "does not exist")
}

func TestPostcodes(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k,zip 1,10001 ")
	f.run()
	f.write("b.csv", "k,zip 2,00501 ")
	f.fails(plain, connector.ErrParse, "in/b.csv", `"zip"`)
	f.fails(ingest.Options{AllowSchemaChanges: true}, connector.ErrParse, `"zip"`)
	f.remove("b.csv")
	f.write("b.jsonl", `{"k":2,"zip":"00501"} `)
	f.fails(plain, connector.ErrParse, "in/b.jsonl", `"zip"`)
	f.want("zip", "10001")
	f.run(refresh)
	f.want("zip", "00501 10001")
}

func TestColumnThatWasEmpty(t *testing.T) {
	everywhere(t, ingest.Load{Mode: ingest.Upsert, Key: []string{"k"}}, func(f *fixture) {
		f.write("a.csv", "k,n,day ")
		f.run()
		f.write("b.csv", "k,n,day 1,, 2,, ")
		f.run()
		f.write("c.csv", "k,n,day 2,7,25/03/2024 ")
		f.run()
		f.write("d.csv", "k,n,day 3,8,03/04/2024 ")
		f.run()
		f.want("k,n,day", "1,, 2,7,2024-03-25 3,8,2024-04-03")
		f.wantType("n", connector.Int64)
		f.wantType("day", connector.Date)
	})
}

func TestCaughtWhileRewritten(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append})
	for _, content := range []string{"k 9 ", "k 1 20 3 ", "k 1 2", "k 1 ", "k 1 20 ", "k 1 20 3 4 "} {
		f.write("a.csv", content)
		f.run()
	}
	f.want("k", "1 20 3 4 9")
}
