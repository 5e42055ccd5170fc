package texttest

import (
	"fmt"
	"math/rand/v2"
)

// RandomDigits returns fewer than most digits, with extra zeros and nines.
func RandomDigits(rng *rand.Rand, most int) (b []byte) {
	for range rng.IntN(1 + rng.IntN(most)) {
		b = append(b, "0001234567899"[rng.IntN(13)])
	}
	return b
}

// RandomNumber returns text that is often a number, with either decimal mark.
func RandomNumber(rng *rand.Rand) []byte {
	cell := append([]byte("-")[:rng.IntN(2)], RandomDigits(rng, 20)...)
	if rng.IntN(2) == 0 {
		cell = append(append(cell, "..,"[rng.IntN(3)]), RandomDigits(rng, 18)...)
	}
	return cell
}

// RandomTimestamp returns text that is often a date or a timestamp in ISO 8601.
func RandomTimestamp(rng *rand.Rand) []byte {
	cell := fmt.Appendf(nil, "%d-%02d-%02d", 1890+rng.IntN(220), rng.IntN(14), rng.IntN(33))
	if rng.IntN(4) == 0 {
		return cell[:len(cell)*min(rng.IntN(8), 1)]
	}
	cell = fmt.Appendf(cell, "%c%02d:%02d:%02d", "T "[rng.IntN(2)], rng.IntN(25), rng.IntN(62), rng.IntN(62))
	if rng.IntN(2) == 0 {
		cell = append(append(cell, '.'), RandomDigits(rng, 14)...)
	}
	return append(cell, []string{"", "", "Z", "Z", "+01", "-03:30", "+24:00", "+0100", " -01"}[rng.IntN(9)]...)
}
