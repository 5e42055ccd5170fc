package duckdb_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/duckdb"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestAReadOnlyFileIsReadAndNotWritten(t *testing.T) {
	for name, protected := range map[string]string{"file": "shop.duckdb", "folder": "."} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			dir := t.TempDir()
			config := duckdb.Config{Path: filepath.Join(dir, "shop.duckdb"), Plans: t.TempDir()}
			addRow := func(conn *duckdb.Conn) error {
				plan, err := conn.Preview(t.Context(), effects.ReplaceRows{Table: "t", Rows: connector.FromSlice([]struct{ ID int64 }{{1}}), Checkpoint: "kept"})
				if err == nil {
					_, err = conn.Apply(t.Context(), plan)
				}
				return err
			}
			conn, err := duckdb.Open(config)
			check(err)
			check(errors.Join(addRow(conn), conn.Close()))
			check(os.Chmod(filepath.Join(dir, protected), 0o555))
			defer os.Chmod(dir, 0o755) //nolint:errcheck // Removing the folder reports a failure.

			conn, err = duckdb.Open(config)
			check(err)
			defer conn.Close()
			if checkpoint, err := conn.Checkpoint(t.Context(), "t"); checkpoint.Text != "kept" {
				t.Errorf("the checkpoint is %q, %v", checkpoint.Text, err)
			}
			if err := addRow(conn); !errors.Is(err, connector.ErrUnsupported) || !strings.Contains(err.Error(), "shop.duckdb is read-only") {
				t.Errorf("writing: %v", err)
			}
			run, err := conn.Begin(t.Context(), connector.RunOptions{})
			check(err)
			reader, err := run.Read(t.Context(), connector.Scan{Source: "t"})
			check(err)
			if rows, err := arrowtest.Rows(reader); len(rows) != 1 {
				t.Errorf("the table has %q, %v", rows, err)
			}
			check(run.Close())

			check(os.Chmod(filepath.Join(dir, protected), 0o755))
			check(addRow(conn))
		})
	}
}
