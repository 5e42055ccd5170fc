package local_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

// Other programs' files that can be read can also be altered, and keep the values of their other columns.
func TestAlterTheCorpus(t *testing.T) {
	const maxBytes = 300 << 10
	altered := 0
	for _, folder := range []string{"parquet-testing", "csv-spectrum", "messy-csv", "messy-csv-vega"} {
		must(0, filepath.WalkDir(testenv.Corpus(t, folder), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || local.FormatOf(path) == "" || must(entry.Info()).Size() > maxBytes {
				return err
			}
			t.Run(entry.Name(), func(t *testing.T) {
				f := inMemory(t, withTableT(local.Table{Path: entry.Name()}))
				f.carryOut(effects.WriteFile{Path: entry.Name(), Content: strings.NewReader(string(must(os.ReadFile(path))))})
				read := func(columns []string) (names, rows []string, _ error) {
					run := f.begin(connector.RunOptions{Limits: connector.Limits{Bytes: 64 << 20}})
					reader, err := run.Read(t.Context(), connector.Scan{Source: "t", Columns: columns, Native: true})
					if err != nil {
						return nil, nil, err
					}
					for _, field := range reader.Schema().Fields() {
						names = append(names, field.Name)
					}
					rows, err = arrowtest.Rows(reader)
					return names, rows, err
				}
				names, _, err := read(nil)
				if err != nil {
					return // Some files are malformed on purpose.
				}
				dropped := min(1, len(names)-1)
				alter := effects.AlterTable{Table: "t", Drop: names[:dropped], Rename: renames(names[dropped], "renamed"), Add: typed("added", "decimal(5,1)")}
				_, want, _ := read(names[dropped:])
				for i := range want {
					want[i] += " | NULL"
				}
				f.carryOut(alter)
				newNames, got, err := read(nil)
				f.must(err)
				arrowtest.EqualRows(t, got, want)
				if !slices.Equal(newNames, slices.Concat([]string{"renamed"}, names[dropped+1:], []string{"added"})) {
					t.Errorf("the columns %q have become %q", names, newNames)
				}
				altered++
			})
			return nil
		}))
	}
	if t.Log(altered, "files"); altered < 40 {
		t.Error("too few files could be read")
	}
}
