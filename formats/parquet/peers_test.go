package parquet

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestReadsWhatPeersWrite(t *testing.T) {
	dir := t.TempDir()
	python(t, "write", dir)
	want := rowsOf(t, answer(filepath.Join(dir, "answer")))
	for seed, path := range must(filepath.Glob(filepath.Join(dir, "same-*"))) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table := must(open(t, must(os.ReadFile(path)), connector.Limits{}))
			if s := table.Layout().Schema.String(); strings.Contains(s, "large") || strings.Contains(s, "dictionary") {
				t.Errorf("a stored Arrow schema shows in %s", s)
			}
			arrowtest.EqualRows(t, want, rowsInSmallBatches(t, table))
			checkRanges(t, table, want, seed)
		})
	}
	large := rowsOf(t, answer(filepath.Join(dir, "large")))
	for _, path := range must(filepath.Glob(filepath.Join(dir, "large-*"))) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table := must(open(t, must(os.ReadFile(path)), connector.Limits{}))
			arrowtest.EqualRows(t, large, rowsOf(t, scan(t, table, connector.Scan{})))
			arrowtest.EqualRows(t, large[500:501], rowsOf(t, scan(t, table, connector.Scan{Where: must(connector.ParseFilter("id = 500"))})))
		})
	}
	t.Run("INT96", func(t *testing.T) {
		arrowtest.EqualRows(t, []string{
			"2020-01-01T00:00:00 | 1970-01-01T00:00:00.000000001 | []",
			"NULL | NULL | [2020-01-01T00:00:00]",
			"1500-01-01T00:00:00 | 1969-12-31T23:59:59.999999999 | []",
			"9999-12-31T01:02:03.000004 | 2262-04-11T23:47:16.854775807 | [NULL, 1500-01-01T00:00:00, 9999-12-31T01:02:03.000004]",
		}, rowsOf(t, read(t, must(os.ReadFile(filepath.Join(dir, "int96.parquet"))))))
	})
}

func TestPeersReadWhatWeWrite(t *testing.T) {
	// What a peer has no type for, or turns into another.
	beyond := map[string][]string{
		"polars": {"decimal256(76", "json"},
		"duckdb": {"decimal256(76", "uuid", "timestamp[ns, tz", "time64[ns"},
	}
	dir, types := t.TempDir(), allTypes()
	var want [][]string
	for i, dt := range types {
		r := arrowtest.New(t, i)
		file := write(t, batchOf(t, r.Array(dt, 500)))
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".parquet")), file, 0o600))
		want = append(want, rowsOf(t, read(t, file)))
	}
	peers := []string{"pyarrow", "polars", "duckdb"}
	python(t, append([]string{"read", dir, dir}, peers...)...)
	for _, peer := range peers {
	types:
		for i, dt := range types {
			for _, name := range beyond[peer] {
				if strings.Contains(dt.String(), name) {
					continue types
				}
			}
			t.Run(peer+"/"+dt.String(), func(t *testing.T) {
				path := filepath.Join(dir, fmt.Sprint(i, ".parquet.", peer))
				if why, err := os.ReadFile(path + ".error"); err == nil {
					t.Fatalf("%s", why)
				}
				arrowtest.EqualRows(t, want[i], rowsAs(t, answer(path), storableType(dt)))
			})
		}
	}
}

func allTypes() []arrow.DataType {
	var types []arrow.DataType
	for _, typ := range arrowtest.Types {
		types = append(types, typ.Arrow())
	}
	return append(types, arrowtest.NativeTypes...)
}
