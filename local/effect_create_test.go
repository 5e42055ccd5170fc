package local_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

func (f fixture) effectsBySource() map[string][]string {
	f.t.Helper()
	sources, err := f.Sources(f.t.Context())
	f.must(err)
	kinds := map[string][]string{}
	for _, s := range sources {
		kinds[s.Name] = s.Effects
	}
	return kinds
}

func TestACreatedTableComesAndGoesWithItsFile(t *testing.T) {
	f := newFixture(t, local.Config{}, nil)
	other := f.reopen(local.Config{})
	plan, err := f.Preview(t.Context(), effects.CreateTable{Table: "t", Rows: numberedRows(2), Key: []string{"id"}})
	f.must(err)
	if _, listed := other.effectsBySource()["t"]; listed {
		t.Error("a preview has declared the table")
	}
	_, err = f.Apply(t.Context(), plan)
	f.must(err)
	if kinds := other.effectsBySource()["t"]; !slices.Contains(kinds, "upsert_rows") {
		t.Errorf("the table takes %q", kinds)
	}
	pinned := other.begin(connector.RunOptions{})
	f.carryOut(effects.DeleteFile{Path: "t.parquet"})
	other.wantRows(pinned, connector.Scan{Source: "t"}, "1 | n1\n2 | n2")
	_, err = other.Table("t")
	f.wantKind(err, connector.ErrNotFound, `"t"`)
	f.carryOut(effects.CreateTable{Table: "t", Rows: numberedRows(1), Format: "csv"})
	f.wantFile("t.csv", "id,name\n1,n1\n")
}

func TestCreateRefusesWhatIsTakenOrUnsafe(t *testing.T) {
	tables := map[string]local.Table{"mine": {Path: "data/m.csv"}}
	f := newFixture(t, local.Config{Tables: tables}, map[string]string{"stray.parquet": "x"})
	f.carryOut(effects.CreateTable{Table: "made", Rows: numberedRows(1), Format: "csv"})
	for _, name := range []string{"mine", "made", "stray", "files"} {
		f.wantRefusal(effects.CreateTable{Table: name, Rows: numberedRows(1)}, connector.ErrExists, name)
	}
	for _, name := range []string{"", "..", "a/b", ".berth", "-x", "a b", "a*", "NUL", "a\n", strings.Repeat("x", 101)} {
		f.wantRefusal(effects.CreateTable{Table: name, Rows: numberedRows(1)}, connector.ErrInvalid, "its name")
	}
	f.wantRefusal(effects.CreateTable{Table: "made", Rows: numberedRows(1), Format: "parquet", Replace: true}, connector.ErrInvalid, "in place")
	f.carryOut(effects.CreateTable{Table: "mine", Rows: numberedRows(1), Replace: true})
	f.wantFile("data/m.csv", "id,name\n1,n1\n")
	if table, _ := f.reopen(local.Config{Tables: map[string]local.Table{"made": {Path: "x.csv"}}}).Table("made"); table.Path != "x.csv" {
		t.Errorf("got %+v", table)
	}
}

func TestOneNameIsNotCreatedInTwoFormats(t *testing.T) {
	f := newFixture(t, local.Config{}, nil)
	late, err := f.Preview(t.Context(), effects.CreateTable{Table: "t", Rows: numberedRows(1), Format: "csv"})
	f.must(err)
	f.carryOut(effects.CreateTable{Table: "t", Rows: numberedRows(2)})
	outcomes, err := f.Apply(t.Context(), late)
	f.wantKind(err, connector.ErrConflict, "t.parquet")
	if _, err := os.Stat(f.path("t.csv")); err == nil || outcomes[0].Status != effects.Failed {
		t.Errorf("got %v, and the file is there: %v", outcomes, err == nil)
	}
}

func TestSourcesTellWhatIsAllowed(t *testing.T) {
	tables := map[string]local.Table{"closed": {Path: "t.csv", Key: []string{"id"}}, "keyless": {Path: "out/t.csv"}}
	kinds := newFixture(t, local.Config{Tables: tables, Writable: []string{"out/**"}}, nil).effectsBySource()
	if kinds["closed"] != nil || !slices.Contains(kinds["keyless"], "update_rows") || slices.Contains(kinds["keyless"], "upsert_rows") || len(kinds["files"]) != 3 {
		t.Errorf("got %q", kinds)
	}
}
