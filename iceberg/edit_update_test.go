package iceberg

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// The second pass gets the new values either from the first, or from Rematch.
func TestAnUpdateRespectsDeleteFiles(t *testing.T) {
	for _, rematches := range []bool{false, true} {
		m := newFixture(t)
		m.create(m.rows(fields("copy", "long", "id", "long"), `{"id":10},{"id":20},{"id":30},{"id":40},{"id":50},{"id":60}`))
		m.deletePositions(0, 2)
		m.deleteEqual(0, `{"id":40},{"id":70}`, 2)
		m.deleteEqual(0, `{"copy":50}`, 1) // It must not delete the row that gets this value afterwards.
		copyID := func(batch arrow.RecordBatch) (change formats.Change, _ error) {
			for row, cell := range arrowtest.Cells(batch.Column(0)) {
				if slices.Contains([]string{"20", "30", "40", "50"}, cell) {
					change.Rows = append(change.Rows, int32(row))
				}
			}
			values := column.Take(pool.Allocator, batch.Column(0), change.Rows)
			defer values.Release()
			change.NewValues = array.NewRecordBatch(fields("copy", "long"), []arrow.Array{values}, int64(values.Len()))
			return change, nil
		}
		edit := formats.Edit{Request: formats.Request{Fields: []int{1}, Allocator: pool.Allocator}, Match: copyID}
		if rematches {
			edit.Rematch = copyID
		}
		if result := must(m.table().Edit(m.Context(), m.target(), edit)); len(result.Changed) != 1 || result.Changed[0].Updated != 2 {
			t.Errorf("the changes are %+v; want 2 updated rows", result.Changed)
		}
		m.want("", "NULL | 10", "20 | 20", "50 | 50", "NULL | 60")
	}
}
