//go:build unix

package bytescan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berthdata/berth/internal/testing/testenv"
)

func TestVectorCodeKeepsWithinItsBuffers(t *testing.T) {
	e, rng := backslashes(), rand.New(rand.NewPCG(4, 4))
	in, out := testenv.GuardedBytes(t, 1<<16), testenv.GuardedBytes(t, 1<<16)
	for range 5000 {
		text := randomEscapes(rng)
		at := rng.IntN(2) * (len(in) - len(text))
		fenced := append(in[at:at], text...)
		if !slices.Equal(AppendMarks(nil, fenced, '"', '\\'), AppendMarks(nil, text, '"', '\\')) {
			t.Fatalf("%q has other marks by a fence", text)
		}
		e.Skip(fenced, '"', false)
		e.Resolve(out[at:at], fenced)
	}
}
