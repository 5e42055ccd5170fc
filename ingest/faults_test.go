package ingest_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
)

func TestBadFileFailsAlone(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "other,columns 1,a ")
	f.write("b.csv", "k,v 1,b ")
	f.write("c.csv", "k,v "+strings.Repeat("2,cccccccccccccccccccccccccccccc ", 40_000)+"x,c,c ")
	f.write("d.csv", "k,v 3,d ")
	f.wantFiles(f.fails(plain, connector.ErrParse, "2 files failed", "in/a.csv"),
		"a.csv:new:failed:0 b.csv:new:loaded:1 c.csv:new:failed:0 d.csv:new:loaded:1")
	f.wantType("k", connector.Int64)
	f.remove("a.csv")
	f.write("b.csv", "k,v 1,b oops ")
	f.write("c.csv", "k,v 2,c ")
	f.wantFiles(f.fails(plain, connector.ErrParse, "line 3"), "b.csv:updated:failed:0 c.csv:new:loaded:1 d.csv:unchanged:skipped:0")
	f.fails(plain, connector.ErrParse, "line 3")
	f.fails(refresh, connector.ErrParse, "left as it was")
	f.want("k,v", "1,b 2,c 3,d")

	failed, err := ingest.ReadLog(f.Context(), f.to, f.Load, ingest.LogFilter{File: "b.c", Status: ingest.Failed, Last: 2})
	if must(f.T, err); len(failed) != 2 || !strings.Contains(failed[0].Error, "line 3") || failed[0].Run >= failed[1].Run {
		f.Errorf("the log has %v", failed)
	}
}

func TestValueThatTheDestinationRefuses(t *testing.T) {
	f := newFixture(t, "postgres", ingest.Load{})
	for i, v := range []string{"a", `\u0000`, "c", "d"} {
		f.write(fmt.Sprintf("%d.jsonl", i), `{"v":"`+v+`"} `)
	}
	f.fails(plain, connector.ErrInvalid, "in/1.jsonl")
	f.want("v", "a c d")
}

func TestRejects(t *testing.T) {
	everywhere(t, ingest.Load{MaxRejects: 2, Fields: []ingest.Field{{Name: "k", Type: connector.Int64}}}, func(f *fixture) {
		f.write("a.csv", "k,v 1,a x,b 2,c 3,d,d 4,e ")
		f.write("b.csv", "k,v 5,a x,b y,c z,d ")
		report := f.fails(plain, connector.ErrParse, "in/b.csv", "max_rejects")
		f.wantFiles(report, "a.csv:new:loaded:3 b.csv:new:failed:0")
		f.want("k", "1 2 4")
		f.equal(f.rows("in__rejects", "file,line,column_name,record"), "in/a.csv,3,k,x,b in/a.csv,5,,3,d,d")
		f.equal(f.rows("in__log", "file,size,row_count,rejected"), "in/a.csv,26,3,2 in/b.csv,20,0,0")
	})
}

func TestNoOverlap(t *testing.T) {
	everywhere(t, ingest.Load{}, func(f *fixture) {
		f.write("a.csv", "k 1 ")
		second := *f
		f.to = previewed{f.to, func() { second.fails(plain, connector.ErrConflict, "already running") }}
		f.run()
		second.run()
		second.want("k", "1")
	})
}

func TestAnotherWriterDuringTheRun(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k 1 ")
	f.run()
	f.write("b.csv", "k 2 ")
	to := f.to
	f.to = previewed{to, sync.OnceFunc(func() {
		f.apply(to, effects.ReplaceRows{Table: "in", Rows: connector.FromSlice([]struct{ K int }{{7}})})
	})}
	f.fails(plain, connector.ErrConflict)
	f.to = to
	f.run()
	f.want("k", "1 2 7")
}

func TestTableAndLogThatDisagree(t *testing.T) {
	root := t.TempDir()
	f := lake(t, ingest.Load{Mode: ingest.Append})
	f.to = openFolder(t, root)
	f.write("a.csv", "k 1 ")
	f.run()
	f.write("b.csv", "k 2 ")
	f.run()

	must(t, os.RemoveAll(root+"/in"))
	f.wantFiles(f.run(), "a.csv:new:loaded:1 b.csv:new:loaded:1")
	f.apply(f.to, effects.ReplaceRows{Table: "in__log", Where: connector.Le("seq", 3)})
	f.write("c.csv", "k 3 ")
	f.fails(plain, connector.ErrInvalid, "does not agree")
	must(t, os.RemoveAll(root+"/in__log"))
	f.fails(plain, connector.ErrInvalid, "does not agree")
	f.want("k", "1 2")
	f.run(refresh)
	f.touch("a.csv", noon)
	f.run()
	f.want("k", "1 2 3")
}

func TestUnchangedFilesCostNoScan(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.write("a.csv", "k 1 ")
	f.write("b.csv", "k 2 ")
	f.run()
	f.remove("b.csv")
	f.run()
	used := func() { t.Error("the destination is read or written") }
	f.to = scanned{previewed{f.to, used}, used}
	f.wantFiles(f.run(), "a.csv:unchanged:skipped:0")
}

func TestFullRefreshOfArchivedFiles(t *testing.T) {
	inEachMode(t, func(f *fixture) {
		for i, content := range []string{"k,v 1,a 2,a ", "k,v 2,b 3,b ", "k,v 2,c "} {
			f.ArchiveTo = fmt.Sprint("done", i/2)
			f.write("a.csv", content)
			f.run()
		}
		before := f.rows("in", "k,v,_file,_loaded_at")
		f.run(refresh)
		f.wantFiles(f.run(), "")
		f.want("k,v,_file,_loaded_at", before)
	})
}

func TestFilesOfAnIcebergTable(t *testing.T) {
	f := lake(t, ingest.Load{Path: "managed"})
	f.apply(f.from.(effects.Applier), effects.ReplaceRows{Table: "managed", Rows: connector.FromSlice([]struct{ K int }{{7}})})
	f.fails(plain, connector.ErrUnsupported, "Iceberg")
}

func TestEarlierArchiveAmongTheFiles(t *testing.T) {
	f := lake(t, ingest.Load{Path: "in", ArchiveTo: "in/done"})
	f.write("a.csv", "k 1 ")
	f.run()
	f.ArchiveTo = ""
	f.wantFiles(f.run(), "")
	f.run(refresh)
	f.wantFiles(f.run(), "")
	f.want("k,_file,_deleted", "1,in/a.csv,false")
}

func TestEmptiedAndWrittenAgain(t *testing.T) {
	f := lake(t, ingest.Load{Mode: ingest.Append})
	f.AllowEmpty = true
	for _, content := range []string{"k 1 ", "", "k 1 "} {
		f.write("a.csv", content)
		f.run()
	}
	f.want("k", "1")
}
