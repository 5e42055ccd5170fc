package jsontext

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestValidAgreesWithEncodingJSON(t *testing.T) {
	pieces := strings.Split(`{|}|[|]|[|]|,|,|:|"a":|"a"|"|\|\u00e9|\n|\x|true|false|null|nul|0|1|-|.5|e3|123456789|.|12| |!|#|é`+"|\n|\x01", "|")
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300_000 {
		var text []byte
		for range 1 + rng.IntN(7) {
			text = append(text, pieces[rng.IntN(len(pieces))]...)
		}
		if got := Valid(text, 100); got != json.Valid(text) {
			t.Fatalf("Valid(%q) = %v", text, got)
		}
		isScalar := json.Valid(text) && !strings.ContainsAny(string(text), "\"[{ \n")
		if got := IsScalar(append(text, ",1234567"...), 0, len(text)); got != isScalar {
			t.Fatalf("IsScalar(%q) = %v", text, got)
		}
	}
}

func TestQuotingAgreesWithEncodingJSON(t *testing.T) {
	alphabet := []rune("ab \"\\/\n\t\x00\x1f\x7f!#]é😀\u2028")
	rng := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		runes := make([]rune, rng.IntN(20))
		for i := range runes {
			runes[i] = alphabet[rng.IntN(len(alphabet))]
		}
		want := string(runes)
		var got string
		if err := json.Unmarshal(AppendQuoted(nil, []byte(want)), &got); err != nil || got != want {
			t.Fatalf("%q was quoted as %q, %v", want, got, err)
		}
		if padded := strings.Repeat("é", rng.IntN(9)) + want; IsPlain([]byte(padded)) != (len(AppendQuoted(nil, []byte(padded))) == len(padded)+2) {
			t.Fatalf("IsPlain(%q) is wrong", padded)
		}
		quoted, _ := json.Marshal(want)
		if text, ok := Unescape(nil, quoted[1:len(quoted)-1]); !ok || string(text) != want {
			t.Fatalf("%s was read as %q", quoted, text)
		}
	}
}

func TestSurrogates(t *testing.T) {
	if text, ok := Unescape(nil, []byte(`\ud83d\uDE00`)); !ok || string(text) != "😀" {
		t.Errorf("a pair was read as %q", text)
	}
	for _, half := range []string{`\ud83d`, `\ude00`, `\ud83dx`, `\ud83d\n`} {
		if text, ok := Unescape(nil, []byte(half)); ok {
			t.Errorf("%s was read as %q", half, text)
		}
	}
}

func TestDepth(t *testing.T) {
	text := []byte(`[{"a":[]}]`)
	if Value(text, 0, 3) != len(text) || Value(text, 0, 2) != TooDeep {
		t.Error("three levels need a depth of three")
	}
}
