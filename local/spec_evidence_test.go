package local_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// Written in place, the file keeps its inode, size and time, so that only its checksum tells.
func TestOtherContentAtTheDestinationIsNoEvidence(t *testing.T) {
	for how, inPlace := range map[string]bool{"in place": true, "by rename": false} {
		t.Run(how, func(t *testing.T) {
			eachSingle(t, func(t *testing.T, f *localtest.Fixture, _ proofStep, effect effects.Effect) {
				if _, removes := effect.(effects.DeleteFile); removes {
					t.Skip("a removal has no destination")
				}
				plan := crashIn(t, f, localtest.AfterRename, effect)
				path := filepath.Join(f.Root(), cmp.Or(plan.Items[0].Destination, plan.Items[0].Path))
				content := must(os.ReadFile(path))
				content[0]++
				forge(t, path, content, inPlace)
				wantUnknown(t, f, plan)
			})
		})
	}
}

func TestAnotherWritersEqualFileIsNotOurs(t *testing.T) {
	f := localtest.New(t, local.Config{}, nil)
	plan := crashIn(t, f, localtest.BeforeRename, effects.WriteFile{Path: "a", Content: strings.NewReader("same")})
	f.Write(localtest.Files{"a": "same"})
	if outcomes := must(f.Reconcile(t.Context(), plan.ID)); outcomes[0].Status != effects.Failed {
		t.Errorf("Reconcile says %q", outcomes)
	}
}

func TestTheJournalNamesAnItemBeforeItsRename(t *testing.T) {
	f := localtest.New(t, local.Config{}, nil)
	plan := crashIn(t, f, localtest.BeforeRename, effects.WriteFile{ID: "the-item", Path: "out/report.txt", Content: strings.NewReader("new")})
	intent := string(must(os.ReadFile(filepath.Join(f.Root(), ".berth/v1/open", plan.ID))))
	for _, want := range []string{"the-item", "out/report.txt", plan.Items[0].Writes.Checksum} {
		if !strings.Contains(intent, want) {
			t.Errorf("no %q in %s", want, intent)
		}
	}
	f.WantFiles("", nil)
}
