package journal_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

func TestOpenNeedsADirectory(t *testing.T) {
	if _, err := journal.Open(filepath.Join(t.TempDir(), "absent"), journal.Options{}); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("got %v, want ErrInvalid", err)
	}
}

func TestAPutTakesThePermissionsThatStatReports(t *testing.T) {
	f, root := onDisk(t, tree{"model": ""})
	f.must(os.Chmod(filepath.Join(root, "model"), 0o640))
	j, err := journal.Open(root, journal.Options{})
	f.must(err)
	defer j.Close()
	f.Journal = j

	model, err := j.Stat("model")
	f.must(err)
	step := put("new", "1")
	step.Like = &model
	f.apply(f.preview(step), "applied", nil)
	if info, err := j.Stat("new"); err != nil || info.Mode.Perm() != 0o640 {
		t.Errorf("got %v, %v", info.Mode, err)
	}
}

// Not parallel: it makes every plan of more than one item a large one.
func TestOnlyTheJournalThatBuiltALargePlanCachesIt(t *testing.T) {
	defer journal.SetChunkSize(1)()
	f, _ := simulated(t, nil)
	plan := f.preview(put("a", "1"), put("b", "2"))
	onlyA := f.WithAllow(func(path string) error {
		if path != "a" {
			return connector.ErrOutsideRoot
		}
		return nil
	})
	if other := journal.New(f.fs, journal.Options{}); !f.HasCachedRecord() || !onlyA.HasCachedRecord() || other.HasCachedRecord() {
		t.Error("the record is not cached by exactly the Journal and its WithAllow copy")
	}
	outcomes, _ := onlyA.Apply(t.Context(), plan)
	if len(outcomes) != 2 || outcomes[0].Status != effects.Applied || outcomes[1].Status != effects.Failed || f.HasCachedRecord() {
		t.Errorf("got %q; cached is %t", outcomes, f.HasCachedRecord())
	}
}
