package journal_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

func TestOnlyPreviewsOfDeadProcessesAreSwept(t *testing.T) {
	living, here := onDisk(t, nil)
	builder := living.NewPlan()
	defer builder.Close()
	living.must(builder.Put(t.Context(), &effects.Item{Path: "a"}, journal.Condition{}, put("a", "half").write))
	dead, there := onDisk(t, nil)
	dead.must(os.CopyFS(there, os.DirFS(here))) // A copy has no locks.

	staged := func(f *fixture, root string) int {
		_, err := f.Reconcile(t.Context())
		f.must(err)
		names, _ := filepath.Glob(filepath.Join(root, ".berth/v1/plans/*/0"))
		return len(names)
	}
	if kept, left := staged(living, here), staged(dead, there); kept != 1 || left != 0 {
		t.Errorf("the living has %d staged files, and the dead %d", kept, left)
	}
}
