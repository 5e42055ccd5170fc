package scalar

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// checkSlots also fails unless a fair share of the slots is filled.
func checkSlots[T any](t *testing.T, draw func() T, spell func([]Slot, []T), text func(T) []byte) {
	t.Helper()
	filled, slots := 0, make([]Slot, 70)
	for round := range 700 {
		values := make([]T, round%len(slots))
		for i := range values {
			values[i] = draw()
		}
		spell(slots, values)
		for i, v := range values {
			if got := slots[i].Text[:slots[i].Len]; len(got) > 0 {
				if filled++; string(got) != string(text(v)) {
					t.Fatalf("%v is spelled %q, want %q", v, got, text(v))
				}
			}
		}
	}
	if filled < 2000 {
		t.Errorf("only %d slots were filled", filled)
	}
}

func TestSlotsAgreeWithAppending(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	number := func() int64 {
		if rng.IntN(4) == 0 {
			return (int64(pow10[rng.IntN(19)]) - rng.Int64N(2)) * (1 - 2*rng.Int64N(2))
		}
		return int64(rng.Uint64()) >> rng.IntN(64)
	}
	checkSlots(t, number, SpellInts, func(v int64) []byte { return AppendInt(nil, v) })
	checkSlots(t, func() int32 { return int32(number()) }, SpellInts, func(v int32) []byte { return AppendInt(nil, int64(v)) })
	checkSlots(t, func() int32 { return int32(number()) }, SpellDates, func(v int32) []byte { return AppendDate(nil, int64(v)) })
	checkSlots(t, func() float64 {
		edges := []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), 5e-324, 1e-7, 99999999.999999, math.Float64frombits(rng.Uint64())}
		if i := rng.IntN(50); i < len(edges) {
			return edges[i]
		}
		return float64(number()) / exactPow10[rng.IntN(9)]
	}, SpellFloats, func(v float64) []byte { return AppendFloat(nil, v) })
	for scale := 1; scale < 8; scale++ {
		checkSlots(t, func() decimal128.Num {
			if rng.IntN(10) == 0 {
				return decimal128.New(rng.Int64N(4)-2, uint64(number()))
			}
			return decimal128.FromI64(number())
		}, func(s []Slot, v []decimal128.Num) { SpellDecimals(s, v, scale) }, func(v decimal128.Num) []byte { return AppendDecimal(nil, v, scale) })
	}
	for i := range 8 {
		digits, zoned := i/2*3, i%2 == 0
		checkSlots(t, func() int64 { return number() * int64(pow10[rng.IntN(digits+1)]) },
			func(s []Slot, v []int64) { SpellTimestamps(s, v, digits, zoned) },
			func(v int64) []byte {
				m := MomentOf(v, digits)
				m.Zoned = zoned
				return AppendTimestamp(nil, m)
			})
	}
}
