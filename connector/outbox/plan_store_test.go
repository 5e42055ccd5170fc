package outbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// filesWith lists the files of the outbox that contain text.
func (f *fixture) filesWith(text string) (found []string) {
	err := filepath.WalkDir(f.dir, func(name string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(name); strings.Contains(string(content), text) {
			found = append(found, name)
		}
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	return found
}

func TestStaleItemFreesItsContentStateAndSamples(t *testing.T) {
	f := newFixture(t)
	f.files["a"] = "private state"
	plan := f.preview("a", "private content")
	f.files["a"] = "changed"
	f.wantApply(plan, effects.Failed)
	if left := f.filesWith("private"); left != nil {
		t.Errorf("%q keep values", left)
	}
	if pending, err := f.Plans(t.Context()); err != nil || len(pending) != 0 {
		t.Errorf("Plans gives %v, %v", pending, err)
	}
	f.files["a"] = "" // This is the zero state, which an erased state must not be taken for.
	if _, err := f.Apply(t.Context(), plan); !errors.Is(err, connector.ErrConflict) || len(f.commits) > 0 {
		t.Errorf("applying it again gives %v, and the commits %q", err, f.commits)
	}
}

func TestPurgeErasesTheOtherPlansOnItsDestination(t *testing.T) {
	f := newFixture(t)
	waiting, err := f.Preview(t.Context(), effects.WriteFile{Path: "a", Content: strings.NewReader("erase me")}, writeTo("b"))
	if err != nil {
		t.Fatal(err)
	}
	purge, err := f.Preview(t.Context(), effects.WriteFile{ID: "purge", Path: "a", Content: strings.NewReader("")})
	if err != nil {
		t.Fatal(err)
	}
	f.wantApply(purge, effects.Applied)
	stored, err := f.Plan(t.Context(), waiting.ID)
	if err != nil || stored.Items[0].Samples != nil || stored.Items[1].Samples == nil || f.filesWith("erase me") != nil {
		t.Fatalf("Plan gives %+v, %v, and %q keep the content", stored, err, f.filesWith("erase me"))
	}
	if outcomes, _ := f.Apply(t.Context(), stored); len(outcomes) != 2 || !outcomes[0].Conflict || outcomes[1].Status != effects.Applied {
		t.Errorf("Apply gives %v", outcomes)
	}
}

// keepFields rewrites a JSON object with only some of its fields.
func keepFields(t *testing.T, name string, keep ...string) {
	var object map[string]json.RawMessage
	data, err := os.ReadFile(name)
	if err := errors.Join(err, json.Unmarshal(data, &object)); err != nil {
		t.Fatal(err)
	}
	for field := range object {
		if !slices.Contains(keep, field) {
			delete(object, field)
		}
	}
	data, err = json.Marshal(object)
	if err := errors.Join(err, os.WriteFile(name, data, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestPlanAndIntentOfAnEarlierReleaseStillRecover(t *testing.T) {
	f := newFixture(t)
	plan := f.preview("a", "new")
	f.cutAfter = true
	f.wantApply(plan, effects.Unknown)
	keepFields(t, f.stored("*/plan")[0], "place", "header", "expires", "entries")
	keepFields(t, f.stored("../open/*")[0], "place", "plan", "number", "shown", "item", "state", "size", "sum")

	if _, err := f.Plan(t.Context(), plan.ID); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("Plan: got %v, want ErrUnsupported", err)
	}
	if logged, err := f.Log(t.Context()); err != nil || len(logged) != 1 || logged[0].Time.IsZero() {
		t.Errorf("the log is %+v, %v", logged, err)
	}
	f.wantReconcile(effects.Applied)
	if f.wantApply(plan, effects.Applied); len(f.commits) != 1 {
		t.Errorf("commits: %q", f.commits)
	}
}

// A diffingShelf shows the staged content of a job as the name of a table.
type diffingShelf struct{ *shelf }

func (diffingShelf) Diff(_ context.Context, job outbox.Job[string]) iter.Seq2[effects.TableDiff, error] {
	return func(yield func(effects.TableDiff, error) bool) {
		content, err := io.ReadAll(job.Staged)
		yield(effects.TableDiff{Table: string(content)}, err)
	}
}

func TestDiffShowsTheItemsThatAreNotApplied(t *testing.T) {
	f := newFixture(t)
	plan, err := f.Preview(t.Context(), writeTo("a"), effects.WriteFile{Path: "b", Content: strings.NewReader("staged")})
	if err != nil {
		t.Fatal(err)
	}
	first, _ := plan.Select("1")
	f.wantApply(first, effects.Applied)
	collect := func(differ effects.Differ) (diffs []effects.TableDiff, err error) {
		for diff, diffErr := range differ.Diff(t.Context(), plan) {
			diffs, err = append(diffs, diff), diffErr
		}
		return diffs, err
	}
	if _, err := collect(f.Outbox); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("a Target without Diff: got %v, want ErrUnsupported", err)
	}
	diffs, err := collect(outbox.New(diffingShelf{f.shelf}, outbox.Options{Dir: f.dir, TargetID: "shelf"}))
	if err != nil || !slices.Equal(diffs, []effects.TableDiff{{Item: "2", Table: "staged"}}) {
		t.Errorf("got %v, %v", diffs, err)
	}
}
