//go:build !purego

package bytescan

import (
	"math/rand/v2"
	"testing"
)

func TestMarksAgreeWithoutAVX512(t *testing.T) {
	defer func(had bool) { hasAVX512 = had }(hasAVX512)
	hasAVX512 = false
	TestMarksAgreeWithALoop(t)
}

func skipPlainly(e *Escapes, text []byte, other byte, strict bool) (marks int, paired bool) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == e.Lead && i+1 < len(text) && text[i+1] < 128 && e.Means[text[i+1]] != 0:
			marks, paired, i = marks+len(AppendMarks(nil, text[i:i+2], e.Lead, other)), true, i+1
		case c == e.Lead, strict && (c == other || c < ' '):
			return marks, paired
		case c == other || c < ' ':
			marks++
		}
	}
	return marks, paired
}

func TestSkipAgreesWithALoop(t *testing.T) {
	e, rng := backslashes(), rand.New(rand.NewPCG(3, 3))
	for range 3000 {
		text, strict := randomEscapes(rng), rng.IntN(2) == 0
		want, wantPaired := 0, false
		if hasAVX512 {
			want, wantPaired = skipPlainly(e, text[:len(text)&^63], '"', strict)
		}
		if got, paired := e.Skip(text, '"', strict); got != want || paired != wantPaired {
			t.Fatalf("%q, strict %v: got %d and %v, want %d and %v", text, strict, got, paired, want, wantPaired)
		}
	}
}
