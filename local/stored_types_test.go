package local_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

type stockRow struct {
	Code  string
	Count int64
}

// readStock reads a path on a connection that has not seen it before.
func readStock(t *testing.T, f *localtest.Fixture, path, options string) ([]stockRow, error) {
	t.Helper()
	f.Reopen()
	run, err := f.Begin(t.Context(), connector.RunOptions{Sources: []string{}})
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	rows, err := run.Read(t.Context(), connector.Scan{Path: path, Options: []byte(options)})
	if err != nil {
		return nil, err
	}
	return collectRows[stockRow](rows)
}

// storedStock returns a fixture whose table t holds one row, and the path of the file that has it.
func storedStock(t *testing.T, table local.Table) (f *localtest.Fixture, file string) {
	table.Key = []string{"code"}
	if strings.HasSuffix(table.Path, "/") {
		table.Format = "csv"
	}
	f = localtest.New(t, local.Config{Tables: map[string]local.Table{"t": table}}, nil)
	localtest.Store(f, "t", []stockRow{{"1.1", 5}})
	for name := range f.Files("") {
		file = name
	}
	return f, file
}

func editByHand(f *localtest.Fixture, file, old, replacement string) {
	f.Write(localtest.Files{file: strings.Replace(f.Files(file)[file], old, replacement, 1)})
	f.Reopen()
}

func TestStoredTypesOutlastAnEditByHand(t *testing.T) {
	for _, path := range []string{"t.csv", "t.tsv", "t/"} {
		for name, edit := range map[string][2]string{"a cell": {"5", "6"}, "a title": {"code", "Stock list\n\ncode"}, "a byte-order mark": {"code", "\uFEFFcode"}} {
			t.Run(path+" "+name, func(t *testing.T) {
				f, file := storedStock(t, local.Table{Path: path})
				editByHand(f, file, edit[0], edit[1])
				previewAndApply(t, f, effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]stockRow{{"1.10", 7}})})
				localtest.WantRows(f, "t", []struct{ Code string }{{"1.1"}, {"1.10"}})
			})
		}
	}
}

func TestAFileThatNoLongerFitsItsStoredTypesFailsAndHasAWayOut(t *testing.T) {
	for _, path := range []string{"t.csv", "t.jsonl", "t/"} {
		for name, edit := range map[string][2]string{"a fraction": {"5", "5.5"}, "a renamed column": {"code", "sku"}} {
			t.Run(path+" "+name, func(t *testing.T) {
				f, file := storedStock(t, local.Table{Path: path})
				editByHand(f, file, edit[0], edit[1])
				_, err := readStock(t, f, path, "{}")
				if !errors.Is(err, connector.ErrParse) || !strings.Contains(err.Error(), "no longer fits its stored types") {
					t.Fatalf("got %v", err)
				}
				rows := scanRows(t, f, connector.Scan{Path: path, Columns: []string{"count"}, Options: []byte(`{"ignore_stored_types": true}`)})
				if counts, err := collectRows[float64](rows); err != nil || len(counts) != 1 {
					t.Errorf("ignoring the stored types: got %v, %v", counts, err)
				}
				localtest.Store(f, "t", []stockRow{{"2.0", 1}})
				localtest.WantRows(f, "t", []stockRow{{"2.0", 1}})
			})
		}
	}
}

func TestStoredTypesEndWhenAnEffectTakesTheFileAway(t *testing.T) {
	const other = "name\nAnn\n"
	for _, effect := range []effects.Effect{
		effects.DeleteFile{Path: "t.csv"},
		effects.Move{Path: "t.csv", Destination: "old.csv"},
		effects.WriteFile{Path: "t.csv", Content: strings.NewReader(other), Overwrite: true},
	} {
		f, _ := storedStock(t, local.Table{Path: "t.csv"})
		previewAndApply(t, f, effect)
		f.Write(localtest.Files{"t.csv": other})
		wantCollected(t, scanRows(t, f, connector.Scan{Path: "t.csv"}), "Ann")
	}
}

func TestAMoveTakesAlongTheTypesOfAnEditedFile(t *testing.T) {
	f, file := storedStock(t, local.Table{Path: "t.csv"})
	editByHand(f, file, "5", "6")
	previewAndApply(t, f, effects.Move{Path: file, Destination: "moved.csv"})
	rows := scanRows(t, f, connector.Scan{Path: "moved.csv"})
	defer rows.Release()
	if columns, _ := connector.ColumnsOf(rows.Schema()); columns[0].Type != connector.String {
		t.Errorf("got %v", columns)
	}
}

func TestNoFlippedBitInTheRecordOfStoredTypesChangesARead(t *testing.T) {
	f, _ := storedStock(t, local.Table{Path: "t.csv"})
	records, _ := filepath.Glob(filepath.Join(f.Root(), ".berth/v1/attached/*"))
	intact, err := os.ReadFile(records[0])
	if err != nil || len(records) != 1 {
		t.Fatal(records, err)
	}
	flip := func(at int) {
		damaged := slices.Clone(intact)
		damaged[at] ^= 1 << (at % 7)
		if err := os.WriteFile(records[0], damaged, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for at := range intact {
		flip(at)
		run, err := f.Begin(t.Context(), connector.RunOptions{Sources: []string{}})
		if err != nil {
			t.Fatal(err)
		}
		found, err := run.Describe(t.Context(), connector.Scan{Path: "t.csv"})
		run.Close()
		if err == nil {
			if columns, _ := connector.ColumnsOf(found.Schema); !slices.Equal(columns, connector.Columns{{Name: "code", Type: connector.String}, {Name: "count", Type: connector.Int64}}) {
				t.Fatalf("byte %d: got the columns %v", at, columns)
			}
		} else if !errors.Is(err, connector.ErrParse) || !strings.Contains(err.Error(), "is damaged; store over the file") {
			t.Fatalf("byte %d: got %v", at, err)
		}
	}
	flip(len(intact) / 2)
	if _, err := readStock(t, f, "t.csv", `{"ignore_stored_types": true}`); err != nil {
		t.Errorf("ignoring the stored types: %v", err)
	}
	localtest.Store(f, "t", []stockRow{{"2.0", 1}})
	localtest.WantRows(f, "t", []stockRow{{"2.0", 1}})
}

func TestTypesStoredWithoutAChecksumOutlastAnEdit(t *testing.T) {
	f := localtest.New(t, local.Config{}, nil)
	if err := os.CopyFS(f.Root(), os.DirFS("testdata/stored/v1/root")); err != nil {
		t.Fatal(err)
	}
	describe := func() string {
		rows := scanRows(t, f, connector.Scan{Path: "prices.csv"})
		defer rows.Release()
		columns, _ := connector.ColumnsOf(rows.Schema())
		return fmt.Sprint(columns)
	}
	before := describe()
	editByHand(f, "prices.csv", "\n", "\n\n")
	if after := describe(); after != before {
		t.Errorf("got %s, want %s", after, before)
	}
}
