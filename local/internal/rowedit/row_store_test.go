package rowedit

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestAFileStoreReturnsRowsOfEveryType(t *testing.T) {
	r := arrowtest.New(t, 1)
	for _, dt := range arrowtest.ArrowTypes() {
		t.Run(dt.String(), func(t *testing.T) {
			schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: dt, Nullable: true}, {Name: "n", Type: arrow.PrimitiveTypes.Int8, Nullable: true}}, nil)
			batch := r.Batch(schema, 40)
			first, second := batch.NewSlice(0, 15), batch.NewSlice(15, 40)
			defer first.Release()
			defer second.Release()
			store, err := newFileStore(schema)
			if err != nil {
				t.Fatal(err)
			}
			defer store.Release()
			rest := arrowtest.Reader(t, schema, second)
			defer rest.Release()
			if err := store.fill(first, rest); err != nil {
				t.Fatal(err)
			}
			for _, rows := range [][]int32{{}, rowNumbers(40), {39, 3, 4, 5, 3, 3, 0, 14, 15}} {
				got, err := store.take(rows)
				if err != nil {
					t.Fatal(err)
				}
				want := column.TakeBatch(r.Mem, batch, rows)
				arrowtest.Equal(t, arrowtest.Reader(t, schema, want), arrowtest.Reader(t, schema, got))
				want.Release()
				got.Release()
			}
		})
	}
}
