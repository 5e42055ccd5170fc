package local

import (
	"errors"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Two goroutines of a run pin a file each. The one that began first ends last, and a transaction comes in between.
func TestTheFirstPinIsCheckedIfAnotherOvertakesIt(t *testing.T) {
	conn, err := Open(Config{Root: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	guard := pinGuard{reader: conn.journal.NewReader()}
	err = guard.file(t.Context(), "a", func() {
		if err := guard.file(t.Context(), "b", func() {}); err != nil {
			t.Fatal(err)
		}
		plan, err := conn.Preview(t.Context(), effects.Transaction{Items: []effects.Effect{
			effects.WriteFile{Path: "a", Content: strings.NewReader("new")},
			effects.WriteFile{Path: "b", Content: strings.NewReader("new")},
		}})
		if err == nil {
			_, err = conn.Apply(t.Context(), plan)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
	if !errors.Is(err, connector.ErrChanged) {
		t.Errorf("got %v, although the run has the old b and the new a", err)
	}
}
