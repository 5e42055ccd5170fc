package connectortest

import (
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// A reader reads through a connection. Its methods end the test if a read fails.
type reader struct {
	t       *testing.T
	conn    connector.Connector
	sources *sourceList
}

// begin starts a Run with the default options.
func (r *reader) begin() connector.Run {
	r.t.Helper()
	return r.beginWith(connector.RunOptions{})
}

// beginWith starts a Run that is closed when the test ends. By then it must have freed all its batches.
func (r *reader) beginWith(opts connector.RunOptions) connector.Run {
	r.t.Helper()
	opts.Allocator = arrowtest.Allocator(r.t)
	run, err := r.conn.Begin(r.t.Context(), opts)
	must(r.t, "Begin", err)
	r.t.Cleanup(func() { must(r.t, "Run.Close", run.Close()) })
	return run
}

// withRun calls use with a new Run, and closes that straight away, so that it cannot block a writer.
func (r *reader) withRun(use func(connector.Run)) {
	r.t.Helper()
	run := r.beginWith(connector.RunOptions{Sources: []string{}})
	use(run)
	must(r.t, "Run.Close", run.Close())
}

func (r *reader) rows(run connector.Run, scan connector.Scan) []row {
	r.t.Helper()
	return mustRead[row](r.t, run, scan)
}

// table returns the current rows of a table, sorted.
func (r *reader) table(name string) (rows []row) {
	r.t.Helper()
	r.withRun(func(run connector.Run) { rows = r.rows(run, connector.Scan{Source: name}) })
	return sortedRows(rows)
}

func (r *reader) listFiles(run connector.Run, glob string) []connector.Entry {
	r.t.Helper()
	entries, err := collect(connector.ListFiles(r.t.Context(), run, glob))
	must(r.t, "listing the files "+glob, err)
	return entries
}

// stat returns the current entry of one file.
func (r *reader) stat(path string) connector.Entry {
	r.t.Helper()
	var entries []connector.Entry
	r.withRun(func(run connector.Run) { entries = r.listFiles(run, path) })
	if len(entries) != 1 {
		r.t.Fatalf("listing the path %s must give exactly that file, but gave %v", path, entries)
	}
	return entries[0]
}

// version returns the current version of a table. For the source files, it returns that of targetFile.
func (r *reader) version(source string) (version string) {
	r.t.Helper()
	if source == connector.Files {
		return r.stat(targetFile).Version
	}
	r.withRun(func(run connector.Run) {
		description, err := run.Describe(r.t.Context(), connector.Scan{Source: source})
		must(r.t, "Describe", err)
		version = description.Origin.Version
	})
	return version
}

// state reads the tables people and created, and all the files, as far as the connection has them.
func (r *reader) state() state {
	r.t.Helper()
	s := state{tables: map[string][]row{}, files: map[string]string{}}
	r.withRun(func(run connector.Run) {
		for _, table := range []string{people, createdTable} {
			if r.sources.has(table) {
				s.tables[table] = sortedRows(r.rows(run, connector.Scan{Source: table}))
			}
		}
		if r.sources.has(connector.Files) {
			for _, entry := range r.listFiles(run, "docs/**") {
				content, err := readContent(r.t.Context(), run, refOf(entry))
				must(r.t, "reading the file "+entry.Path, err)
				s.files[entry.Path] = content
			}
		}
	})
	return s
}

// wantState compares the current state with want. It ignores tables or files if the connection has
// none. reason says why the state must be so.
func (r *reader) wantState(want state, reason string) {
	r.t.Helper()
	got := r.state()
	if r.sources.has(people) && !maps.EqualFunc(got.tables, want.tables, slices.Equal) {
		r.t.Fatalf("%s, but the tables are\n%v, want\n%v", reason, got.tables, want.tables)
	}
	if r.sources.has(connector.Files) && !maps.Equal(got.files, want.files) {
		r.t.Fatalf("%s, but the files are\n%q, want\n%q", reason, got.files, want.files)
	}
}

// wantScanError checks that a scan fails with a sentinel, either in Read or at its first batch.
func (r *reader) wantScanError(operation string, scan connector.Scan, want error) {
	r.t.Helper()
	r.withRun(func(run connector.Run) {
		rows, err := run.Read(r.t.Context(), scan)
		if err == nil {
			defer rows.Release()
			rows.Next()
			err = rows.Err()
		}
		wantError(r.t, operation, err, want)
	})
}

// readAll returns the rows of a scan, and any error from its start or from a later batch.
func readAll[T any](ctx context.Context, run connector.Run, scan connector.Scan) ([]T, error) {
	rows, err := run.Read(ctx, scan)
	if err != nil {
		return nil, err
	}
	return collect(connector.Rows[T](rows))
}

func mustRead[T any](t testing.TB, run connector.Run, scan connector.Scan) []T {
	t.Helper()
	rows, err := readAll[T](t.Context(), run, scan)
	must(t, "reading the source "+scan.Source, err)
	return rows
}

func collect[T any](seq iter.Seq2[T, error]) (all []T, _ error) {
	for v, err := range seq {
		if err != nil {
			return all, err
		}
		all = append(all, v)
	}
	return all, nil
}

func refOf(entry connector.Entry) connector.ContentRef {
	return connector.ContentRef{Resource: entry.Resource, Version: entry.Version}
}

func readContent(ctx context.Context, run connector.Run, ref connector.ContentRef) (string, error) {
	content, err := run.Open(ctx, ref)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(content)
	return string(data), errors.Join(err, content.Close())
}
