package csv

import (
	"testing"
	"unicode"
)

func TestEverySpaceIsPadding(t *testing.T) {
	for r := '!'; r <= unicode.MaxRune; r++ {
		if want := unicode.IsSpace(r) || r == '\uFEFF'; isPadded([]byte(string(r))) != want {
			t.Errorf("%U: want %t", r, want)
		}
	}
}
