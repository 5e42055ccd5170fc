package journal_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

func TestALookAlikeOrAMissingFileProvesNothing(t *testing.T) {
	for _, s := range []step{put("b", "same"), move("a", "b"), remove("a")} {
		live, _ := simulated(t, tree{"a": "same"})
		plan := live.preview(s)
		f, sim := live.killed(plan, "rename")
		origin := map[bool]string{true: ".berth/v1/plans/" + plan.ID + "/0", false: "a"}[s.kind == "put"]
		was, err := sim.Lstat(origin)
		f.must(err)
		f.must(sim.Remove(origin))
		var twin vfs.Info
		for i := 0; twin.Inode != was.Inode; i++ { // Take the same inode number too.
			f.must(tree{fmt.Sprint(i): "same"}.Write(sim))
			if twin, _ = sim.Lstat(fmt.Sprint(i)); twin.Inode == was.Inode {
				f.must(sim.Rename(fmt.Sprint(i), "b", vfs.NoReplace))
			}
		}
		f.must(sim.SetModified("b", was.Modified))
		f.reconcile("unknown")
		f.apply(plan, "unknown", connector.ErrConflict)
	}
}

func TestAnUnknownItemBlocksItsFilesUntilResolved(t *testing.T) {
	live, _ := simulated(t, tree{"a": "old"})
	first := live.preview(put("a", "first").over())
	f, _ := live.killed(first, "syncdir .berth/v1/plans")
	f.must(tree{"a": "theirs"}.Write(f.fs))
	second := f.preview(put("a", "second").over(), put("b", "free"))
	f.apply(second, "failed applied", connector.ErrConflict)
	f.wantKind(f.Discard(t.Context(), first), connector.ErrConflict)
	outcome, err := f.Resolve(t.Context(), first.ID, "1", effects.Applied)
	f.must(err)
	f.must(f.Discard(t.Context(), first))
	f.apply(second, "applied applied", nil)
	if private := f.wantFiles(tree{"a": "second", "b": "free"}); private[outcome.Kept] != "old" {
		t.Errorf("%q does not name the displaced file", outcome)
	}
	_, err = f.Resolve(t.Context(), second.ID, "1", effects.Failed)
	f.wantKind(err, connector.ErrInvalid)
}

func TestApplyRecoversAnEarlierPlanBeforeChangingItsFiles(t *testing.T) {
	live, _ := simulated(t, nil)
	first := live.preview(put("a", "first"))
	f, _ := live.killed(first, "syncdir .berth/v1/plans")
	f.apply(f.preview(put("a", "second").over()), "applied", nil)
	f.reconcile("applied", first.ID)
}

func TestExpiryFreesPlansAndKeepsTheirOutcomes(t *testing.T) {
	f, _ := simulated(t, nil)
	done, waiting := f.preview(put("a", "1")), f.preview(put("b", "staged"))
	f.apply(done, "applied", nil)
	f.Journal = journal.New(f.fs, journal.Options{Now: func() time.Time { return time.Now().Add(journal.Lifetime + time.Minute) }})
	f.apply(waiting, "", connector.ErrInvalid)
	f.apply(done, "applied", nil)
	f.reconcile("")
	f.apply(waiting, "", connector.ErrNotFound)
	f.reconcile("applied", done.ID)
	if log, err := f.Log(); err != nil || statusesOf(log) != "applied" || len(f.wantFiles(tree{"a": "1"})) != 1 {
		t.Errorf("got %q, %v", log, err)
	}
}

func TestTheLogIsBounded(t *testing.T) {
	f, _ := simulated(t, nil)
	plan, old := f.preview(put("a", "1")), tree{}
	for i := range 1005 {
		old[fmt.Sprintf(".berth/v1/log/20200101-%06d-aaaaaaaaaaaa", i)] = ""
	}
	f.must(old.Write(f.fs))
	f.apply(plan, "applied", nil)
	f.must(f.Discard(t.Context(), plan))
	if private := f.wantFiles(tree{"a": "1"}); len(private) != 1000 || private[".berth/v1/log/"+plan.ID] == "" {
		t.Errorf("%d records are left", len(private))
	}
}

func TestLookingCreatesNothing(t *testing.T) {
	f, sim := simulated(t, tree{"a": "1"})
	sim.Before = func(op vfstest.Op) error {
		if op.Writes || op.Verb == "lock" {
			t.Errorf("%s", op)
		}
		return nil
	}
	f.reconcile("")
	_, err := f.Log()
	f.must(err)
	_, _, err = attachments(sim, "a")
	f.must(err)
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	f, _ := simulated(t, tree{".berth/v2/lock": ""})
	_, err := f.Preview(t.Context(), put("a", ""))
	f.wantKind(err, connector.ErrUnsupported)
}

func TestTableMetadataFollowsTheContent(t *testing.T) {
	for _, content := range []string{"small", large} {
		f, sim := simulated(t, nil)
		want := func(fsys vfs.FS, byContent string) {
			t.Helper()
			if name, got, err := attachments(fsys, "a"); err != nil || name != "second" || got != byContent {
				t.Errorf("got %q and %q, %v; want %q", name, got, err, byContent)
			}
		}
		f.apply(f.preview(put("a", content).attaching("first")), "applied", nil)
		f.apply(f.preview(put("a", content).over().attaching("second")), "applied", nil)
		dead, _ := f.killed(f.preview(put("a", content).over().attaching("never")), "exchange")
		want(dead.fs, "second")
		want(sim, "second")
		copied, _ := simulated(t, f.wantFiles(tree{"a": content}))
		f.must(tree{"a": content}.Write(copied.fs))
		want(copied.fs, "second")
		f.must(sim.Overwrite("a", "!"+content[1:]))
		want(sim, "")
	}
}

// testdata/v1 is a root as version 1 of the format left it, which must always open.
func TestARootOfTheFirstFormatOpens(t *testing.T) {
	const fixture = "testdata/v1"
	if _, err := os.Stat(fixture); *update && os.IsNotExist(err) {
		live, _ := simulated(t, tree{"in/b": "b", "in/c": "c"})
		live.apply(live.preview(put("table.csv", "id\n1\n").attaching("declared"), remove("in/b")), "applied applied", nil)
		f, _ := live.killed(live.preview(move("in/c", "done/c")), "syncdir done")
		f.must(os.MkdirAll(fixture, 0o777))
		out, err := vfs.Open(fixture)
		f.must(err)
		public := tree{"table.csv": "id\n1\n", "done/c": "c"}
		newFixture(t, out, public).must(f.wantFiles(public).Write(out))
	}
	f, root := onDisk(t, nil)
	f.must(os.CopyFS(root, os.DirFS(fixture)))
	if log, err := f.Log(); err != nil || statusesOf(log) != "applied applied unknown" {
		t.Errorf("got %q, %v", log, err)
	}
	if byName, byContent, err := attachments(f.fs, "table.csv"); err != nil || byName != "declared" || byContent != "declared" {
		t.Errorf("got %q and %q, %v", byName, byContent, err)
	}
	o := f.reconcile("unknown")[0] // A copy is a look-alike.
	_, err := f.Resolve(t.Context(), o.Plan, o.Item, effects.Applied)
	f.must(err)
	f.apply(f.preview(remove("done/c")), "applied", nil)
}
