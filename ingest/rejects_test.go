package ingest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/ingest"
)

// The test is serial, since it measures the heap.
func TestRejectsAreNotHeldInMemory(t *testing.T) {
	const perFile, mostGrowth = 60_000, 24 << 20
	padding := strings.Repeat("x", 200)
	f := newSerialFixture(t, "iceberg", ingest.Load{
		Mode: ingest.Upsert, Key: []string{"k"}, MaxRejects: perFile, Fields: []ingest.Field{{Name: "k", Type: connector.Int64}},
	})
	for _, name := range []string{"a", "b"} {
		var text strings.Builder
		text.WriteString("k,v 1,good ")
		for i := range perFile {
			fmt.Fprintf(&text, "%s%d,%s ", name, i, padding)
		}
		f.write(name+".csv", text.String())
	}
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second one empties the pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, growth := liveHeap(), int64(0)
	f.run(ingest.Options{Progress: func(done, total int64) {
		if done == total {
			growth = liveHeap() - before
		}
	}})
	if growth == 0 || growth > mostGrowth {
		t.Errorf("the heap had grown by %d bytes when the files were read", growth)
	}

	type reject struct {
		File, Cell, Reason, Record string
		Line, Seq                  int64
	}
	run, err := f.to.Begin(t.Context(), connector.RunOptions{Sources: []string{}})
	must(t, err)
	defer run.Close()
	rows, err := run.Read(t.Context(), connector.Scan{Source: "in__rejects"})
	must(t, err)
	defer rows.Release()
	seen := map[int64]bool{}
	for r, err := range connector.Rows[reject](rows) {
		must(t, err)
		name, i := "ab"[(r.Seq-1)/perFile], (r.Seq-1)%perFile
		cell := fmt.Sprintf("%c%d", name, i)
		if r.File != "in/"+string(name)+".csv" || r.Line != i+3 || r.Cell != cell || r.Record != cell+","+padding || !strings.Contains(r.Reason, "int64") {
			t.Fatalf("got the reject %+v", r)
		}
		seen[r.Seq] = true
	}
	if len(seen) != 2*perFile {
		t.Errorf("got %d rejects", len(seen))
	}
}
