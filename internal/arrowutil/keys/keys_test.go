package keys_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func batchOf[T any](rows []T) arrow.RecordBatch {
	reader := connector.FromSlice(rows)
	defer reader.Release()
	reader.Next()
	reader.RecordBatch().Retain()
	return reader.RecordBatch()
}

type row[A, B any] struct {
	A A `berth:"a"`
	B B `berth:"b"`
}

func mustSet(t testing.TB, schema *arrow.Schema, names ...string) *keys.Set {
	set, err := keys.New(schema, names)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// plainKey formats the key of a row, or gives "" if part of it is NULL.
func plainKey(batch arrow.RecordBatch, row int) (key string) {
	for _, arr := range batch.Columns() {
		if arr.IsNull(row) {
			return ""
		}
		cell := arrowtest.Cell(arr, row)
		if floats, ok := arr.(*array.Float64); ok && floats.Value(row) == 0 {
			cell = "0"
		}
		key += fmt.Sprintf("%q", cell)
	}
	return key
}

func TestEveryScalarTypeAgreesWithAMap(t *testing.T) {
	scalars := slices.DeleteFunc(slices.Clone(arrowtest.Types), func(t connector.Type) bool { return t.Kind() >= connector.KindJSON })
	for seed := range 200 {
		r := arrowtest.New(t, seed)
		var columns connector.Columns
		for i := range 1 + seed%3 {
			columns = append(columns, connector.Column{Name: fmt.Sprint(i), Type: arrowtest.Pick(r, scalars...)})
		}
		batch, set := r.Batch(columns.Schema(), 200), mustSet(t, columns.Schema(), columns.Names()...)
		plain, want := map[string]int32{"": -1}, []int32(nil)
		for i := range 200 {
			key := plainKey(batch, i)
			if _, seen := plain[key]; !seen {
				one := batch.NewSlice(int64(i), int64(i+1))
				if err := set.Add(one); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				one.Release()
				plain[key] = int32(len(plain) - 1)
			}
			want = append(want, plain[key])
		}
		if got, err := set.Match(nil, batch); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, want)
		}
		if err := set.Add(batch); !errors.Is(err, connector.ErrInvalid) {
			t.Fatalf("seed %d: adding the keys again: %v", seed, err)
		}
	}
}

func TestIntegersThatStopAscending(t *testing.T) {
	type ints = row[int64, bool]
	probe := batchOf([]ints{{A: math.MinInt64}, {A: -1}, {A: 0}, {A: 2}, {A: 3}, {A: 7}, {A: math.MaxInt64}})
	defer probe.Release()
	set := mustSet(t, probe.Schema(), "a")
	for _, step := range []struct {
		add  []ints
		want []int32
	}{
		{[]ints{{A: math.MinInt64}, {A: 0}, {A: 1}, {A: 2}}, []int32{0, -1, 1, 3, -1, -1, -1}},
		{[]ints{{A: 7}, {A: math.MaxInt64}}, []int32{0, -1, 1, 3, -1, 4, 5}},
		{[]ints{{A: 3}}, []int32{0, -1, 1, 3, 6, 4, 5}},
	} {
		batch := batchOf(step.add)
		defer batch.Release()
		err := set.Add(batch)
		if got, _ := set.Match(nil, probe); err != nil || !slices.Equal(got, step.want) {
			t.Errorf("after %v: got %v, %v", step.add, got, err)
		}
	}
}

func TestARepeatAmongManyNamesBothRows(t *testing.T) {
	const n = 30_000
	var set *keys.Set
	var err error
	for start := 0; start < n && err == nil; start += 500 {
		var rows []row[string, string]
		for i := start; i < start+500; i++ {
			digits := fmt.Sprint(1_000_000 + i%(n-1)/2) // Neighbours differ only in where they are cut.
			rows = append(rows, row[string, string]{digits[:3+i%(n-1)%2], digits[3+i%(n-1)%2:]})
		}
		batch := batchOf(rows)
		if set == nil {
			set = mustSet(t, batch.Schema(), "a", "b")
		}
		err = set.Add(batch)
		batch.Release()
	}
	if !strings.Contains(fmt.Sprint(err), `rows 1 and 30000 have the same key: "a" = "100", "b" = "0000"`) {
		t.Error(err)
	}
}

func BenchmarkAdd(b *testing.B) {
	const n, each = 3_000_000, 5000
	for name, key := range map[string]func(int) int64{"ascending": func(i int) int64 { return int64(i) }, "random": func(int) int64 { return rand.Int64() }} {
		var batches []arrow.RecordBatch
		for start := 0; start < n; start += each {
			rows := make([]row[int64, bool], each)
			for i := range rows {
				rows[i].A = key(start + i)
			}
			batches = append(batches, batchOf(rows))
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				set := mustSet(b, batches[0].Schema(), "a")
				for _, batch := range batches {
					if err := set.Add(batch); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
