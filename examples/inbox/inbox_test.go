package main

import (
	"errors"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

var (
	arrived = localtest.Files{"inbox/invoice.pdf": "due", "inbox/north/report.txt": "all well"}
	monday  = time.Date(2026, time.March, 2, 9, 30, 0, 123456789, time.UTC)
)

func newFixture(t *testing.T) *localtest.Fixture {
	return localtest.New(t, local.Config{Tables: config.Tables}, arrived)
}

// wantIndexToMatchArchive checks, in one Run, that the index names exactly the archived documents.
// It returns how many there are.
func wantIndexToMatchArchive(t *testing.T, conn *local.Conn) int {
	t.Helper()
	run, err := conn.Begin(t.Context(), connector.RunOptions{Sources: []string{"index", connector.Files}})
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	indexed, err := connector.Collect[string](t.Context(), run, connector.Scan{Source: "index", Columns: []string{"path"}})
	if err != nil && !errors.Is(err, connector.ErrNotFound) {
		t.Fatal(err)
	}
	var archived []string
	for file, err := range connector.ListFiles(t.Context(), run, "archive/**") {
		if err != nil {
			t.Fatal(err)
		}
		archived = append(archived, file.Path)
	}
	if slices.Sort(indexed); !slices.Equal(indexed, archived) {
		t.Errorf("the index names %q, and the archive has %q", indexed, archived)
	}
	return len(archived)
}

func TestDocumentsAreMovedAndIndexed(t *testing.T) {
	f := newFixture(t)
	for _, wantFiled := range []int64{2, 0} {
		outcome, err := fileInbox(t.Context(), f.Conn, monday)
		if err != nil || outcome.Rows.Appended != wantFiled {
			t.Fatalf("filed %d documents, want %d: %v", outcome.Rows.Appended, wantFiled, err)
		}
	}
	filedAt := monday.Truncate(time.Microsecond)
	localtest.WantRows(f, "index", []document{
		{"archive/2026-03-02T093000.123456/invoice.pdf", 3, filedAt},
		{"archive/2026-03-02T093000.123456/north/report.txt", 8, filedAt},
	})
	f.WantFiles("inbox/**", nil)
}

func TestCopiesOfTheJobFileEachDocumentOnce(t *testing.T) {
	f := newFixture(t)
	var jobs errgroup.Group
	for i := range 4 {
		jobs.Go(func() error {
			_, err := fileInbox(t.Context(), f.Conn, monday.Add(time.Duration(i)*time.Second))
			return err
		})
	}
	if err := jobs.Wait(); err != nil {
		t.Fatal(err)
	}
	if filed := wantIndexToMatchArchive(t, f.Conn); filed != len(arrived) {
		t.Errorf("filed %d documents, want %d", filed, len(arrived))
	}
}

func TestACrashNeverSeparatesTheIndexFromTheArchive(t *testing.T) {
	job := func(conn *local.Conn) error {
		_, err := fileInbox(t.Context(), conn, monday)
		return err
	}
	localtest.EachCrash(t, newFixture, job, func(t *testing.T, f *localtest.Fixture) {
		if filed := wantIndexToMatchArchive(t, f.Conn); filed != 0 && filed != len(arrived) {
			t.Errorf("the crash left %d of %d documents filed", filed, len(arrived))
		}
		if err := job(f.Conn); err != nil {
			t.Fatal(err)
		}
		if filed := wantIndexToMatchArchive(t, f.Conn); filed != len(arrived) {
			t.Errorf("the next run left %d of %d documents filed", filed, len(arrived))
		}
	})
}
