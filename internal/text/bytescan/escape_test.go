package bytescan

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// resolvePlainly goes as far as any vector code may.
func resolvePlainly(e *Escapes, dst, text []byte) (out, rest []byte) {
	for ; len(text) > 0; text = text[1:] {
		c := text[0]
		if c == e.Lead {
			if len(text) < 2 || text[1] > 127 || e.Means[text[1]] == 0 {
				break
			}
			c, text = e.Means[text[1]], text[1:]
		}
		dst = append(dst, c)
	}
	return dst, text
}

func backslashes() *Escapes {
	e := &Escapes{Lead: '\\'}
	e.Means['\\'], e.Means['n'], e.Means['"'] = '\\', '\n', '"'
	return e
}

func randomEscapes(rng *rand.Rand) (text []byte) {
	pieces := []string{`\\`, `\n`, `\"`, "n", "text", "é", "\x00", `"`, `\`, `\u`, "\\\xee"} // The last three may be no pair.
	for kinds := 1 + rng.IntN(len(pieces)-3); rng.IntN(60) > 0; {
		if text = append(text, pieces[rng.IntN(kinds)]...); rng.IntN(100) == 0 {
			text = append(text, pieces[rng.IntN(len(pieces))]...)
		}
	}
	return text[:len(text)-min(len(text), rng.IntN(2))]
}

func TestResolveAgreesWithALoop(t *testing.T) {
	e, rng := backslashes(), rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		text := randomEscapes(rng)
		room := bytes.Repeat([]byte{'.'}, len(text)+64)
		head, rest := e.Resolve(room[:1], text)
		if slices.ContainsFunc(room[len(head):], func(c byte) bool { return c != '.' }) {
			t.Fatalf("%q: wrote past %q", text, head)
		}
		got, gotRest := resolvePlainly(e, head, rest)
		want, wantRest := resolvePlainly(e, []byte{'.'}, text)
		if !bytes.Equal(got, want) || !bytes.Equal(gotRest, wantRest) {
			t.Fatalf("%q: got %q and %q, want %q and %q", text, got, gotRest, want, wantRest)
		}
		if len(rest) < len(text) && len(rest) > len(wantRest)+65 {
			t.Fatalf("%q: gave up at %q", text, rest)
		}
	}
}
