package local_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

var (
	oneTable = local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}
	scanT    = connector.Scan{Source: "t"}
)

func TestFormatFollowsTheExtension(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "export.txt", Format: "csv"}}}, map[string]string{
		"export.txt": "id,name\n1,n1\n",
	})
	run := f.begin(connector.RunOptions{})
	f.wantRows(run, scanT, "1 | n1")
	for _, name := range []string{"a.csv", "a.TSV", "a.parquet", "a.Pq", "a.jsonl", "a.ndjson", "[x] é/*.CSV"} {
		f.write(name, encoded(t, name, numberedRows(2)))
		f.wantRows(run, connector.Scan{Path: name}, "1 | n1\n2 | n2")
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	f := newFixture(t, oneTable, map[string]string{"t.csv": "id\n1\n"})
	f.must(os.Chmod(f.Root(), 0o500))
	t.Cleanup(func() { f.must(os.Chmod(f.Root(), 0o700)) })
	f.wantUntouched()
	run := f.begin(connector.RunOptions{})
	f.wantRows(run, scanT, "1")
	f.wantRows(run, connector.Scan{Source: connector.Contents, Columns: []string{"path", "media_type"}}, "t.csv | text/csv")
}

func TestBeginPinsDeclaredTablesAndTheRestIsPinnedAtFirstUse(t *testing.T) {
	f := newFixture(t, oneTable, map[string]string{"t.csv": "id\n1\n", "u.csv": "id\n1\n"})
	run, lazy := f.begin(connector.RunOptions{}), f.begin(connector.RunOptions{Sources: []string{connector.Files}})
	f.write("t.csv", "id\n2\n")
	f.write("u.csv", "id\n2\n")
	f.wantRows(run, connector.Scan{Path: "u.csv"}, "2")
	f.must(os.Remove(f.path("u.csv")))

	f.wantRows(run, scanT, "1")
	f.wantRows(run, connector.Scan{Path: "./t.csv"}, "1")
	f.wantRows(run, connector.Scan{Path: "u.csv"}, "2")
	f.wantRows(lazy, scanT, "2")
	f.wantRows(lazy, connector.Scan{Source: connector.Files, Columns: []string{"path"}}, "t.csv\nu.csv")

	before, err := run.Describe(t.Context(), scanT)
	f.must(err)
	after, err := lazy.Describe(t.Context(), scanT)
	f.must(err)
	if before.Origin.Version == after.Origin.Version || before.Origin.Resource != "t.csv" || before.Format != "csv" {
		t.Errorf("described as %+v, and then %+v", before, after)
	}
}

func TestLargeTableOverwrittenInPlaceFailsAsChanged(t *testing.T) {
	for _, name := range []string{"t.csv", "t.jsonl", "t.parquet"} {
		content := encoded(t, name, numberedRows(300_000))
		f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: name}}}, map[string]string{name: content})
		opened, unopened := f.begin(connector.RunOptions{}), f.begin(connector.RunOptions{})
		f.wantRows(opened, connector.Scan{Source: "t", Limit: 1}, "1 | n1")
		f.write(name, content)
		for _, run := range []connector.Run{opened, unopened} {
			_, err := f.rows(run, scanT)
			f.wantKind(err, connector.ErrChanged, name)
		}
	}
}

func TestInferredTypesStayFixedForTheConnection(t *testing.T) {
	f := newFixture(t, oneTable, map[string]string{"t.csv": "zip,n\n00501,1\n"})
	f.wantRows(f.begin(connector.RunOptions{}), scanT, "00501 | 1")

	f.write("t.csv", "zip,n,new\n10001,2,true\n")
	found, err := f.begin(connector.RunOptions{}).Describe(t.Context(), scanT)
	f.must(err)
	want := connector.Columns{{Name: "zip", Type: connector.String}, {Name: "n", Type: connector.Int64}, {Name: "new", Type: connector.Bool}}
	if !found.Schema.Equal(want.Schema()) {
		t.Errorf("got %v", found.Schema)
	}

	f.write("t.csv", "zip,n\n10001,2.5\n")
	run := f.begin(connector.RunOptions{})
	_, err = f.rows(run, scanT)
	f.wantKind(err, connector.ErrParse, "2.5")
	f.wantRows(run, connector.Scan{Path: "t.csv", Columns: []string{"zip"}}, "10001")
}

func TestCloseStopsReaders(t *testing.T) {
	content := "id\n" + strings.Repeat("1234567\n", 1<<20)
	for _, whole := range []bool{false, true} {
		f := newFixture(t, oneTable, map[string]string{"t.csv": content})
		run := f.begin(connector.RunOptions{})
		rows, err := run.Read(t.Context(), scanT)
		f.must(err)
		_, err = run.Read(t.Context(), connector.Scan{Source: connector.Files}) // It is never released.
		f.must(err)
		file, err := run.Open(t.Context(), connector.ContentRef{Resource: "t.csv"})
		f.must(err)
		rows.Next()
		if whole {
			f.must(f.Close())
		} else {
			f.must(run.Close())
		}

		_, err = arrowtest.Rows(rows)
		f.wantKind(err, connector.ErrInvalid, "closed")
		_, err = file.Read(make([]byte, 1))
		f.wantKind(err, connector.ErrInvalid, "closed")
		_, err = run.Read(t.Context(), scanT)
		f.wantKind(err, connector.ErrInvalid, "closed")
	}
}

func TestCancelledReadLeavesTheRunUsable(t *testing.T) {
	f := newFixture(t, oneTable, map[string]string{"t.csv": "id\n1\n"})
	run := f.begin(connector.RunOptions{Sources: []string{}})
	ctx, cancel := context.WithCancel(t.Context())
	rows, err := run.Read(ctx, scanT)
	f.must(err)
	cancel()
	if _, err := arrowtest.Rows(rows); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.wantRows(run, scanT, "1")
}
