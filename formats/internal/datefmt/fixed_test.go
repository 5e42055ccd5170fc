package datefmt

import (
	"math/rand/v2"
	"testing"

	"github.com/berthdata/berth/internal/text/scalar"
)

func TestFixedDatesAgreeWithTheirLayouts(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, format := range []string{"%d.%m.%Y", "%m/%d/%Y", "%Y/%m/%d", "%d-%Y.%m", "%d.%m.%Y %T"} {
		l, err := NewLayout(format)
		if err != nil {
			t.Fatal(err)
		}
		for range 20_000 {
			m := scalar.Timestamp{Seconds: rng.Int64N(1e11) - 5e10, Nanos: 1000 * rng.Int32N(1e6) * rng.Int32N(2), Zoned: rng.IntN(2) == 0}
			cell := l.format(m, rng.IntN(2) == 0, nil)
			if _, _, ok := l.fixed.parse(cell); !ok {
				t.Fatalf("%s does not parse %q on the fast path", format, cell)
			}
			for range rng.IntN(3) {
				cell[rng.IntN(len(cell))] = "0123459-+., /:TZ\x00\xb5"[rng.IntN(18)]
			}
			cell = cell[:len(cell)-rng.IntN(2)*rng.IntN(len(cell))]
			got, gotClock, gotOK := l.Parse(cell)
			if want, wantClock, wantOK := l.interpret(cell); gotOK != wantOK || wantOK && (got != want || gotClock != wantClock) {
				t.Fatalf("%q by %s: got %v, %v, %v; want %v, %v, %v", cell, format, got, gotClock, gotOK, want, wantClock, wantOK)
			}
		}
	}
}
