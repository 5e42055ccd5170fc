package globs

import (
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		name    string
		found   Kind
		matches bool
		want    Kind
	}{
		{"a.csv", File, false, File},
		{"a.csv", Missing, false, Missing},
		{"orders", Directory, false, Directory},
		{"orders/", Missing, false, Directory},
		{"*.csv", Missing, false, Glob},
		{"what?.csv", File, true, File},
		{"report [final].csv", File, true, File},
		{"report [final].csv", Missing, false, Missing},
		{"{a,b}.csv", Missing, true, Glob},
	} {
		probe := Probe{Lookup: func() (Kind, error) { return c.found, nil }, Matches: func() bool { return c.matches }}
		if got, err := Classify(c.name, probe); got != c.want || err != nil {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestLiteralDir(t *testing.T) {
	for glob, want := range map[string]string{"*.csv": "", "a/b/*.csv": "a/b/", "a/b*/c.csv": "a/", "a/{b,c}/d": "a/", "a/b.csv": "a/"} {
		if got := LiteralDir(glob); got != want {
			t.Errorf("LiteralDir(%q) = %q, want %q", glob, got, want)
		}
	}
}

func TestAnEscapedNameMatchesOnlyItself(t *testing.T) {
	for name, other := range map[string]string{"a*.csv": "ab.csv", "[ab]": "a", "{a,b}?": "ax", `a\b`: "ab"} {
		if glob := Escape(name); !doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob, other) {
			t.Errorf("Escape(%q) = %q", name, glob)
		}
	}
}
