package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/local"
)

func (f fixture) carryOut(items ...effects.Effect) *effects.Plan {
	f.t.Helper()
	plan, err := f.Preview(f.t.Context(), items...)
	f.must(err)
	_, err = f.Apply(f.t.Context(), plan)
	f.must(err)
	return plan
}

func (f fixture) storeRows(table string, rows array.RecordReader) *effects.Plan {
	f.t.Helper()
	return f.carryOut(effects.StoreRows{Table: table, Rows: rows})
}

func (f fixture) wantRefusal(item effects.Effect, kind error, text string) {
	f.t.Helper()
	_, err := f.Preview(f.t.Context(), item)
	f.wantKind(err, kind, text)
}

func (f fixture) wantFile(name, want string) {
	f.t.Helper()
	if got, err := os.ReadFile(f.path(name)); err != nil || string(got) != want {
		f.t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
	}
}

// inMemory is a fixture whose syncs cost nothing. Only effects can write its files.
func inMemory(t *testing.T, config local.Config) fixture {
	t.Helper()
	running := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, running) })
	conn, err := local.OpenSimulated(config, vfstest.New())
	f := fixture{conn, t}
	f.must(err)
	t.Cleanup(func() { f.must(conn.Close()) })
	return f
}

// reopen opens another connection, on the same root or on a folder of it.
func (f fixture) reopen(config local.Config) fixture {
	f.t.Helper()
	config.Root = f.path(config.Root)
	conn, err := local.Open(config)
	f.must(err)
	f.t.Cleanup(func() { f.must(conn.Close()) })
	return fixture{conn, f.t}
}

func (f fixture) readSource(scan connector.Scan) *connector.Reader {
	f.t.Helper()
	rows, err := f.begin(connector.RunOptions{Sources: []string{}}).Read(f.t.Context(), scan)
	f.must(err)
	return rows
}

func TestAStoredTableReadsBackWithItsTypes(t *testing.T) {
	for _, path := range []string{"out/t.csv", "t.tsv", "t.jsonl", "t.parquet"} {
		t.Run(path, func(t *testing.T) {
			f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: path}}}, nil)
			for seed := range 12 {
				r := arrowtest.New(t, seed)
				r.Finite = true
				schema := r.Columns().Schema()
				batches := r.Batches(schema, seed*seed)
				f.storeRows("t", arrowtest.Reader(t, schema, batches...))
				arrowtest.Equal(t, arrowtest.Reader(t, schema, batches...), f.readSource(connector.Scan{Source: "t"}))
			}
		})
	}
}

func TestStoredTypesApplyInACopyOfTheRootAndAfterAnEdit(t *testing.T) {
	type code struct{ Code string }
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}, nil)
	f.storeRows("t", connector.FromSlice([]code{{"12"}}))
	copied := newFixture(t, local.Config{}, nil)
	copied.must(os.CopyFS(copied.Root(), os.DirFS(f.Root())))
	f.write("t.csv", "Code\n13\n")
	for _, f := range []fixture{copied, f} {
		rows := f.readSource(connector.Scan{Path: "t.csv"})
		if rows.Release(); rows.Schema().Field(0).Type.ID() != arrow.STRING {
			t.Errorf("got %v, want a string", rows.Schema())
		}
	}
}

func TestAPlanShowsTheChangeOfColumns(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}, map[string]string{"t.csv": "id,paid\nx,true\n"})
	text := f.storeRows("t", numberedRows(3)).String()
	for _, want := range []string{"t at t.csv (csv)", "3 rows, 23 bytes, sha256:", "REPLACES  15 bytes", "id string -> int64", "adds      name string", "DROPS     paid bool"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestPreviewRefusesRowsAndReleasesThem(t *testing.T) {
	declare := func(name string, t connector.Type) formats.Options {
		return formats.Options{Columns: connector.Columns{{Name: name, Type: t}}}
	}
	for _, c := range []struct {
		table local.Table
		kind  error
		text  string
	}{
		{local.Table{Path: "out/t.csv", Key: []string{"id"}}, connector.ErrInvalid, "rows 1 and 3 have the same key"},
		{local.Table{Path: "out/t.parquet", Key: []string{"id", "name"}}, connector.ErrInvalid, `row 2: key column "name" is NULL`},
		{local.Table{Path: "out/t.csv", Key: []string{"key"}}, connector.ErrInvalid, `"key"`},
		{local.Table{Path: "out/t.jsonl", Options: declare("other", connector.Int64)}, connector.ErrInvalid, `"other"`},
		{local.Table{Path: "out/t.csv", Options: declare("id", connector.Decimal(1, 0))}, connector.ErrInvalid, `"10"`},
		{local.Table{Path: "t.csv"}, connector.ErrOutsideRoot, "writable"},
		{local.Table{Path: "out/link/t.csv"}, connector.ErrOutsideRoot, "writable"},
		{local.Table{Path: "../t.csv"}, connector.ErrOutsideRoot, ".."},
	} {
		tables := map[string]local.Table{"t": c.table, "good": {Path: "out/good.csv"}}
		f := newFixture(t, local.Config{Tables: tables, Writable: []string{"out/**"}}, map[string]string{"in.csv": "id,name\n10,a\n2,\n10,c\n", "out/keep": ""})
		f.must(os.Symlink("..", f.path("out/link")))
		store := func(table string) effects.Effect {
			return &effects.StoreRows{Table: table, Rows: f.readSource(connector.Scan{Path: "in.csv"})}
		}
		_, err := f.Preview(t.Context(), store("good"), store("t"), store("undeclared"))
		f.wantKind(err, c.kind, c.text)
		if left, _ := filepath.Glob(f.path(".berth/v1/plans/*")); len(left) > 0 {
			t.Errorf("%q is left", left)
		}
	}
}

func TestRowsThatWereReadAlreadyAreNotAnEmptyTable(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"a": {Path: "a.csv"}, "b": {Path: "b.csv"}}}, map[string]string{"a.csv": "id\n1\n"})
	rows := numberedRows(1)
	_, err := f.Preview(t.Context(), effects.StoreRows{Table: "a", Rows: rows}, effects.StoreRows{Table: "b", Rows: rows})
	f.wantKind(err, connector.ErrInvalid, "same Rows")
	rows = f.readSource(connector.Scan{Source: "a"})
	rows.Next()
	_, err = f.Preview(t.Context(), effects.StoreRows{Table: "a", Rows: rows})
	f.wantKind(err, connector.ErrInvalid, "already read")
}

func TestRowsReadFromTheSameFileImplyItsVersion(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}, map[string]string{"t.csv": "id\n1\n2\n"})
	f.must(os.Symlink("t.csv", f.path("alias.csv")))
	f.storeRows("t", f.readSource(connector.Scan{Source: "t", Limit: 1}))
	rows := f.readSource(connector.Scan{Path: "alias.csv"})
	f.write("t.csv", "id\n9\n")
	_, err := f.Preview(t.Context(), effects.StoreRows{Table: "t", Rows: rows})
	f.wantKind(err, connector.ErrConflict, "has changed since it was read")
}

func TestAVersionIsImpliedByTheFileAndNotByItsConnection(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}, map[string]string{"t.csv": "id\n1\n", "sub/t.csv": "id\n2\n"})
	f.storeRows("t", f.reopen(local.Config{Root: "sub"}).readSource(connector.Scan{Path: "t.csv"}))
	f.wantFile("t.csv", "id\n2\n")
	rows := f.reopen(local.Config{Name: "parent", Root: ".."}).readSource(connector.Scan{Path: filepath.Base(f.Root()) + "/t.csv"})
	f.write("t.csv", "id\n9\n")
	f.wantRefusal(effects.StoreRows{Table: "t", Rows: rows}, connector.ErrConflict, "has changed")
}

func TestRowsThatHaveFailedSayWhy(t *testing.T) {
	declared := formats.Options{Columns: connector.Columns{{Name: "other", Type: connector.Int64}}}
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv", Options: declared}}}, nil)
	rows := idRows(make(chan int))
	f.wantRefusal(effects.StoreRows{Table: "t", Rows: rows}, rows.Err(), "chan")
}

func TestADeclaredTimestampKeepsItsStoredDigits(t *testing.T) {
	declared := formats.Options{Columns: connector.Columns{{Name: "at", Type: connector.Timestamp}}, Sample: 1}
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv", Options: declared}}}, nil)
	schema := connector.Columns{{Name: "at", Type: connector.Timestamp.WithDigits(9)}}.Schema()
	values := arrowtest.FromJSON(t, schema.Field(0).Type, fmt.Sprintf("[0, %d]", time.Hour+1))
	batch := array.NewRecordBatch(schema, []arrow.Array{values}, 2)
	defer batch.Release()
	f.storeRows("t", arrowtest.Reader(t, schema, batch))
	arrowtest.Equal(t, arrowtest.Reader(t, schema, batch), f.readSource(connector.Scan{Source: "t"}))
}
