package local_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

var columnarTables = []local.Table{{Path: "t.parquet"}, {Path: "d/", Format: "parquet"}, {Path: "t", Format: "iceberg"}}

func TestAScanFetchesOnlyItsColumns(t *testing.T) {
	type wide struct {
		ID    int64
		Noise []byte
	}
	random, rows := rand.NewChaCha8([32]byte{}), make([]wide, 2000)
	for i := range rows {
		rows[i] = wide{int64(i), make([]byte, 1000)}
		must(random.Read(rows[i].Noise))
	}
	for _, table := range columnarTables {
		f := inMemory(t, local.Config{Tables: map[string]local.Table{"t": table}})
		f.storeRows("t", connector.FromSlice(rows))
		narrow := f.statsOf(f.begin(connector.RunOptions{}), connector.Scan{Source: "t", Columns: []string{"id"}})
		whole := f.statsOf(f.begin(connector.RunOptions{}), scanT)
		if narrow.Rows != 2000 || narrow.BytesRead > whole.BytesRead/10 {
			t.Errorf("%s: one small column takes %+v, and all take %+v", table.Path, narrow, whole)
		}
	}
}

func TestBoundsAloneSkipTheFilesOfAnIcebergTable(t *testing.T) {
	l := newLake(t, t.TempDir())
	for id := range int64(3) {
		l.do(storeEvents(10*id, 10*id+1))
	}
	rows, stats := l.scan(l.begin(), connector.Scan{Source: "events", Where: connector.Eq("id", 11)})
	if len(rows) != 1 || stats.FilesRead != 1 || stats.FilesSkipped != 2 {
		t.Errorf("got %q, with %+v", rows, stats)
	}
}

func TestNoEffectLeavesTheRoot(t *testing.T) {
	outside := newFixture(t, local.Config{}, tree{"t.csv": "id\n1\n"})
	f := newFixture(t, local.Config{}, tree{"here.csv": "id\n1\n"})
	f.must(os.Symlink(outside.Root(), f.path("link")))
	outside.wantUntouched()
	for _, folder := range []string{"../" + filepath.Base(outside.Root()), outside.Root(), "link"} {
		there := folder + "/t.csv"
		all := []effects.Effect{
			effects.WriteFile{Path: there, Content: strings.NewReader("x"), Overwrite: true},
			effects.WriteFile{Path: "copy", Ref: connector.ContentRef{Resource: there}},
			effects.DeleteFile{Path: there},
			effects.Move{Path: there, Destination: "taken"},
			effects.Move{Path: "here.csv", Destination: folder + "/new/given"},
		}
		for _, table := range []local.Table{{Path: there}, {Path: folder + "/"}, {Path: folder + "/lake", Format: "iceberg"}} {
			table.Key = []string{"id"}
			f.must(f.Declare(table.Path, table))
			all = append(all,
				effects.StoreRows{Table: table.Path, Rows: idRows(2)},
				effects.CreateTable{Table: table.Path, Rows: idRows(2), Replace: true},
				effects.DeleteRows{Table: table.Path, Keys: idRows(1)})
		}
		for _, effect := range all {
			f.wantRefusal(effect, connector.ErrOutsideRoot, "")
		}
	}
}

func TestLimitsHoldForEveryKindOfTable(t *testing.T) {
	for _, table := range columnarTables {
		f := inMemory(t, local.Config{Tables: map[string]local.Table{"t": table}})
		f.storeRows("t", numberedRows(50_000))
		for _, limits := range []connector.Limits{{Rows: 49_999}, {Bytes: 100_000}} { // All metadata fits.
			_, err := f.rows(f.begin(connector.RunOptions{Limits: limits}), scanT)
			f.wantKind(err, connector.ErrLimit, "")
		}
	}
}
