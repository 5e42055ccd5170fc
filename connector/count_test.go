package connector_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

func TestCount(t *testing.T) {
	tables := map[string]local.Table{
		"csv": {Path: "t.csv"}, "jsonl": {Path: "t.jsonl.gz"}, "tsv": {Path: "t.tsv"}, "parquet": {Path: "t.parquet"},
		"folder": {Path: "parts/*.parquet"}, "iceberg": {Path: "ice", Format: "iceberg"},
	}
	conn, err := local.Open(local.Config{Root: t.TempDir(), Tables: tables})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for table := range tables {
		for _, numbers := range [][]*int64{{new(int64(1)), nil, new(int64(2))}, {new(int64(3)), new(int64(4))}} {
			rows := make([]struct {
				Name string
				N    *int64
			}, len(numbers))
			for i := range rows {
				rows[i].Name, rows[i].N = "a", numbers[i]
			}
			_, err := effects.Do(t.Context(), conn, func(context.Context, connector.Run) (effects.Effect, error) {
				return effects.AppendRows{Table: table, Rows: connector.FromSlice(rows)}, nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	limited, err := conn.Begin(t.Context(), connector.RunOptions{Limits: connector.Limits{Rows: 1}})
	if err != nil {
		t.Fatal(err)
	}
	plain, err := conn.Begin(t.Context(), connector.RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for name, run := range map[string]connector.Run{"a Counter": limited, "any Run": struct{ connector.Run }{plain}} {
		for table := range tables {
			for _, test := range []struct {
				scan connector.Scan
				want int64
				err  error
			}{
				{scan: connector.Scan{}, want: 5},
				{scan: connector.Scan{Limit: 4}, want: 4},
				{scan: connector.Scan{Limit: 9}, want: 5},
				{scan: connector.Scan{Where: connector.Gt("n", 1)}, want: 3},
				{scan: connector.Scan{Where: connector.Gt("n", 1), Limit: 2}, want: 2},
				{scan: connector.Scan{Where: connector.Gt("n", 9)}},
				{scan: connector.Scan{Where: connector.Gt("nothing", 1)}, err: connector.ErrNotFound},
				{scan: connector.Scan{Limit: -1}, err: connector.ErrInvalid},
			} {
				test.scan.Source = table
				if got, err := connector.Count(t.Context(), run, test.scan); got != test.want || !errors.Is(err, test.err) {
					t.Errorf("%s, %+v: got %d, %v; want %d, %v", name, test.scan, got, err, test.want, test.err)
				}
			}
		}
		if got, err := connector.Count(t.Context(), run, connector.Scan{Source: connector.Files, Path: "t.*"}); got != 4 {
			t.Errorf("%s: got %d files, %v", name, got, err)
		}
	}

	// Only the footer of a Parquet file is read, so damage to its first page goes unnoticed.
	content, err := os.ReadFile(filepath.Join(conn.Root(), "t.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	copy(content[4:], "damaged page header")
	err = errors.Join(os.WriteFile(filepath.Join(conn.Root(), "damaged.parquet"), content, 0o666),
		os.WriteFile(filepath.Join(conn.Root(), "bad.csv"), []byte("a,b\n1,2\nx,3\n4,5\n"), 0o666))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := connector.Count(t.Context(), plain, connector.Scan{Path: "damaged.parquet"}); got != 5 {
		t.Errorf("got %d, %v", got, err)
	}
	skipBad := connector.Scan{Path: "bad.csv", Options: []byte(`{"columns": {"a": "int64"}}`), OnBadRow: func(connector.BadRow) error { return nil }}
	if got, err := connector.Count(t.Context(), plain, skipBad); got != 2 {
		t.Errorf("without bad rows: got %d, %v", got, err)
	}
}
