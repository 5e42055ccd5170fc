package outbox_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/berthdata/berth/effects"
)

// A pause is an empty reader that calls a function.
type pause func()

func (p pause) Read([]byte) (int, error) {
	p()
	return 0, io.EOF
}

func TestOnlyPreviewsOfDeadProcessesAreSwept(t *testing.T) {
	living, dead := newFixture(t), newFixture(t)
	plan, err := living.Preview(t.Context(), effects.WriteFile{Path: "a", Content: io.MultiReader(strings.NewReader("half"), pause(func() {
		if err := os.CopyFS(dead.dir, os.DirFS(living.dir)); err != nil { // A copy has no locks.
			t.Error(err)
		}
		living.preview("b", "other")
	}))})
	if err != nil {
		t.Fatal(err)
	}
	living.wantApply(plan, effects.Applied)

	if len(dead.stored(plan.ID+"/*.staged")) != 1 {
		t.Fatal("the copy has nothing staged")
	}
	dead.preview("b", "other")
	if left := dead.stored(plan.ID + "*"); left != nil {
		t.Errorf("%q is left", left)
	}
}
