package cli

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

func TestCopiesKeepTheFilesOwnTypes(t *testing.T) {
	t.Chdir(t.TempDir())
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
		{Name: "s", Type: arrow.StructOf(arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Float32, Nullable: true}), Nullable: true},
	}, nil)
	batch := arrowtest.New(t, 1).Batch(schema, 100)
	original := func() array.RecordReader { return arrowtest.Reader(t, schema, batch) }
	a := newApp(t.Context(), &console{out: io.Discard, errOut: io.Discard}, globalFlags{})
	defer a.close()
	err := writeAtomically("in.parquet", false, func(w io.Writer) error {
		rows := original()
		defer rows.Release()
		return encodeRows(t.Context(), w, local.Table{Format: "parquet"}, rows)
	})
	if err != nil {
		t.Fatal(err)
	}
	elsewhere := filepath.Join(t.TempDir(), "out.pq")
	for out, args := range map[string][]string{
		elsewhere:   {"convert", "in.parquet", elsewhere},
		"stored.pq": {"store", "stored.pq", "--from", "in.parquet", "--yes"},
	} {
		if err := run(a.ctx, a.console, args); err != nil {
			t.Fatal(err)
		}
		copied, err := a.tables.source(out, sourceFlags{})
		if err != nil {
			t.Fatal(err)
		}
		rows, err := a.runs.read(copied, connector.Scan{Native: true})
		if err != nil {
			t.Fatal(err)
		}
		arrowtest.Equal(t, original(), rows)
	}
}
