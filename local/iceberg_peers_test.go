package local_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

// pyiceberg runs a command of testdata/iceberg.py in a folder, and returns the words that it prints.
func pyiceberg(t *testing.T, dir string, args ...string) []string {
	t.Helper()
	script, _ := filepath.Abs("testdata/iceberg.py")
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Python(t), append([]string{script}, args...)...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return strings.Fields(string(out))
}

// An icebergCheck is rows that we read, for pyiceberg to read from the same metadata file.
type icebergCheck struct {
	metadata, where string
	rows            []string
}

func checkWithPyiceberg(t *testing.T, dir string, checks []icebergCheck) {
	t.Helper()
	out, args := newLake(t, t.TempDir()), []string{"dump"}
	for i, c := range checks {
		args = append(args, c.metadata, c.where, fmt.Sprintf("%s/%d.parquet", out.Root(), i))
	}
	pyiceberg(t, dir, args...)
	for i, c := range checks {
		t.Run(filepath.Base(c.metadata)+" "+c.where, func(t *testing.T) {
			arrowtest.EqualRows(t, out.cells(local.Table{Path: fmt.Sprint(i, ".parquet")}, "true"), c.rows)
		})
	}
}

func TestIcebergCorpus(t *testing.T) {
	t.Parallel()
	l := newLake(t, testenv.Corpus(t, "iceberg"))
	read := func(path string) []string { return l.cells(local.Table{Path: "data/" + path}, "true") }

	// pyiceberg fails on equality deletes, a vector with no Puffin footer, a snapshot with no
	// manifest list, and a timestamp that only the partition has; if that is false or 0, it reads
	// NULL. These rows are from the files, and from the names of their folders.
	answers := map[string][]string{
		"partition_bool": {`false | 67890 | "purchase"`, `true | 12345 | "click"`},
		"partition_decimal_bigint": {
			`-0.12345678901 | 888999 | "drag"`, `-5432.10987654321 | 654321 | "swipe"`, `-9876.54321098765 | 222333 | "view"`,
			`0.00000000000 | 987654 | "pinch"`, `0.00000000001 | 444555 | "scroll"`, `1.23456789012 | 67890 | "purchase"`,
			`123.45678901234 | 123456 | "drop"`, `1234.54321098765 | 111213 | "delete"`, `42.56378901234 | 12345 | "click"`,
			`9999.99999999999 | 666777 | "hover"`,
		},
		"partition_timestamptz/default.db/partition_timestamptz":                    {`2023-05-15T14:30:45 | 12345 | "click"`, `2023-08-22T09:15:20 | 67890 | "purchase"`},
		"equality_deletes/warehouse/mydb/mytable":                                   {`4 | "d" | 2025-01-04`, `5 | "e" | 2025-01-05`},
		"equality_deletes/warehouse/mydb/mytable_partitioned":                       {`1 | "a" | 2025-01-01`, `4 | "d" | 2025-01-04`, `5 | "e" | 2025-01-05`},
		"legacy_bare_deletion_vector/warehouse/default/legacy_bare_deletion_vector": {`1 | "legacy"`, `3 | "legacy"`},
		"iceberg_v1_deprecated/default/legacy_v1":                                   {`1 | "alpha" | 10`, `2 | "beta" | 20`, `3 | "alpha" | NULL`},
	}
	for path, want := range answers {
		arrowtest.EqualRows(t, want, read("persistent/"+path))
	}
	var spark []string
	parts, _ := filepath.Glob(l.Root() + "/data/iceberg/*/expected_results/last/data/*.parquet")
	for _, part := range parts {
		spark = append(spark, read(strings.TrimPrefix(part, l.Root()+"/data/"))...)
	}
	if slices.Sort(spark); len(spark) != 6592 {
		t.Fatalf("the answer has %d rows", len(spark))
	}
	arrowtest.EqualRows(t, spark, read("iceberg/generated_spec2_0_001/pyspark_iceberg_table"))

	newest := map[string]string{}
	for entry, err := range connector.ListFiles(t.Context(), l.begin(), "data/persistent/**/*.metadata.json") {
		l.must(err)
		newest[strings.TrimPrefix(filepath.Dir(filepath.Dir(entry.Path)), "data/persistent/")] = entry.Path
	}
	var checks []icebergCheck
	for path, metadata := range newest {
		if answers[path] == nil {
			checks = append(checks, icebergCheck{metadata, "true", read("persistent/" + path)})
		}
	}
	if len(checks) != 7 {
		t.Fatalf("found %d other tables", len(checks))
	}
	checkWithPyiceberg(t, l.Root(), checks)
}

func TestIcebergWrittenByPyiceberg(t *testing.T) {
	t.Parallel()
	l := newLake(t, t.TempDir())
	var checks []icebergCheck
	for _, metadata := range pyiceberg(t, l.Root(), "write", l.Root()) {
		table := local.Table{Path: filepath.Base(filepath.Dir(filepath.Dir(metadata))), Metadata: filepath.Base(metadata)}
		// pyiceberg fails on a filter by id, whose bounds are from before it was widened.
		for _, where := range []string{"true", "price >= 0.03 and price < 0.30"} {
			checks = append(checks, icebergCheck{metadata, where, l.cells(table, where)})
		}
	}
	checkWithPyiceberg(t, l.Root(), checks)
	if newest := l.cells(local.Table{Path: "v2"}, "true"); len(newest) != 18 || !slices.Equal(newest, checks[len(checks)-2].rows) {
		t.Errorf("the newest rows are %q", newest)
	}

	// Its manifests take our commits too, once the folder is its own catalog.
	l.must(l.Declare("t", local.Table{Path: "v2"}))
	remove := effects.DeleteRows{Table: "t", Where: connector.In("id", 1, 31)}
	if _, err := l.Preview(t.Context(), remove); !errors.Is(err, connector.ErrUnsupported) || !strings.Contains(err.Error(), "another catalog") {
		t.Fatalf("writing gives %v", err)
	}
	files, _ := filepath.Glob(l.Root() + "/v2/metadata/*.json")
	for _, file := range files {
		l.must(os.Rename(file, l.Root()+"/v2/metadata/v1.metadata.json"))
	}
	want := l.cells(local.Table{Path: "v2"}, "id NOT IN (1, 31)")
	l.do(remove)
	l.do(effects.CompactTable{Table: "t"})
	checkWithPyiceberg(t, l.Root(), []icebergCheck{{"v2/metadata/v2.metadata.json", "true", want}, {"v2/metadata/v3.metadata.json", "true", want}})
}

func TestPyicebergReadsEachEffect(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	type wide struct {
		ID    int64
		Name  *string
		At    time.Time        `berth:"at,timestamp(6)"`
		Day   time.Time        `berth:"day,date"`
		Price connector.Number `berth:"price,decimal(12,2)"`
		Score float64
		Flag  bool
		Blob  []byte
		Tags  []string
	}
	rows := func(from, to int64, name string) array.RecordReader {
		var all []wide
		for id := from; id < to; id++ {
			at := time.Unix((id-3)*40*3600, 0).UTC()
			all = append(all, wide{id, new(fmt.Sprint(name, id%2)), at, at.Truncate(24 * time.Hour), connector.Number(fmt.Sprint(id-3, ".25")), float64(id) / 2, id%2 == 0, []byte{byte(id)}, []string{name}})
			if id%5 == 4 {
				all[len(all)-1].Name = nil
			}
		}
		return connector.FromSlice(all)
	}
	l := newLake(t, t.TempDir())
	var checks, last []icebergCheck
	for i, partition := range [][]string{
		nil, {"name", "flag", "score"}, {"bucket(3, id)", "day(at)", "truncate(2, name)"},
		{"price", "at", "day", "blob"}, {"hour(at)", "month(day)", "truncate(200, price)", "bucket(2, name)"},
	} {
		name := fmt.Sprint("t", i)
		for n, effect := range []effects.Effect{
			effects.CreateTable{Table: name, Rows: rows(0, 6, "é"), Key: []string{"id"}, Format: "iceberg", Partition: partition},
			effects.StoreRows{Table: name, Rows: rows(6, 8, "stored")},
			effects.AppendRows{Table: name, Rows: rows(8, 10, "appended")},
			effects.UpsertRows{Table: name, Rows: rows(9, 12, "upserted")},
			effects.DeleteRows{Table: name, Keys: rows(1, 3, "")},
			effects.DeleteRows{Table: name, Where: connector.Eq("name", "stored0")},
			effects.UpdateRows{Table: name, Where: connector.Lt("id", 5), Set: []effects.Assignment{
				effects.Assign("name", "é1"), effects.Assign("price", 0.5), effects.Assign("at", "1969-12-31 23:00:00"), effects.AssignNull("flag"),
			}},
			effects.UpdateRows{Table: name, Rows: rows(4, 9, "set"), Set: []effects.Assignment{effects.AssignFrom("tags", "tags"), effects.AssignFrom("score", "id")}},
			effects.DeleteRows{Table: name, Keys: rows(10, 11, "upserted"), Match: []string{"tags", "score"}},
			effects.CompactTable{Table: name},
			effects.CreateTable{Table: name, Rows: rows(2, 9, "é"), Replace: true, Partition: []string{"year(at)"}},
		} {
			l.do(effect)
			wheres := []string{"true"}
			if n == 8 { // By our partitions and statistics, pyiceberg must not skip what matches.
				wheres = append(wheres, "id = 5", "name = 'é1'", "price < 1.00", "at < '1970-01-01T00:00:00+00:00'", "day >= '1970-01-02'", "name is null")
			}
			for _, where := range wheres {
				checks = append(checks, icebergCheck{fmt.Sprintf("%s/metadata/v%d.metadata.json", name, n+1), where, l.cells(local.Table{Path: name}, where)})
			}
		}
		last = append(last, icebergCheck{name + "/metadata/v12.metadata.json", "true", checks[len(checks)-1].rows})
	}
	checkWithPyiceberg(t, l.Root(), checks)
	for i := range last {
		l.do(effects.ExpireSnapshots{Table: fmt.Sprint("t", i), Before: time.Now().Add(time.Hour)})
	}
	checkWithPyiceberg(t, l.Root(), last)

	// Once another catalog commits to the table, a plan from before fails, and we read its rows.
	l.do(effects.CreateTable{Table: "spare", Rows: rows(0, 3, ""), Format: "iceberg"})
	stale := l.preview(effects.AppendRows{Table: "spare", Rows: rows(20, 21, "")})
	pyiceberg(t, l.Root(), "take_over", l.Root(), l.Root()+"/spare/metadata/v1.metadata.json")
	if _, err := l.Apply(t.Context(), stale); !errors.Is(err, connector.ErrConflict) || len(l.cells(local.Table{Path: "spare"}, "true")) != 2 {
		t.Errorf("after the table was taken over: %v", err)
	}
}
