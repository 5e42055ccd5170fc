package localtest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

type labelled struct {
	ID    int64
	Label string
}

func TestStoreReplacesAnIcebergTable(t *testing.T) {
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"events": {Path: "events", Format: "iceberg", Key: []string{"id"}}}}, nil)
	localtest.Store(f, "events", []labelled{{1, "a"}, {2, "b"}})
	localtest.Store(f, "events", []labelled{{3, "c"}})
	localtest.WantRows(f, "events", []labelled{{3, "c"}})
}

func TestParquetIsWrittenWithTheTablesCompression(t *testing.T) {
	const zstdMagic = "\x28\xb5\x2f\xfd"
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{
		"plain":  {Path: "t.parquet"},
		"packed": {Path: "t.parquet", Options: formats.Options{Compression: "zstd"}},
	}}, nil)
	isZstd := func() bool { return strings.Contains(f.Files("t.parquet")["t.parquet"], zstdMagic) }
	localtest.Store(f, "packed", []labelled{{1, "a"}})
	if !isZstd() {
		t.Error("a store did not use Zstandard")
	}
	localtest.Store(f, "plain", []labelled{{1, "a"}})
	if isZstd() {
		t.Error("a store used Zstandard unasked")
	}
	applyThroughJSON(t, f, effects.AppendRows{Table: "packed", Rows: connector.FromSlice([]labelled{{2, "b"}})})
	if !isZstd() {
		t.Error("an append did not use Zstandard")
	}
	localtest.WantRows(f, "plain", []labelled{{1, "a"}, {2, "b"}})
}

func TestOptionsOfAnotherFormatAreRefused(t *testing.T) {
	f := localtest.New(t, local.Config{}, nil)
	for name, table := range map[string]local.Table{
		"separator":   {Path: "a.parquet", Options: formats.Options{Separator: ";"}},
		"zip":         {Path: "a.parquet", Options: formats.Options{Compression: "zip"}},
		"sheet":       {Path: "in/*.csv", Options: formats.Options{Sheet: "Orders"}},
		"header_row":  {Path: "a.txt", Format: "JSONL", Options: formats.Options{HeaderRow: new(0)}},
		"encoding":    {Path: "a.xlsx", Options: formats.Options{Encoding: "latin1"}},
		"compression": {Path: "events", Format: "iceberg", Options: formats.Options{Compression: "zstd"}},
		"not UTF-8":   {Path: "a.csv", Options: formats.Options{NullValues: []string{"\xff"}}},
	} {
		if err := f.Declare("t", table); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := f.Declare("mixed", local.Table{Path: "in", Options: formats.Options{Separator: ";", Sheet: "Orders"}}); err != nil {
		t.Errorf("a folder of any formats: %v", err)
	}
}

// throughJSON returns a value as it is after it has been saved and loaded.
func throughJSON[T any](t *testing.T, value T) (loaded T) {
	t.Helper()
	var saved bytes.Buffer
	if err := errors.Join(json.NewEncoder(&saved).Encode(value), json.NewDecoder(&saved).Decode(&loaded)); err != nil {
		t.Fatal(err)
	}
	return loaded
}

// applyThroughJSON returns the paths that a saved plan and its outcomes show.
func applyThroughJSON(t *testing.T, f *localtest.Fixture, items ...effects.Effect) (planned, reported []string) {
	t.Helper()
	plan, err := f.Preview(t.Context(), items...)
	if err != nil {
		t.Fatal(err)
	}
	plan = throughJSON(t, plan)
	f.Reopen()
	if _, err := f.Apply(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	outcomes, err := f.Reconcile(t.Context(), plan.ID)
	if err != nil {
		t.Fatal(err)
	}
	for i, outcome := range outcomes {
		planned, reported = append(planned, plan.Items[i].Path), append(reported, outcome.Path)
	}
	return planned, reported
}

func TestPathsKeepBytesThatAreNotUTF8(t *testing.T) {
	paths := []string{"caf\xe8.csv", "caf\xe9.csv"}
	f := localtest.New(t, local.Config{Tables: map[string]local.Table{"grave": {Path: paths[0]}, "acute": {Path: paths[1]}}}, nil)
	if err := os.WriteFile(filepath.Join(f.Root(), "\xff"), nil, 0o600); err != nil {
		t.Skipf("this file system takes only UTF-8: %v", err)
	}
	planned, reported := applyThroughJSON(t, f,
		effects.StoreRows{Table: "grave", Rows: connector.FromSlice([]labelled{{1, "1.10"}})},
		effects.StoreRows{Table: "acute", Rows: connector.FromSlice([]labelled{{2, "2.20"}})})
	if !slices.Equal(planned, paths) || !slices.Equal(reported, paths) {
		t.Errorf("the plan has %q, and the outcomes %q", planned, reported)
	}
	localtest.WantRows(f, "grave", []labelled{{1, "1.10"}})
	localtest.WantRows(f, "acute", []labelled{{2, "2.20"}})
}

func TestOtherTextThatIsNotUTF8IsRefused(t *testing.T) {
	f := localtest.New(t, local.Config{}, localtest.Files{"a.csv": "id\n1\n"})
	_, err := f.Preview(t.Context(), effects.CreateTable{Table: "caf\xe9", Rows: connector.FromSlice([]labelled{{1, "a"}})})
	if !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("the name of a table: %v", err)
	}
	run, err := f.Begin(t.Context(), connector.RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	for _, options := range []string{"{\"null_values\": [\"\xff\"]}", `{"sheet": "Orders"}`} {
		if _, err := run.Describe(t.Context(), connector.Scan{Path: "a.csv", Options: []byte(options)}); !errors.Is(err, connector.ErrInvalid) {
			t.Errorf("the options %q: %v", options, err)
		}
	}
}
