package journal_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

func (f *fixture) wantTree(what string, fsys vfs.FS, want tree) {
	f.t.Helper()
	got, err := vfstest.ReadTree(fsys, ".")
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		f.t.Errorf("%s: %v\n%s", what, err, diff)
	}
}

// randomSteps returns puts, removals and moves on a few paths, and the files that they leave if they are done one by one.
func randomSteps(random *rand.Rand, files tree) (steps []step, after tree) {
	names := []string{"a", "b", "d/c", "d/d", "new/deep/e"}
	after = maps.Clone(files)
	for i := range 1 + random.IntN(8) {
		from, to := names[random.IntN(len(names))], names[random.IntN(len(names))]
		switch _, exists := after[from]; {
		case !exists || random.IntN(5) == 0:
			after[to] = fmt.Sprint("put ", i)
			steps = append(steps, put(to, after[to]).over())
		case from == to:
			delete(after, from)
			steps = append(steps, remove(from))
		default:
			after[to] = after[from]
			delete(after, from)
			steps = append(steps, move(from, to).over())
		}
	}
	return steps, after
}

// Not parallel: it makes some of the transactions large ones.
func TestATransactionDoesWhatItsStepsDoOneByOne(t *testing.T) {
	defer journal.SetChunkSize(3)()
	before := tree{"a": "old a", "b": "old b", "d/c": "old c"}
	for seed := range uint64(effort(100, 2000)) {
		steps, after := randomSteps(rand.New(rand.NewPCG(seed, 1)), before)
		live, _ := simulated(t, before)
		plan := live.preview(transaction(steps...))
		live.wantFiles(before)
		projection, err := live.Project(t.Context(), plan, "1")
		live.must(err)
		live.wantTree("projected", projection.FS(), after)

		f, _ := live.killed(plan, "syncdir .berth/v1/groups")
		reader := f.NewReader()
		f.must(reader.Refresh(t.Context()))
		f.wantTree("after the commit point", reader.FS(), after)
		f.reconcile("applied")
		f.wantTree("through a reader that is out of date", reader.FS(), after)
		for name, content := range f.wantFiles(after) {
			if strings.HasPrefix(content, "old ") || strings.HasPrefix(content, "put ") {
				t.Errorf("%s is left", name)
			}
		}
		if t.Failed() {
			t.Fatalf("seed %d: %+v", seed, steps)
		}
	}
}

func TestProjectShowsEachShapeOfItem(t *testing.T) {
	for name, steps := range plans {
		s := scenario(steps)
		f, sim := simulated(t, s.Files)
		plan := f.preview(s.Effects(sim)...)
		for _, item := range plan.Items {
			projection, err := f.Project(t.Context(), plan, item.ID)
			f.must(err)
			projected, err := vfstest.ReadTree(projection.FS(), ".")
			f.must(err)
			selected, err := plan.Select(item.ID)
			f.must(err)
			f.apply(selected, "applied", nil)
			f.wantTree(name, sim, projected)
			if projection, err := f.Project(t.Context(), plan, item.ID); projection != nil || err != nil {
				t.Errorf("%s: an applied item is projected: %v", name, err)
			}
		}
	}
	f, _ := simulated(t, files)
	plan := f.preview(move("in/b", "b"))
	f.must(tree{"in/b": "changed"}.Write(f.fs))
	_, err := f.Project(t.Context(), plan, "1")
	f.wantKind(err, connector.ErrConflict)
}

func TestAnotherWritersCommitFailsTheWholeTransaction(t *testing.T) {
	theirs := tree{"ice/v2": "ice/data/1"}
	// Up to its commit file's rename, even with its manifest in place, nothing has been decided.
	for _, moment := range []string{"syncdir ice/data/p", "syncdir .berth/v1/groups", "rename .berth/v1/plans/PLAN/0.1 ice/v2"} {
		for _, crashes := range []bool{false, true} {
			f, sim := simulated(t, tables)
			plan := f.preview(transaction(secondCommit, rewrite, move("in/b", "done/b")))
			moment := strings.Replace(moment, "PLAN", plan.ID, 1)
			if crashes {
				f, _ = f.killed(plan, moment)
				f.must(theirs.Write(f.fs))
				f.reconcile("failed")
			} else {
				sim.Before = func(op vfstest.Op) error {
					if op.String() == moment {
						sim.Before = nil
						return theirs.Write(sim.Direct())
					}
					return nil
				}
				f.apply(plan, "failed", connector.ErrConflict)
			}
			f.wantFiles(with(tables, theirs))
		}
	}
}

func TestACommitThatIsOvertakenAfterTheCommitPointIsKept(t *testing.T) {
	live, _ := simulated(t, tables)
	plan := live.preview(transaction(
		commit("fresh", put("fresh/data/1", "first rows"), put("fresh/v1", "fresh/data/1")),
		secondCommit, commit("ice", put("ice/v3", "ice/list"), put("ice/hint", "ice/v3")), remove("in/b"),
	))
	f, _ := live.killed(plan, "rename .berth/v1/plans/"+plan.ID+"/0.2 ice/v2")
	f.must(tree{"ice/v2": "ice/data/1"}.Write(f.fs))
	if seen, err := view(f.fs); err != nil || seen["ice/v2"] != "ice/data/1" || seen["ice/v3"] != "" {
		t.Errorf("a reader sees %q, %v", seen, err)
	}
	o := f.reconcile("unknown")[0]
	if !strings.Contains(o.Reason, `"ice"`) || o.Kept == "" {
		t.Errorf("the outcome is %q", o)
	}
	_, err := f.Resolve(t.Context(), o.Plan, o.Item, effects.Applied)
	f.must(err)
	f.must(f.Discard(t.Context(), plan))
	private := f.wantFiles(with(tables, supported, tree{"ice/v2": "ice/data/1", "fresh/data/1": "first rows", "fresh/v1": "fresh/data/1", "in/b": ""}))
	for _, content := range []string{"ice/data/p/2 ice/list", "ice/list", "bystander"} {
		if private.Find(content) == "" {
			t.Errorf("%q is lost", content)
		}
	}
}

func TestATableIsRemovedAndCommittedToInOneTransaction(t *testing.T) {
	drop := func(names ...string) step {
		removal := group("ice")
		for _, name := range names {
			removal.parts = append(removal.parts, remove("ice/"+name))
		}
		return removal
	}
	create := commit("ice", put("ice/data/9", "rows 9"), put("ice/v1", "ice/data/9"), put("ice/hint", "ice/v1"))
	created := with(tables, tree{"ice/data/1": "", "ice/data/9": "rows 9", "ice/v1": "ice/data/9"})
	for _, steps := range [][]step{
		{drop("v1", "hint", "data/1"), create},
		{secondCommit, drop("v1", "v2", "hint", "list", "data/p/2"), create},
	} {
		f, _ := simulated(t, tables)
		overtaken := f.preview(transaction(steps...))
		f.must(tree{"ice/v3": "ice/data/1"}.Write(f.fs))
		f.apply(overtaken, "failed", connector.ErrConflict)
		f.must(f.fs.Remove("ice/v3"))
		f.apply(f.preview(transaction(steps...)), "applied", nil)
		f.wantFiles(created)
	}
}

func TestAnUnknownTransactionBlocksOnlyItsOwnPaths(t *testing.T) {
	live, _ := simulated(t, with(files, tables))
	f, _ := live.killed(live.preview(transaction(move("in/b", "b"), rewrite, move("in/c", "c"))), "rename in/c")
	f.must(tree{"c": "theirs"}.Write(f.fs))
	f.apply(f.preview(remove("in/c"), put("dir/x", "x"), remove("in/d")), "failed failed applied", connector.ErrConflict)
	f.reconcile("unknown")
}

func TestAnEmptyTransactionIsApplied(t *testing.T) {
	f, _ := simulated(t, files)
	f.apply(f.preview(transaction(), transaction(put("x", "x"), remove("x"))), "applied applied", nil)
	f.wantFiles(files)
	_, err := f.Preview(t.Context(), transaction(transaction()))
	f.wantKind(err, connector.ErrInvalid)
}

func TestAReaderNoticesOnlyTransactionsBetweenItsPins(t *testing.T) {
	many := transaction(put("a", "3").over())
	for i := range 300 {
		many.parts = append(many.parts, put(fmt.Sprint("many/", i), "x"))
	}
	for name, c := range map[string]struct {
		between []effects.Effect
		second  string
		want    error
	}{
		"both":       {[]effects.Effect{transaction(put("a", "2").over(), put("d/b", "2").over())}, "d/b", connector.ErrChanged},
		"a folder":   {[]effects.Effect{transaction(put("a", "2").over(), put("d/p=1/b", "2"))}, "d", connector.ErrChanged},
		"many":       {[]effects.Effect{many}, "many/7", connector.ErrChanged},
		"the first":  {[]effects.Effect{transaction(put("a", "2").over(), put("d/other", "2"))}, "d/b", nil},
		"the second": {[]effects.Effect{transaction(put("other", "2"), put("d/b", "2").over())}, "d/b", nil},
		"plain":      {[]effects.Effect{put("a", "2").over(), put("d/b", "2").over()}, "d/b", nil},
	} {
		f, _ := simulated(t, nil)
		f.apply(f.preview(transaction(put("a", "1"), put("d/b", "1"))), "applied", nil)
		reader := f.NewReader()
		f.must(reader.Refresh(t.Context()))
		reader.Track("a")
		_, err := f.Apply(t.Context(), f.preview(c.between...))
		f.must(err)
		f.must(reader.Refresh(t.Context()))
		pin := reader.Track(c.second)
		if f.wantKind(pin.Check(), c.want); t.Failed() {
			t.Fatal(name)
		}
	}
}
