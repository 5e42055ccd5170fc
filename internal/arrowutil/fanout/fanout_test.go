package fanout

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const batchRows, allRows, limit = 100, 10_000, 50_000

// numbers fans out the numbers from 0, and then fails with last unless that is nil.
func numbers(t *testing.T, partition func(int64) int64, last error) *Fanout[int64] {
	b := array.NewRecordBuilder(arrowtest.Allocator(t), arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	f := New(func(yield func(Batch[int64], error) bool) {
		defer b.Release()
		for start := int64(0); start < allRows; start += batchRows {
			var partitions []int64
			for n := start; n < start+batchRows; n++ {
				b.Field(0).(*array.Int64Builder).Append(n)
				partitions = append(partitions, partition(n))
			}
			rows := b.NewRecordBatch()
			more := yield(Batch[int64]{rows, partitions}, nil)
			if rows.Release(); !more {
				return
			}
		}
		if last != nil {
			yield(Batch[int64]{}, last)
		}
	})
	f.limit = limit
	t.Cleanup(f.Close)
	return f
}

func TestEachRowComesOnceAndInOrderWithinTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		partition func(int64) int64
		mostTurns int
	}{
		"one":          {func(int64) int64 { return 0 }, 1},
		"sorted":       {func(n int64) int64 { return n / 333 }, 31},
		"mixed":        {func(n int64) int64 { return n % 7 }, 7 * 6},
		"one is rare":  {func(n int64) int64 { return min(n%90, 1) }, 2 * 6},
		"all are rare": {func(n int64) int64 { return n * n % 1009 }, allRows},
	} {
		f, got, turns := numbers(t, c.partition, nil), map[int64][]int64{}, 0
		for p, err := f.Turn(); err == nil; p, err = f.Turn() {
			turns++
			for batch, err := f.Next(); err == nil; batch, err = f.Next() {
				got[p] = append(got[p], batch.Column(0).(*array.Int64).Int64Values()...)
				if batch.Release(); f.held > limit+10_000 {
					t.Fatalf("%s: %d bytes wait", name, f.held)
				}
			}
		}
		want := map[int64][]int64{}
		for n := range int64(allRows) {
			want[c.partition(n)] = append(want[c.partition(n)], n)
		}
		for p := range want {
			if !slices.Equal(got[p], want[p]) {
				t.Fatalf("%s: partition %d has %v", name, p, got[p])
			}
		}
		if turns > c.mostTurns {
			t.Errorf("%s: %d turns", name, turns)
		}
	}
}

func TestAFailureIsNotTheEnd(t *testing.T) {
	f := numbers(t, func(n int64) int64 { return n % 3 }, io.ErrClosedPipe)
	_, err := f.Turn()
	for err == nil {
		var batch arrow.RecordBatch
		if batch, err = f.Next(); err == nil {
			batch.Release()
		} else if errors.Is(err, io.EOF) {
			_, err = f.Turn()
		}
	}
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestWaitingRowsCountTheRoomOfTheirBuffers(t *testing.T) {
	buf, _ := pool.Buffer[int64](pool.Allocator, 1<<10+8)
	defer buf.Release()
	if held := arrayMemory(array.NewData(arrow.PrimitiveTypes.Int64, 1<<10+8, []*memory.Buffer{nil, buf}, nil, 0, 0)); held < cap(buf.Buf()) {
		t.Errorf("a buffer of %d bytes counts as %d", cap(buf.Buf()), held)
	}
}

func TestARarePartitionHasOneTurn(t *testing.T) {
	const rare = -1
	for _, common := range []int64{1, 2, 7} {
		f, turns := numbers(t, func(n int64) int64 {
			if n%150 == 0 {
				return rare
			}
			return n % common
		}, nil), 0
		f.limit = 2 * limit
		for p, err := f.Turn(); err == nil; p, err = f.Turn() {
			if p == rare {
				turns++
			}
			for batch, err := f.Next(); err == nil; batch, err = f.Next() {
				batch.Release()
			}
		}
		if turns != 1 || f.held != 0 {
			t.Errorf("among %d common partitions, it has %d turns, and %d bytes are left", common, turns, f.held)
		}
	}
}
