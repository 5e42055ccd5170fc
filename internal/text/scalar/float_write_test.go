package scalar

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestShortestAgreesWithStrconv(t *testing.T) {
	const rounds = 300_000
	rng, taken := rand.New(rand.NewPCG(7, 8)), 0
	for range rounds {
		f := math.Ldexp(1+rng.Float64(), rng.IntN(76)-22)
		switch rng.IntN(4) {
		case 0: // few digits, or a neighbour of that
			f = float64(rng.Uint64()>>(11+rng.IntN(53))) / exactPow10[rng.IntN(23)]
			f = math.Nextafter(f, f*float64(rng.IntN(3)))
		case 1: // few bits, which makes ties
			f = math.Float64frombits(math.Float64bits(f) &^ (1<<rng.IntN(53) - 1))
		}
		if got, ok := appendShortest(nil, f); ok {
			if taken++; string(got) != strconv.FormatFloat(f, 'f', -1, 64) {
				t.Fatalf("%v is spelled %s", f, got)
			}
		}
	}
	if taken < rounds/2 {
		t.Errorf("only %d numbers were taken", taken)
	}
}
