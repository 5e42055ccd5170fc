package database

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// Batches of a few rows, from a few values, are often uniform and often nearly so.
func TestStagedRowsComeBack(t *testing.T) {
	schema := connector.Columns{
		{Name: "s", Type: connector.String}, {Name: "f", Type: connector.Float64}, {Name: "b", Type: connector.Bool}, {Name: "a", Type: connector.Array(connector.Int64)},
	}.Schema()
	values := [][]string{{`"a"`, `""`, `"aa"`, "null"}, {"0.0", "-0.0", "1", "null"}, {"true", "null"}, {"[]", "[1, 1]", "null"}}
	random, staged := rand.New(rand.NewPCG(1, 2)), new(bytes.Buffer)
	stage := newStagingWriter(staged, schema)
	var batches []arrow.RecordBatch
	for range 2000 {
		n, columns := 1+random.IntN(5), make([]arrow.Array, len(values))
		for i, from := range values {
			cells := make([]string, n)
			for row := range cells {
				if cells[row] = from[random.IntN(len(from))]; row > 0 && random.IntN(2) == 0 {
					cells[row] = cells[0]
				}
			}
			columns[i], _, _ = array.FromJSON(memory.DefaultAllocator, schema.Field(i).Type, strings.NewReader("["+strings.Join(cells, ",")+"]"))
		}
		batch := array.NewRecordBatch(schema, columns, int64(n)).NewSlice(random.Int64N(2), int64(n))
		if batches = append(batches, batch); stage.write(batch) != nil {
			t.Fatal("a batch is not written")
		}
	}
	want, _ := arrowtest.Rows(arrowtest.Reader(t, schema, batches...))
	_ = stage.Close()
	if err := replay(io.NewSectionReader(bytes.NewReader(staged.Bytes()), 0, int64(staged.Len())), func(rows array.RecordReader) error {
		rows.Retain()
		got, err := arrowtest.Rows(rows)
		arrowtest.EqualRows(t, want, got)
		return err
	}); err != nil {
		t.Fatal(err)
	}
}
