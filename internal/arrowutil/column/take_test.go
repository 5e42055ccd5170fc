package column_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// everyType runs test for a few seeds of each type, with memory that is counted,
// and with memory that has been used before.
func everyType(t *testing.T, test func(t *testing.T, r *arrowtest.Random, mem memory.Allocator, arr arrow.Array)) {
	for _, dt := range arrowtest.ArrowTypes() {
		t.Run(fmt.Sprint(dt), func(t *testing.T) {
			for seed := range 30 {
				r := arrowtest.New(t, seed)
				arr := r.Array(dt, arrowtest.Pick(r, 0, 1, 9, 70))
				test(t, r, r.Mem, arr)
				test(t, r, pool.Allocator, arr)
			}
		})
	}
}

func validate(t *testing.T, arr arrow.Array) {
	t.Helper()
	if err := array.ValidateFull(arr); err != nil {
		t.Fatalf("%s: %v", arr.DataType(), err)
	}
}

func TestTakeAgreesWithIndexing(t *testing.T) {
	everyType(t, func(t *testing.T, r *arrowtest.Random, mem memory.Allocator, arr arrow.Array) {
		cells := append([]string{"NULL"}, arrowtest.Cells(arr)...)
		rows := make([]int32, r.IntN(100))
		want := make([]string, len(rows))
		for i := range rows {
			rows[i] = int32(r.IntN(len(cells)) - 1)
			want[i] = cells[rows[i]+1]
		}
		got := column.Take(mem, arr, rows)
		defer got.Release()
		validate(t, got)
		arrowtest.EqualRows(t, want, arrowtest.Cells(got))
	})
}

func TestTakeFromAUnion(t *testing.T) {
	dense := arrow.DenseUnionOf([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, []arrow.UnionTypeCode{0})
	for _, dt := range []arrow.DataType{dense, arrow.SparseUnionOf(dense.Fields(), dense.TypeCodes())} {
		got := column.Take(arrowtest.Allocator(t), arrowtest.FromJSON(t, dt, `[[0, 1], [0, 2]]`), []int32{1, -1, 0})
		defer got.Release()
		if want := arrowtest.FromJSON(t, dt, `[[0, 2], [0, null], [0, 1]]`); !array.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
