package bytescan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMarksAgreeWithALoop(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		alphabet := 1 + rng.IntN(256)
		text := make([]byte, rng.IntN(1<<rng.IntN(17)))
		a, b := byte(rng.IntN(alphabet)), byte(rng.IntN(256))
		var want []uint32
		for i := range text {
			if text[i] = byte(rng.IntN(alphabet)); text[i] == a || text[i] == b || text[i] < ' ' {
				want = append(want, uint32(i))
			}
		}
		portable := make([]uint32, len(text))
		portable = portable[:findPortable(portable, text, 0, a, b)]
		if got := AppendMarks(nil, text, a, b); !slices.Equal(got, want) || !slices.Equal(portable, want) {
			t.Fatalf("%d and %d in %v: got %v, portably %v, want %v", a, b, text, got, portable, want)
		}
	}
}
