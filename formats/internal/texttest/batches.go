package texttest

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// CheckBatchSizes reads the file, and checks it with the function [CheckBatchSizes].
func (f File) CheckBatchSizes(t *testing.T, rows int64) {
	t.Helper()
	reader, err := f.Reader(t)
	if err != nil {
		t.Fatal(err)
	}
	CheckBatchSizes(t, reader, rows)
}

// CheckBatchSizes requires that no batch has over a million cells, and that the first
// column numbers the rows from 0. It releases reader.
func CheckBatchSizes(t *testing.T, reader *connector.Reader, rows int64) {
	t.Helper()
	defer reader.Release()
	var seen int64
	for reader.Next() {
		batch := reader.RecordBatch()
		if batch.NumRows()*batch.NumCols() > 1_000_000 {
			t.Fatalf("a batch has %d rows of %d columns", batch.NumRows(), batch.NumCols())
		}
		for _, id := range batch.Column(0).(*array.Int64).Int64Values() {
			if id != seen {
				t.Fatalf("row %d has the id %d", seen, id)
			}
			seen++
		}
	}
	if reader.Err() != nil || seen != rows {
		t.Fatalf("read %d of %d rows (%v)", seen, rows, reader.Err())
	}
}
