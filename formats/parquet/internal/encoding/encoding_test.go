package encoding

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// packBitByBit is the plain reference for pack and unpack.
func packBitByBit(numbers []uint32, width int) []byte {
	out := make([]byte, (len(numbers)*width+7)/8)
	for bit := range len(numbers) * width {
		out[bit/8] |= byte(numbers[bit/width]>>(bit%width)&1) << (bit % 8)
	}
	return out
}

func randomRuns(r *rand.Rand, width int) (numbers []uint32) {
	for range 1 + r.IntN(40) {
		numbers = append(numbers, slices.Repeat([]uint32{uint32(r.Uint64N(1 << width))}, 1+r.IntN(1<<r.IntN(8)))...)
	}
	return numbers
}

func TestPackingAtEveryWidth(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for width := 1; width <= 32; width++ {
		numbers := randomRuns(r, width)
		want := packBitByBit(numbers, width)
		packed := make([]byte, len(want)+4)
		if pack(packed, numbers, uint(width)); !slices.Equal(packed[:len(want)], want) {
			t.Fatalf("packed %d bits wrongly", width)
		}
		for from := range min(len(numbers), 9) {
			for way, unpack := range []func([]uint32, []byte, uint, uint){unpack, unpackWords} {
				got := make([]uint32, len(numbers)-from)
				if unpack(got, want, uint(from*width), uint(width)); !slices.Equal(got, numbers[from:]) {
					t.Fatalf("way %d unpacked %d bits wrongly from number %d", way, width, from)
				}
			}
		}
	}
}

func TestRunsReadBackInAnyPieces(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for i := range 1000 {
		width := i % 33
		numbers := randomRuns(r, width)
		runs := NewHybridDecoder(AppendHybrid(nil, numbers, width), width)
		for len(numbers) > 0 {
			got := make([]uint32, 1+r.IntN(len(numbers)))
			if r.IntN(3) == 0 {
				if err := runs.Skip(len(got)); err != nil {
					t.Fatal(err)
				}
			} else if err := runs.Read(got); err != nil || !slices.Equal(got, numbers[:len(got)]) {
				t.Fatalf("width %d: got %v, %v; want %v", width, got, err, numbers[:len(got)])
			}
			numbers = numbers[len(got):]
		}
		if err := runs.Read(make([]uint32, 8)); !IsCorrupt(err) {
			t.Fatalf("width %d, past the end: %v", width, err)
		}
	}
}

func TestRunsReadIntoABitmap(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		numbers := randomRuns(r, 1)
		want, runs := packBitByBit(numbers, 1), NewHybridDecoder(AppendHybrid(nil, numbers, 1), 1)
		got := make([]byte, len(want)+8)
		for at := 0; at < len(numbers); {
			n := 1 + r.IntN(len(numbers)-at)
			if err := runs.ReadBits(got, at, n); err != nil {
				t.Fatal(err)
			}
			at += n
		}
		if !slices.Equal(got[:len(want)], want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	}
}

func TestBelowCounts(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(7, 7))
		for i := range 100 {
			levels := randomRuns(r, 1+i%32)
			level := levels[r.IntN(len(levels))] + r.Uint32N(2)
			want, _ := slices.BinarySearch(slices.Sorted(slices.Values(levels)), level)
			if got := CountBelow(levels, level); got != want {
				t.Fatalf("%d of %v are below %d, not %d", want, levels, level, got)
			}
		}
	})
}
