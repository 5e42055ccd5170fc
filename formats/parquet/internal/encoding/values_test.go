package encoding

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// eachWay runs a test as this processor would, and as one without AVX2.
func eachWay(t *testing.T, test func(*testing.T)) {
	defer func(had bool) { hasAVX2 = had }(hasAVX2)
	t.Run("native", test)
	hasAVX2 = false
	t.Run("portable", test)
}

func newValues(width int) *Values { return NewValues(memory.DefaultAllocator, width) }

// randomValues returns the same values twice: as Values, and one by one.
func randomValues(t *testing.T, r *rand.Rand, width, n int) (v *Values, each [][]byte) {
	v = newValues(width)
	for range n {
		value := make([]byte, width)
		if width == 0 {
			value = make([]byte, r.IntN(1<<r.IntN(9)))
		}
		for i := range value {
			value[i] = byte(r.Uint32())
		}
		if each = append(each, value); v.Append(value) != nil {
			t.Fatal("no room")
		}
	}
	return v, each
}

func checkValues(t *testing.T, got *Values, want [][]byte) {
	t.Helper()
	var each [][]byte
	for _, value := range got.All {
		each = append(each, value)
	}
	if !slices.EqualFunc(each, want, bytes.Equal) {
		t.Fatalf("width %d: got %x, want %x", got.Width, each, want)
	}
}

var widths = []int{0, 1, 4, 6, 8, 16, 20}

func TestPlainReadsBackUnlessItIsCut(t *testing.T) { eachWay(t, testPlain) }

func testPlain(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for i := range 400 {
		width, n := widths[i%len(widths)], 1+r.IntN(1<<r.IntN(11))
		v, want := randomValues(t, r, width, n)
		data := v.AppendPlain(nil, 0, n)
		got, err := (&PlainDecoder{Data: slices.Clone(data), Width: width}).ReadAll(n)
		if err != nil {
			t.Fatal(err)
		}
		checkValues(t, got, want)
		if _, err := (&PlainDecoder{Data: data[:r.IntN(len(data))], Width: width}).ReadAll(n); !IsCorrupt(err) {
			t.Fatalf("width %d, cut: %v", width, err)
		}
	}
}

func TestGatherRefusesAnIndexPastTheEnd(t *testing.T) { eachWay(t, testGather) }

func testGather(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for i := range 400 {
		width, n := widths[i%len(widths)], 1+r.IntN(50)
		dictionary, each := randomValues(t, r, width, n)
		var want [][]byte
		indexes := make([]uint32, 1+r.IntN(blockSize))
		for k := range indexes {
			indexes[k] = uint32(r.IntN(n))
			want = append(want, each[indexes[k]])
		}
		got := newValues(width)
		if err := got.gather(dictionary, indexes); err != nil {
			t.Fatal(err)
		}
		checkValues(t, got, want)
		indexes[r.IntN(len(indexes))] = []uint32{uint32(n), 1<<32 - 1}[i%2]
		if err := got.gather(dictionary, indexes); !IsCorrupt(err) {
			t.Fatalf("width %d: %v", width, err)
		}
	}
}

func TestSpreadLeavesGapsForNulls(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for i := range 1000 {
		width, n, share := widths[i%len(widths)], 1+r.IntN(300), []float64{0, 0.05, 0.5, 0.99}[i%4]
		valid := make([]byte, (n+7)/8)
		for row := range 8 * len(valid) {
			bitutil.SetBitTo(valid, row, r.Float64() < share)
		}
		v, each := randomValues(t, r, width, bitutil.CountSetBits(valid, 0, n))
		want := slices.Repeat([][]byte{make([]byte, width)}, n)
		for row := range want {
			if bitutil.BitIsSet(valid, row) {
				want[row], each = each[0], each[1:]
			}
		}
		v.Spread(valid, n)
		checkValues(t, v, want)
	}
}
