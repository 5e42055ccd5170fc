package outbox_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
)

// A shelf is a Target that keeps files in memory, and can lose its line.
type shelf struct {
	mu      sync.Mutex
	files   map[string]string
	commits []string // the idempotency keys of the jobs that it did

	cutBefore, cutAfter, unreachable, forgetful bool
}

var errCut = errors.New("the line was cut")

func (s *shelf) Prepare(_ context.Context, effect effects.Effect, stage io.Writer) (effects.Item, string, error) {
	e := effect.(effects.WriteFile)
	_, err := io.Copy(stage, e.Content)
	return effects.Item{ID: e.ID, Path: e.Path, Purge: e.ID == "purge", Samples: []effects.Sample{{Row: "private"}}}, s.files[e.Path], err
}

func (s *shelf) Commit(_ context.Context, job outbox.Job[string]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cutBefore {
		return outbox.InDoubt(errCut)
	}
	if s.files[job.Item.Path] != job.State {
		return outbox.Stale(connector.Errorf(connector.ErrConflict, "it has changed"))
	}
	content, err := io.ReadAll(job.Staged)
	s.files[job.Item.Path], s.commits = string(content), append(s.commits, job.IdempotencyKey)
	if s.cutAfter {
		panic(errCut)
	}
	return err
}

func (s *shelf) Inspect(_ context.Context, job outbox.Job[string]) (effects.Status, string, error) {
	switch {
	case s.unreachable:
		return effects.Unknown, "", errCut
	case s.forgetful:
		return effects.Unknown, "nothing shows what happened", nil
	case slices.Contains(s.commits, job.IdempotencyKey):
		return effects.Applied, "", nil
	}
	return effects.Failed, "it never came", nil
}

type fixture struct {
	*testing.T
	*outbox.Outbox[string]
	*shelf
	dir string
	now time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, shelf: &shelf{files: map[string]string{}}, dir: filepath.Join(t.TempDir(), "new", "plans"), now: time.Now()}
	f.Outbox = outbox.New(f.shelf, outbox.Options{Dir: f.dir, TargetID: "shelf", Parallel: 4, Now: func() time.Time { return f.now }})
	return f
}

func (f *fixture) preview(path, content string) *effects.Plan {
	f.Helper()
	plan, err := f.Preview(f.Context(), effects.WriteFile{Path: path, Content: strings.NewReader(content)})
	if err != nil {
		f.Fatal(err)
	}
	return plan
}

func (f *fixture) wantApply(plan *effects.Plan, want effects.Status) {
	f.Helper()
	outcomes, err := f.Apply(f.Context(), plan)
	if len(outcomes) != 1 || outcomes[0].Status != want || (err == nil) != (want == effects.Applied) {
		f.Fatalf("Apply gives %+v, %v; want %s", outcomes, err, want)
	}
}

func (f *fixture) wantReconcile(want ...effects.Status) {
	f.Helper()
	outcomes, err := f.Reconcile(f.Context())
	if err != nil || !slices.EqualFunc(outcomes, want, func(o effects.Outcome, s effects.Status) bool { return o.Status == s }) {
		f.Fatalf("Reconcile gives %+v, %v; want %s", outcomes, err, want)
	}
}

func (f *fixture) stored(glob string) []string {
	names, _ := filepath.Glob(filepath.Join(f.dir, "outbox-v1", "plans", glob))
	return names
}

func TestInterruptedCommitIsDecidedByInspect(t *testing.T) {
	for _, want := range []effects.Status{effects.Applied, effects.Failed} {
		f := newFixture(t)
		plan := f.preview("a", "new")
		f.cutAfter, f.cutBefore = want == effects.Applied, want == effects.Failed
		f.wantApply(plan, effects.Unknown)
		f.cutAfter, f.cutBefore, f.unreachable = false, false, true
		f.wantApply(plan, effects.Unknown)
		if _, err := f.Reconcile(t.Context()); !errors.Is(err, errCut) {
			t.Errorf("Reconcile hides that it could not ask: %v", err)
		}
		f.unreachable = false
		f.wantReconcile(want)
		f.wantReconcile()
		f.wantApply(plan, effects.Applied)
		if len(f.commits) != 1 || f.files["a"] != "new" {
			t.Errorf("commits %q left %q", f.commits, f.files)
		}
	}
}

func TestUnknownItemHoldsItsDestination(t *testing.T) {
	f := newFixture(t)
	first, second := f.preview("a", "first"), f.preview("a", "second")
	f.cutBefore, f.forgetful = true, true
	f.wantApply(first, effects.Unknown)
	f.cutBefore = false
	f.wantApply(second, effects.Failed)
	f.wantApply(f.preview("b", "other"), effects.Applied)
	f.wantReconcile(effects.Unknown)
	if err := f.Discard(t.Context(), first); !errors.Is(err, connector.ErrConflict) {
		t.Errorf("Discard: got %v, want a conflict", err)
	}
	if log, err := f.Log(t.Context()); err != nil || len(log) != 3 || log[2].Status != effects.Unknown {
		t.Errorf("the log is %+v, %v", log, err)
	}
	if _, err := f.Resolve(t.Context(), first.ID, "1", effects.Failed); err != nil {
		t.Fatal(err)
	}
	f.wantApply(second, effects.Applied)
}

func TestPlanAppliedAtOnceByManyIsDoneOnce(t *testing.T) {
	f := newFixture(t)
	plan := f.preview("a", "")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if _, err := f.Apply(t.Context(), plan); err != nil {
				t.Error(err)
			}
		})
	}
	if group.Wait(); len(f.commits) != 1 {
		t.Errorf("commits: %q", f.commits)
	}
}

func TestDamagedContentIsNotCommitted(t *testing.T) {
	f := newFixture(t)
	plan := f.preview("a", "new")
	if err := os.WriteFile(f.stored("*/1.staged")[0], []byte("now"), 0o600); err != nil {
		t.Fatal(err)
	}
	if f.wantApply(plan, effects.Failed); len(f.commits) > 0 {
		t.Errorf("commits: %q", f.commits)
	}
}

func TestPlanBelongsToItsTarget(t *testing.T) {
	f := newFixture(t)
	other := outbox.New(f.shelf, outbox.Options{Dir: f.dir, TargetID: "another shelf"})
	if _, err := other.Apply(t.Context(), f.preview("a", "new")); !errors.Is(err, connector.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func TestFolderStaysBounded(t *testing.T) {
	f := newFixture(t)
	applied, waiting, unknown := f.preview("a", "1"), f.preview("b", "2"), f.preview("c", "3")
	f.wantApply(applied, effects.Applied)
	f.cutBefore, f.forgetful = true, true
	f.wantApply(unknown, effects.Unknown)
	if record, err := os.ReadFile(f.stored(applied.ID + "/plan")[0]); err != nil || strings.Contains(string(record), "private") {
		t.Errorf("the record keeps a sample: %s, %v", record, err)
	}
	f.now = f.now.AddDate(0, 0, 8)
	if _, err := f.Apply(t.Context(), waiting); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("an expired plan: got %v, want ErrInvalid", err)
	}
	for range 100 { // A sweep may run out of time.
		if err := f.Discard(t.Context(), f.preview("d", "4")); err != nil || len(f.stored("*")) == 1 {
			break
		}
	}
	if left := f.stored("*"); len(left) != 1 || filepath.Base(left[0]) != unknown.ID {
		t.Errorf("left %q, want only the plan with an unknown item", left)
	}
}
