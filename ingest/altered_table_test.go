package ingest_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/ingest"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

func TestALoadContinuesAfterAnAlterAndStartsOverAfterADrop(t *testing.T) {
	ctx, root := t.Context(), t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	conn, err := local.Open(local.Config{Root: root})
	check(err)
	defer conn.Close()
	apply := func(effect effects.Effect) {
		t.Helper()
		plan, err := conn.Preview(ctx, effect)
		check(err)
		_, err = conn.Apply(ctx, plan)
		check(err)
	}
	load := func(name, content string, columns []string, want ...string) {
		t.Helper()
		check(os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
		_, err := ingest.Run(ctx, conn, conn, ingest.Load{Path: "*.csv", Table: "orders", Mode: ingest.Append, Settle: new(ingest.Duration)})
		check(err)
		run, err := conn.Begin(ctx, connector.RunOptions{})
		check(err)
		defer run.Close()
		reader, err := run.Read(ctx, connector.Scan{Source: "orders", Columns: columns})
		check(err)
		got, err := arrowtest.Rows(reader)
		check(err)
		arrowtest.EqualRows(t, slices.Sorted(slices.Values(got)), want)
	}
	load("a.csv", "id\n1\n", []string{"id"}, "1")
	apply(effects.AlterTable{Table: "orders", Add: connector.Columns{{Name: "note", Type: connector.String}}})
	load("b.csv", "id\n2\n", []string{"id", "note"}, "1 | NULL", "2 | NULL")
	apply(effects.DropTable{Table: "orders"})
	load("c.csv", "id\n3\n", []string{"id"}, "1", "2", "3")
}
