package local_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

func TestPeersReadAlteredParquet(t *testing.T) {
	python, original := testenv.Python(t), t.TempDir()
	peers := func(args ...string) {
		t.Helper()
		if out, err := exec.CommandContext(t.Context(), python, append([]string{"testdata/alter.py"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	peers("write", original)
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"arrow": {Path: "arrow.parquet"}, "duck": {Path: "duck.parquet"}}}, nil)
	f.must(os.CopyFS(f.Root(), os.DirFS(original)))
	f.carryOut(effects.AlterTable{
		Table: "arrow", Drop: []string{"secret"},
		Rename: renames("id", "key", "name", "label", "wait", "pause", "counts", "totals"),
		Widen:  typed("small", "decimal(4,1)", "at", "timestamp", "point", "struct<x: int64, tags: array<string>, y: bool>", "day", "datetime"),
		Add:    typed("price", "decimal(10,2)", "extra", "struct<a: array<int64>, b: map<string, date>>"),
	}, effects.AlterTable{
		Table: "duck", Drop: []string{"secret"}, Rename: renames("id", "key", "name", "label"), Add: typed("price", "float64"),
	})
	peers("check", original, f.Root())
}

func TestPyicebergReadsAlteredTables(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	type row struct {
		ID    int32
		Kind  string
		At    time.Time        `berth:"at,timestamp(6)"`
		Price connector.Number `berth:"price,decimal(6,2)"`
		Note  string
	}
	at := time.Unix(86400, 0).UTC()
	rows := func() array.RecordReader {
		return connector.FromSlice([]row{{1, "a", at, "1.25", "old"}, {2, "b", at.AddDate(0, 0, 1), "2.50", "old"}})
	}
	l := newLake(t, t.TempDir())
	l.do(effects.CreateTable{Table: "t", Format: "iceberg", Rows: rows(), Partition: []string{"kind", "day(at)", "bucket(2, id)", "truncate(100, price)"}})
	var checks []icebergCheck
	for n, step := range []struct {
		effect effects.Effect
		where  string
	}{
		{effects.AlterTable{Table: "t", Rename: renames("kind", "sort", "at", "stamp")}, "sort = 'b'"},
		{effects.AlterTable{Table: "t", Widen: typed("id", "int64", "price", "decimal(20,2)")}, "id = 2"},
		{effects.AlterTable{Table: "t", Drop: []string{"note"}, Add: typed("note", "string", "tags", "array<string>")}, "note is null"},
		{effects.UpdateRows{Table: "t", Where: connector.Eq("id", 1), Set: []effects.Assignment{effects.Assign("note", "new")}}, "price < 2.00"},
	} {
		l.do(step.effect)
		for _, where := range []string{"true", step.where} {
			checks = append(checks, icebergCheck{fmt.Sprintf("t/metadata/v%d.metadata.json", n+2), where, l.cells(local.Table{Path: "t"}, where)})
			if len(checks[len(checks)-1].rows) == 0 {
				t.Errorf("no row has %s", where)
			}
		}
	}
	checkWithPyiceberg(t, l.Root(), checks)
}
