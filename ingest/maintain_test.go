package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

// A footprint counts what a lake holds, by names such as "in__log .avro".
type footprint map[string]int64

func footprintOf(t *testing.T, conn *local.Conn) footprint {
	counts := footprint{}
	must(t, filepath.WalkDir(conn.Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".berth" { // The journal keeps a fixed number of records.
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		folder, _, _ := strings.Cut(filepath.ToSlash(strings.TrimPrefix(path, conn.Root()))[1:], "/")
		counts[folder+" "+filepath.Ext(path)]++
		counts[folder+" bytes"] += info.Size()
		return nil
	}))
	for _, table := range []string{"in", "in__log", "in__rejects"} {
		if snapshots, err := conn.Snapshots(t.Context(), table); !errors.Is(err, connector.ErrNotFound) {
			must(t, err)
			counts[table+" snapshots"] = int64(len(snapshots))
		}
	}
	return counts
}

// loadNumbered makes one run for each number, with a new file that has a good row and a bad one.
func (f *fixture) loadNumbered(first, last int, afterEach func()) {
	for n := first; n <= last; n++ {
		f.write(fmt.Sprintf("%04d.csv", n), fmt.Sprintf("id,v %d,1 x,1", n))
		for _, note := range f.run().Notes {
			if strings.Contains(note, "not maintained") {
				f.Fatal(note)
			}
		}
		afterEach()
	}
}

var numberedLoad = ingest.Load{MaxRejects: 1, Fields: []ingest.Field{{Name: "id", Type: connector.Int64}}}

func (f *fixture) wantRowCount(table, column string, want int) {
	f.Helper()
	if got := len(strings.Fields(f.rows(table, column))); got != want {
		f.Errorf("%s has %d rows, want %d", table, got, want)
	}
}

func TestALoadKeepsItsIcebergTablesSmall(t *testing.T) {
	f := lake(t, numberedLoad)
	conn, runs := f.to.(*local.Conn), testenv.Effort(125, 200)
	peak := func(first, last int) footprint {
		most := footprint{}
		f.loadNumbered(first, last, func() {
			for name, n := range footprintOf(t, conn) {
				most[name] = max(most[name], n)
			}
		})
		return most
	}
	f.loadNumbered(1, 79, func() {})
	early := peak(80, 100)
	f.loadNumbered(101, runs-21, func() {})
	for name, n := range peak(runs-20, runs) {
		allowed := early[name] + early[name]/10
		if name == "in__log bytes" { // Its rows grow, and its snapshots keep a few copies of them.
			allowed += int64(runs) * 200
		}
		if n > allowed {
			t.Errorf("%s has grown from %d to %d", name, early[name], n)
		}
	}
	if n := footprintOf(t, conn)["in snapshots"]; n < 50 {
		t.Errorf("the table has only %d snapshots", n)
	}
	f.wantRowCount("in", "id", runs)
	f.wantRowCount("in__log", "file", runs)
	f.wantRowCount("in__rejects", "file", runs)
}

// unmaintained hides from a load that its destination needs maintenance.
type unmaintained struct{ effects.Checkpointer }

func TestALoadShrinksTablesThatWereNeverMaintained(t *testing.T) {
	f := lake(t, numberedLoad)
	conn := f.to.(*local.Conn)
	f.to = unmaintained{conn}
	f.loadNumbered(1, 55, func() {})
	before := footprintOf(t, conn)
	f.to = conn
	f.loadNumbered(56, 56, func() {})
	after := footprintOf(t, conn)
	if after["in snapshots"] != 51 || after["in__log snapshots"] != 11 || after["in__rejects snapshots"] != 11 || after["in__log bytes"] > before["in__log bytes"]/4 {
		t.Errorf("%v has become %v", before, after)
	}
	f.loadNumbered(57, 57, func() {})
	f.wantRowCount("in", "id", 57)
}

// refusingMaintenance is a destination whose maintenance always fails.
type refusingMaintenance struct{ *local.Conn }

func (refusingMaintenance) MaintenanceDue(context.Context, string) (bool, error) {
	return false, errors.New("the disk is full")
}

func TestFailedMaintenanceDoesNotFailALoad(t *testing.T) {
	f := lake(t, ingest.Load{})
	f.to = refusingMaintenance{f.to.(*local.Conn)}
	f.write("a.csv", "id 1")
	if notes := f.run().Notes; !slices.Contains(notes, "the table in was not maintained, and a later run will try again: the disk is full") {
		t.Errorf("the notes are %q", notes)
	}
	f.want("id", "1")
}
