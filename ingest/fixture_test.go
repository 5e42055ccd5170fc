package ingest_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/local"
)

// destinations open an empty one of each kind.
var destinations = map[string]func(*testing.T) effects.Checkpointer{
	"iceberg": func(t *testing.T) effects.Checkpointer { return openFolder(t, t.TempDir()) },
}

func openFolder(t *testing.T, root string) *local.Conn {
	conn, err := local.Open(local.Config{Root: root})
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture loads the folder in into the table in.
type fixture struct {
	*testing.T
	ingest.Load
	root string
	from connector.Connector
	to   effects.Checkpointer
}

func newFixture(t *testing.T, kind string, load ingest.Load) *fixture {
	t.Parallel()
	return newSerialFixture(t, kind, load)
}

func newSerialFixture(t *testing.T, kind string, load ingest.Load) *fixture {
	load.Path, load.Settle = cmp.Or(load.Path, "in/*"), cmp.Or(load.Settle, new(ingest.Duration))
	f := &fixture{T: t, Load: load, root: t.TempDir(), to: destinations[kind](t)}
	f.from = openFolder(t, f.root)
	must(t, os.Mkdir(f.path(""), 0o777))
	return f
}

func lake(t *testing.T, load ingest.Load) *fixture { return newFixture(t, "iceberg", load) }

// everywhere runs a test on each kind of destination.
func everywhere(t *testing.T, load ingest.Load, test func(*fixture)) {
	t.Parallel()
	for kind := range destinations {
		t.Run(kind, func(t *testing.T) { test(newFixture(t, kind, load)) })
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, "in", name) }

// write takes a space for a line break.
func (f *fixture) write(name, content string) {
	f.Helper()
	f.writeRaw(name, strings.ReplaceAll(content, " ", "\n"))
}

func (f *fixture) writeRaw(name, content string) {
	f.Helper()
	must(f.T, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	must(f.T, os.WriteFile(f.path(name), []byte(content), 0o666))
}

func (f *fixture) touch(name string, at time.Time) { must(f.T, os.Chtimes(f.path(name), at, at)) }
func (f *fixture) remove(name string)              { must(f.T, os.Remove(f.path(name))) }

func (f *fixture) try(opts ...ingest.Options) (*ingest.Report, error) {
	return append(opts, ingest.Options{})[0].Run(f.Context(), f.from, f.to, f.Load)
}

func (f *fixture) run(opts ...ingest.Options) *ingest.Report {
	f.Helper()
	report, err := f.try(opts...)
	must(f.T, err)
	return report
}

// fails wants an error of a kind that has some words.
func (f *fixture) fails(opts ingest.Options, kind error, words ...string) *ingest.Report {
	f.Helper()
	report, err := f.try(opts)
	if !errors.Is(err, kind) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		f.Fatalf("got the error %v, want one that is %q and has %q", err, kind, words)
	}
	return report
}

var plain, refresh, lossyRefresh = ingest.Options{}, ingest.Options{FullRefresh: true}, ingest.Options{FullRefresh: true, AllowLoss: true}

// rows formats some columns of a table, sorted, with a space between rows.
func (f *fixture) rows(table, columns string) string {
	f.Helper()
	run, err := f.to.Begin(f.Context(), connector.RunOptions{Sources: []string{}})
	must(f.T, err)
	defer run.Close()
	rows, err := run.Read(f.Context(), connector.Scan{Source: table, Columns: strings.Split(columns, ",")})
	must(f.T, err)
	defer rows.Release()
	var all []string
	for rows.Next() {
		lines := make([][]byte, rows.RecordBatch().NumRows())
		for _, column := range rows.RecordBatch().Columns() {
			cell, err := render.Text(column)
			must(f.T, err)
			for row := range lines {
				lines[row] = append(cell(lines[row], row), ',')
			}
		}
		for _, line := range lines {
			all = append(all, string(line[:len(line)-1]))
		}
	}
	must(f.T, rows.Err())
	slices.Sort(all)
	return strings.Join(all, " ")
}

func (f *fixture) want(columns, want string) {
	f.Helper()
	f.equal(f.rows(cmp.Or(f.Table, "in"), columns), want)
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Fatalf("\n got %s\nwant %s", got, want)
	}
}

// wantFiles takes each file of a report as name:class:status:rows.
func (f *fixture) wantFiles(report *ingest.Report, want string) {
	f.Helper()
	var got []string
	for _, file := range report.Files {
		got = append(got, fmt.Sprintf("%s:%s:%s:%d", filepath.Base(file.Path), file.Class, file.Status, file.Rows))
	}
	f.equal(strings.Join(got, " "), want)
}

func (f *fixture) wantType(column string, want connector.Type) {
	f.Helper()
	state, err := f.to.Checkpoint(f.Context(), "in")
	must(f.T, err)
	if !slices.Contains(state.Columns, connector.Column{Name: column, Type: want}) {
		f.Fatalf("the columns are %v, want %s of type %s", state.Columns, column, want)
	}
}

// contents returns those of the files that match a glob under the root.
func (f *fixture) contents(glob string) (all []string) {
	paths, err := filepath.Glob(filepath.Join(f.root, glob))
	must(f.T, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(f.T, err)
		all = append(all, strings.ReplaceAll(string(content), "\n", " "))
	}
	return all
}

func (f *fixture) apply(to effects.Applier, effect effects.Effect) {
	f.Helper()
	plan, err := to.Preview(f.Context(), effect)
	must(f.T, err)
	_, err = to.Apply(f.Context(), plan)
	must(f.T, err)
}
