package icebergjava_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

// A table is one that both programs use. Berth knows it as "t".
type table struct {
	*testing.T
	java session
	conn *local.Conn
	path string // under the root of conn
}

// newTable opens a root of its own, in which the table is yet to be created.
func (s session) newTable(t *testing.T) table {
	root, err := os.MkdirTemp(s.root, "") //nolint:usetesting // Every table has to be in the JVM's working folder.
	if err != nil {
		t.Fatal(err)
	}
	return s.open(t, local.Config{Root: root}, "t")
}

func (s session) open(t *testing.T, config local.Config, path string) table {
	conn, err := local.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return table{t, s, conn, path}
}

func (t table) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t table) folder() string { return filepath.Join(t.conn.Root(), t.path) }

// rows takes JSON objects, separated by commas.
func (t table) rows(columns *arrow.Schema, objects string) array.RecordReader {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns, strings.NewReader("["+objects+"]"))
	t.must(err)
	return arrowtest.Reader(t, columns, batch)
}

// do applies an effect, and then compares the current rows.
func (t table) do(effect effects.Effect) {
	t.Helper()
	plan, err := t.conn.Preview(t.Context(), effect)
	t.must(err)
	_, err = t.conn.Apply(t.Context(), plan)
	t.must(err)
	t.compare(0)
}

// create creates or replaces the table, whose key is id.
func (t table) create(rows array.RecordReader, partition ...string) {
	t.Helper()
	t.do(effects.CreateTable{Table: "t", Format: "iceberg", Replace: true, Key: []string{"id"}, Rows: rows, Partition: partition})
}

func (t table) inJava(command string, snapshot int64) result {
	t.Helper()
	answer, err := t.java.ask(request{command, t.folder(), snapshot})
	t.must(err)
	slices.Sort(answer.Rows)
	return answer
}

func (t table) inBerth(snapshot int64) (r result) {
	t.Helper()
	conn, err := local.Open(local.Config{Root: t.conn.Root(), Tables: map[string]local.Table{"read": {Path: t.path, Snapshot: snapshot}}})
	t.must(err)
	defer conn.Close()
	run, err := conn.Begin(t.Context(), connector.RunOptions{})
	t.must(err)
	defer run.Close()
	reader, err := run.Read(t.Context(), connector.Scan{Source: "read", Native: true})
	t.must(err)
	defer reader.Release()
	for _, f := range reader.Schema().Fields() {
		r.Columns = append(r.Columns, f.Name)
	}
	for reader.Next() {
		rows := array.RecordToStructArray(reader.RecordBatch())
		for i := range rows.Len() {
			r.Rows = append(r.Rows, formatCell(rows, i))
		}
		rows.Release()
	}
	t.must(reader.Err())
	slices.Sort(r.Rows)
	return r
}

// compare fails the test unless both programs read the same columns and rows of a snapshot, or with 0 of the table.
func (t table) compare(snapshot int64) {
	t.Helper()
	if diff := cmp.Diff(t.inBerth(snapshot), t.inJava("scan", snapshot), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("snapshot %d (-Berth +Java):\n%s", snapshot, diff)
	}
}

// compareHistory compares every snapshot, and has Java read the metadata tables.
func (t table) compareHistory() {
	t.Helper()
	for _, s := range t.snapshots() {
		t.compare(s.ID)
	}
	t.inJava("inspect", 0)
}

func (t table) snapshots() []formats.Snapshot {
	t.Helper()
	snapshots, err := t.conn.Snapshots(t.Context(), "t")
	t.must(err)
	return snapshots
}

// want checks the rows that Java reads of a snapshot, or with 0 of the table.
func (t table) want(snapshot int64, rows ...string) {
	t.Helper()
	arrowtest.EqualRows(t, rows, t.inJava("scan", snapshot).Rows)
}

// rollBack has Java make a snapshot the current one.
func (t table) rollBack(snapshot int64) {
	t.Helper()
	t.inJava("rollback", snapshot)
	t.compare(0)
}
