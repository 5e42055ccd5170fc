package parquet

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

func corpus(t *testing.T, pattern string) []string {
	paths := must(filepath.Glob(testenv.Corpus(t, "parquet-testing/data/"+pattern)))
	if len(paths) == 0 {
		t.Fatalf("the corpus has no %s", pattern)
	}
	return paths
}

func TestCorpusReadsAsInPyarrow(t *testing.T) {
	// pyarrow refuses these, so their rows are listed here.
	known := map[string][]string{
		"incorrect_map_schema.parquet": {`[{"parent", "another"}, {"name", "report"}]`},
	}
	paths, answers := corpus(t, "*.parquet"), t.TempDir()
	python(t, "read", filepath.Dir(paths[0]), answers, "pyarrow")
	for _, path := range paths {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			got := read(t, must(os.ReadFile(path)))
			defer got.Release()
			got.Retain()
			if why, err := os.ReadFile(filepath.Join(answers, name+".pyarrow.error")); err == nil {
				t.Logf("pyarrow: %s", why)
				arrowtest.EqualRows(t, known[name], rowsOf(t, got))
				return
			}
			want := answer(filepath.Join(answers, name+".pyarrow"))
			for i, f := range want.Schema().Fields() {
				if g := got.Schema().Field(i); g.Name != f.Name || !arrow.IsNested(f.Type.ID()) && !arrow.TypeEqual(g.Type, storableType(f.Type)) {
					t.Errorf("field %v, want %v", g, f)
				}
			}
			arrowtest.EqualRows(t, rowsOf(t, want), rowsOf(t, got))
		})
	}
}

func TestCorpusMatchesItsAnswers(t *testing.T) {
	for _, path := range corpus(t, "*_expect.csv") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			got := read(t, must(os.ReadFile(strings.TrimSuffix(path, "_expect.csv")+".parquet")))
			var want []string
			for _, record := range must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(path))))).ReadAll())[1:] {
				for i, cell := range record {
					if cell == "" {
						record[i] = "NULL"
					} else if got.Schema().Field(i).Type.ID() == arrow.STRING {
						record[i] = strconv.Quote(cell)
					}
				}
				want = append(want, strings.Join(record, " | "))
			}
			arrowtest.EqualRows(t, want, rowsOf(t, got))
		})
	}
}
