package render

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// checkBulk also fails unless the vector code, where there is any, formats a fair share.
func checkBulk[T arrow.FixedWidthType](t *testing.T, dt arrow.DataType, n int, draw func(i int) T) {
	t.Helper()
	values := make([]T, n/maxTileRows*maxTileRows)
	for i := range values {
		values[i] = draw(i)
	}
	c, err := JSONColumn(array.MakeFromData(array.NewData(dt, len(values), []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(values))}, nil, 0, 0)))
	if err != nil {
		t.Fatal(err)
	} else if c.bulk == nil {
		t.Skip("this processor has no vector code for numbers")
	}
	var tile tile
	var got, want []byte
	cells, formatted := make([]span, maxTileRows), 0
	for first := 0; first < len(values); first += maxTileRows {
		tile.text = append(tile.text[:0], "abc"...)
		for done := ^c.bulk(&tile, cells, first, c.wrap); done != 0; done, formatted = done&(done-1), formatted+1 {
			i := bits.TrailingZeros64(done)
			if got, want = cells[i].appendTo(got[:0], tile.text), c.Cell(want[:0], first+i); string(got) != string(want) {
				t.Fatalf("the %s %v is formatted %q, want %q", dt, values[first+i], got, want)
			}
		}
	}
	if formatted < n/20 {
		t.Errorf("only %d of %d values of %s were formatted", formatted, n, dt)
	}
}

// anyDigits has any number of digits, and is often at or beside a round one.
func anyDigits(rng *rand.Rand) int64 {
	n := int64(rng.Uint64()) >> rng.IntN(64)
	if rng.IntN(2) == 0 {
		return n - n%int64(math.Pow10(rng.IntN(19))) + rng.Int64N(3) - 1
	}
	return n
}

func TestVectorNumbersAgreeWithSingleOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	edges := []int64{math.MinInt64, math.MaxInt64, 1e15 - 1, 1 - 1e15, 1e15, 1e8, -1e8, 1 - 1e8, -1e7, 1 - 1e7}
	whole := func(i int) int64 {
		if i < len(edges) {
			return edges[i]
		}
		return anyDigits(rng)
	}
	checkBulk(t, arrow.PrimitiveTypes.Int64, 300_000, whole)
	checkBulk(t, arrow.PrimitiveTypes.Int32, 100_000, func(i int) int32 { return int32(whole(i)) })
	checkBulk(t, arrow.PrimitiveTypes.Float64, 300_000, func(int) float64 {
		f := float64(anyDigits(rng)) / math.Pow10(rng.IntN(9))
		odd := []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), 5e-324, 1e300, math.Nextafter(f, 0), math.Float64frombits(rng.Uint64())}
		if i := rng.IntN(30); i < len(odd) {
			return odd[i]
		}
		return f
	})
	for scale := range int32(7) {
		checkBulk(t, &arrow.Decimal128Type{Precision: 38, Scale: 1 + scale}, 50_000, func(i int) decimal128.Num {
			if rng.IntN(10) == 0 {
				return decimal128.New(rng.Int64N(4)-2, uint64(anyDigits(rng)))
			}
			return decimal128.FromI64(whole(i))
		})
	}
}

func TestVectorTimesAgreeWithSingleOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	checkBulk(t, arrow.FixedWidthTypes.Date32, 3_700_000, func(i int) int32 { return int32(i - 730_000) }) // every day from 0 to 9999
	checkBulk(t, arrow.FixedWidthTypes.Date32, 50_000, func(int) int32 { return int32(anyDigits(rng)) })
	checkBulk(t, arrow.FixedWidthTypes.Timestamp_s, 90_000, func(i int) int64 { return int64(i) })
	for i := range 8 {
		dt := &arrow.TimestampType{Unit: arrow.TimeUnit(i / 2), TimeZone: []string{"", "UTC"}[i%2]}
		checkBulk(t, dt, 100_000, func(int) int64 { return anyDigits(rng) })
	}
}
