package filescan_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/filescan/remotetest"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	connectortest.Capabilities{Files: true}.Run(t, func(_ *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
		store := remotetest.New("s3://b/p/", setup.Files)
		return func() (connector.Connector, error) { return filescan.New("bucket", store), nil }
	})
}

// begin starts a Run that must have closed all that it opened when the test ends.
func begin(t *testing.T, files map[string]string) (connector.Run, *remotetest.Remote) {
	store := remotetest.New("s3://b/p/", files)
	run, err := filescan.New("bucket", store).Begin(t.Context(), connector.RunOptions{Allocator: arrowtest.Allocator(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		run.Close()
		if _, open := store.Counts(); open != 0 {
			t.Errorf("%d objects are left open", open)
		}
	})
	return run, store
}

func read(ctx context.Context, run connector.Run, scan connector.Scan) (string, error) {
	reader, err := run.Read(ctx, scan)
	if err != nil {
		return "", err
	}
	rows, err := arrowtest.Rows(reader)
	return strings.ReplaceAll(strings.Join(rows, "; "), `"`, ""), err
}

func wantRows(t *testing.T, run connector.Run, scan connector.Scan, want string) {
	t.Helper()
	if got, err := read(t.Context(), run, scan); err != nil || got != want {
		t.Errorf("%+v: got %.200q, %v; want %.200q", scan, got, err, want)
	}
}

func wantError(t *testing.T, run connector.Run, scan connector.Scan, kind error, text string) {
	t.Helper()
	if _, err := read(t.Context(), run, scan); !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("%+v: got %v; want %v with %q", scan, err, kind, text)
	}
}

var lake = map[string]string{
	"a.csv": "n\n1\n", "a.txt": "x;y\n1;2\n", "[1].csv": "n\n9\n", "[2]/a.csv": "n\n8\n", "noext": "%PDF-1.4\n",
	"t/y=1/a.csv": "n\n1\n", "t/y=2/b.jsonl": `{"n":2}`, "t/_SUCCESS": "", "t/_temporary/c.csv": "n\n3\n", "t/notes.md": "hi", "t2/a.csv": "n\n4\n",
	"delta/_delta_log/0.json": "{}", "delta/a/a.csv": "n\n1\n", "deep/ice/metadata/v1.metadata.json": "{}", "deep/ice/data/a.csv": "n\n1\n",
}

func TestPaths(t *testing.T) {
	run, _ := begin(t, lake)
	for path, want := range map[string]string{
		"a.csv": "1", "./a.csv": "1", "[1].csv": "9", "[2]": "8", "[ab].csv": "1", "?.csv": "1",
		"t": "1 | 1; 2 | 2", "t/": "1 | 1; 2 | 2", "t/**/*.csv": "1 | 1", "s3://b/p/t": "1 | 1; 2 | 2",
	} {
		wantRows(t, run, connector.Scan{Path: path}, want)
	}
	wantRows(t, run, connector.Scan{Path: "a.txt", Options: []byte(`{"format": "csv", "separator": ";"}`)}, "1 | 2")
	where := []string{"_file", "_line"}
	wantRows(t, run, connector.Scan{Path: "t", Columns: where, Where: connector.Eq("y", 1)}, "t/y=1/a.csv | 2")
	wantRows(t, run, connector.Scan{Path: "s3://b/p/a.csv", Columns: where}, "s3://b/p/a.csv | 2")
	wantRows(t, run, connector.Scan{Source: connector.Files, Path: "s3://b/p/t2", Columns: []string{"path"}}, "s3://b/p/t2/a.csv")
	wantRows(t, run, connector.Scan{Source: connector.Contents, Path: "noext", Columns: []string{"media_type"}}, "application/pdf")
}

func TestRefusals(t *testing.T) {
	run, _ := begin(t, lake)
	for _, path := range []string{"../a.csv", "/a.csv", "s3://b/a.csv", "s3://b/pp/a.csv", "s3://b/p/../a.csv", "s3://b/p//a.csv", "s3://*/p/a.csv", "gs://b/p/a.csv"} {
		wantError(t, run, connector.Scan{Path: path}, connector.ErrOutsideRoot, "s3://b/p/")
		wantError(t, run, connector.Scan{Source: connector.Files, Path: path}, connector.ErrOutsideRoot, "s3://b/p/")
	}
	wantError(t, run, connector.Scan{Path: "sftp://ada:secret@host/a.csv"}, connector.ErrOutsideRoot, "sftp://ada@host/a.csv")
	wantError(t, run, connector.Scan{Path: "none.csv"}, connector.ErrNotFound, "none.csv does not exist")
	wantError(t, run, connector.Scan{Path: "none/*"}, connector.ErrNotFound, "no files")
	wantError(t, run, connector.Scan{Path: "a[.csv"}, connector.ErrInvalid, "glob")
	for _, path := range []string{"delta", "delta/a", "delta/*/*.csv", "del*/a/*.csv"} {
		wantError(t, run, connector.Scan{Path: path}, connector.ErrUnsupported, "Delta")
	}
	for _, path := range []string{"deep", "deep/**/*.csv", "deep/ice/**", "deep/ice/data"} {
		wantError(t, run, connector.Scan{Path: path}, connector.ErrUnsupported, "Iceberg")
	}
}

func TestBadRows(t *testing.T) {
	run, _ := begin(t, map[string]string{"t/a.csv": "n\n1\nx\n2\n"})
	var bad []string
	wantRows(t, run, connector.Scan{Path: "t", Options: []byte(`{"columns": {"n": "int64"}}`), OnBadRow: func(row connector.BadRow) error {
		bad = append(bad, fmt.Sprint(row.File, ":", row.Line))
		return nil
	}}, "1; 2")
	if len(bad) != 1 || bad[0] != "t/a.csv:3" {
		t.Errorf("the bad rows are %q", bad)
	}
}

// large is a table that is not fetched whole.
var large = "n,text\n1," + strings.Repeat("x", 300<<10) + "\n"

func TestPinning(t *testing.T) {
	run, store := begin(t, map[string]string{"t/a.csv": "n\n1\n", "large.csv": large, "u/a.csv": "n\n1\n"})
	scans := map[string]connector.Scan{"1": {Path: "t"}, "t/a.csv": {Source: connector.Files, Path: "t/*", Columns: []string{"path"}}}
	for range 2 {
		for want, scan := range scans {
			wantRows(t, run, scan, want)
		}
		store.Put("t/a.csv", "n\n2\n")
		store.Put("t/b.csv", "n\n3\n")
	}
	wantRows(t, run, connector.Scan{Path: "large.csv", Columns: []string{"n"}}, "1")
	store.Put("large.csv", strings.Replace(large, "1", "2", 1))
	if got, err := read(t.Context(), run, connector.Scan{Path: "large.csv", Columns: []string{"n"}}); !errors.Is(err, connector.ErrChanged) && got != "1" {
		t.Errorf("a replaced file reads as %q, %v", got, err)
	}
}

func TestFewObjectsStayOpen(t *testing.T) {
	files := map[string]string{}
	for i := range 100 {
		files[fmt.Sprintf("t/%d.csv", i)] = large
	}
	run, store := begin(t, files)
	wantRows(t, run, connector.Scan{Path: "t", Columns: []string{"n"}}, strings.Repeat("1; ", 99)+"1")
	if _, open := store.Counts(); open > 64 {
		t.Errorf("%d objects are open", open)
	}
}

func TestAStalledReadCanBeStopped(t *testing.T) {
	scan := connector.Scan{Path: "large.csv", Columns: []string{"n"}}
	run, store := begin(t, map[string]string{"large.csv": large + strings.Repeat("1,"+strings.Repeat("x", 1<<20)+"\n", 7)})
	want := strings.Repeat("1; ", 7) + "1"
	wantRows(t, run, scan, want)
	ctx, cancel := context.WithCancel(t.Context())
	waiting, resume := store.Stall()
	go func() { <-waiting; cancel() }()
	if _, err := read(ctx, run, scan); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gives %v", err)
	}
	resume()
	wantRows(t, run, scan, want)

	waiting, _ = store.Stall()
	go func() { <-waiting; run.Close() }()
	wantError(t, run, scan, connector.ErrInvalid, "closed")
}

func TestEachSmallMemberIsFetchedOnce(t *testing.T) {
	const n = 500
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("t/k=%03d/a.csv", i)] = "n\n1\n"
	}
	run, store := begin(t, files)
	wantRows(t, run, connector.Scan{Path: "t", Columns: []string{"n"}, Where: connector.Eq("k", "007")}, "1")
	if requests, _ := store.Counts(); requests > 100 {
		t.Errorf("one member took %d requests", requests)
	}
	wantRows(t, run, connector.Scan{Path: "t", Columns: []string{"n"}}, strings.Repeat("1; ", n-1)+"1")
	if requests, _ := store.Counts(); requests > 2*n+10 {
		t.Errorf("%d members took %d requests", n, requests)
	}
}
