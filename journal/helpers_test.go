package journal_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

func TestMain(m *testing.M) {
	runAsChild()
	goleak.VerifyTestMain(m)
}

type tree = vfstest.Tree

// A step is an effect of the smallest connector that a journal can have.
type step struct {
	kind, id, path, to string
	content, attach    string
	journal.Condition
	parts []step // of a commit, a group or a transaction
}

func (s step) Kind() string { return s.kind }

func put(path, content string) step { return step{kind: "put", path: path, content: content} }
func remove(path string) step       { return step{kind: "remove", path: path} }
func move(path, to string) step     { return step{kind: "move", path: path, to: to} }

func (s step) over() step                { s.Overwrite = true; return s }
func (s step) at(version string) step    { s.Versions = []string{version}; return s }
func (s step) attaching(tag string) step { s.attach = tag; return s }

type applier struct {
	*journal.Journal
	fs vfs.FS
}

func open(fsys vfs.FS) effects.Applier { return applier{journal.New(fsys, tableOptions(fsys)), fsys} }

func (a applier) Preview(ctx context.Context, items ...effects.Effect) (_ *effects.Plan, err error) {
	builder := a.NewPlan()
	defer builder.Close()
	for _, item := range items {
		if err := item.(step).add(ctx, builder, a.fs); err != nil {
			return nil, err
		}
	}
	return builder.Finish(ctx, "test")
}

func (s step) add(ctx context.Context, builder *journal.PlanBuilder, fsys vfs.FS) error {
	shown := &effects.Item{ID: s.id, Kind: s.kind, Path: s.path, Destination: s.to}
	switch s.kind {
	case "put":
		return builder.Put(ctx, shown, s.Condition, s.write)
	case "remove":
		return builder.Remove(ctx, shown, s.Condition)
	case "move":
		return builder.Move(ctx, shown, s.Condition)
	case "commit":
		return builder.Commit(ctx, shown, s.stage)
	case "group":
		return builder.Group(ctx, shown, func(g *journal.GroupBuilder) error { return s.change(ctx, fsys, g) })
	}
	return builder.Transaction(ctx, shown, func(tx *journal.TransactionBuilder) error {
		tx.Rebase = func(_ context.Context, c journal.Change) ([]byte, error) { return members(fsys, c.Folder) }
		for _, part := range s.parts {
			if err := part.add(ctx, builder, tx.Staged.FS()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s step) write(_ context.Context, w io.Writer) (attached []journal.Metadata, err error) {
	if s.content == "unchanged" {
		return nil, journal.ErrUnchanged
	}
	if s.attach != "" {
		attached = []journal.Metadata{{Name: s.path, Data: []byte(s.attach)}}
	}
	_, err = w.Write([]byte(s.content))
	return attached, err
}

// A fixture is a journal on some files.
type fixture struct {
	applier
	t testing.TB
}

func newFixture(t testing.TB, fsys vfs.FS, files tree) *fixture {
	f := &fixture{open(fsys).(applier), t}
	f.must(files.Write(fsys))
	return f
}

func simulated(t testing.TB, files tree) (*fixture, *vfstest.Sim) {
	sim := vfstest.New()
	return newFixture(t, sim, files), sim
}

func onDisk(t testing.TB, files tree) (f *fixture, root string) {
	root = t.TempDir()
	fsys, err := vfs.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { fsys.Close() })
	return newFixture(t, fsys, files), root
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) preview(items ...effects.Effect) *effects.Plan {
	f.t.Helper()
	plan, err := f.Preview(f.t.Context(), items...)
	f.must(err)
	return plan
}

// apply checks the statuses of a plan's items, and the kind of the error.
func (f *fixture) apply(plan *effects.Plan, statuses string, kind error) []effects.Outcome {
	f.t.Helper()
	outcomes, err := f.Apply(f.t.Context(), plan)
	if statusesOf(outcomes) != statuses || !errors.Is(err, kind) {
		f.t.Fatalf("got %q, %v; want %q, %v", outcomes, err, statuses, kind)
	}
	return outcomes
}

func (f *fixture) reconcile(statuses string, ids ...string) []effects.Outcome {
	f.t.Helper()
	outcomes, err := f.Reconcile(f.t.Context(), ids...)
	if statusesOf(outcomes) != statuses || err != nil {
		f.t.Fatalf("got %q, %v; want %q", outcomes, err, statuses)
	}
	return outcomes
}

func statusesOf(outcomes []effects.Outcome) string {
	var statuses []string
	for _, o := range outcomes {
		statuses = append(statuses, o.Status.String())
	}
	return strings.Join(statuses, " ")
}

func (f *fixture) wantFiles(want tree) (private tree) {
	f.t.Helper()
	public, err := vfstest.ReadTree(f.fs, ".")
	f.must(err)
	private, err = vfstest.ReadTree(f.fs, vfs.Private)
	f.must(err)
	if diff := cmp.Diff(want, public); diff != "" {
		f.t.Error(diff)
	}
	return private
}

func (f *fixture) wantKind(err, kind error) {
	f.t.Helper()
	if !errors.Is(err, kind) {
		f.t.Errorf("got %v, want %v", err, kind)
	}
}

// killed applies plan, and returns what is left if the process dies just before
// the first operation that starts with these words.
func (f *fixture) killed(plan *effects.Plan, before string) (*fixture, *vfstest.Sim) {
	f.t.Helper()
	var left *vfstest.Sim
	sim := f.fs.(*vfstest.Sim).Kill()
	sim.Before = func(op vfstest.Op) error {
		if left == nil && strings.HasPrefix(op.String(), before) {
			left = sim.Kill()
		}
		return nil
	}
	if _, err := open(sim).Apply(f.t.Context(), plan); err != nil || left == nil {
		f.t.Fatalf("no operation %q: %v", before, err)
	}
	return newFixture(f.t, left, nil), left
}
