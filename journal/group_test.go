package journal_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

var rewritten = with(tables, tree{"dir/a": "new a", "dir/b": "", "dir/new/d": "new d"})

// leftBehind returns a root whose group died after renaming its first member.
func leftBehind(t *testing.T) *fixture {
	live, _ := simulated(t, tables)
	f, _ := live.killed(live.preview(rewrite), "rename dir/b")
	return f
}

func TestAGroupFailsIfTheFolderHasGainedAMember(t *testing.T) {
	f, _ := onDisk(t, tables)
	plan := f.preview(rewrite)
	f.apply(f.preview(put("dir/e", "e")), "applied", nil)
	f.apply(plan, "failed", connector.ErrConflict)
	f.wantFiles(with(tables, tree{"dir/e": "e"}))
}

func TestAGroupLeftBehindIsFinishedBeforeItsMembersChange(t *testing.T) {
	f := leftBehind(t)
	f.apply(f.preview(remove("dir/new/d")), "applied", nil)
	f.wantFiles(with(rewritten, tree{"dir/new/d": ""}))

	live, _ := simulated(t, tables)
	earlier := live.preview(move("dir/b", "b"))
	f, _ = live.killed(live.preview(rewrite), "rename dir/b")
	f.apply(earlier, "failed", connector.ErrConflict)
	f.wantFiles(rewritten)
}

func TestACopyOfARootHasAllOfAGroupLeftBehind(t *testing.T) {
	half := with(tables, tree{"dir/a": "new a"})
	f, _ := onDisk(t, with(half, leftBehind(t).wantFiles(half)))
	seen, err := view(f.fs)
	f.must(err)
	if diff := cmp.Diff(with(rewritten, tree{"ice/hint": ""}), seen); diff != "" {
		t.Error(diff)
	}
	f.reconcile("applied")
	f.wantFiles(rewritten)
}

func TestAnUnknownGroupBlocksItsFolderAndKeepsItsFiles(t *testing.T) {
	f := leftBehind(t)
	f.must(tree{"dir/new/d": "theirs"}.Write(f.fs))
	o := f.reconcile("unknown")[0]
	next := f.preview(remove("dir/c"), remove("in/b"))
	f.apply(next, "failed applied", connector.ErrConflict)
	_, err := f.Resolve(t.Context(), o.Plan, o.Item, effects.Applied)
	f.must(err)
	f.must(f.Discard(t.Context(), &effects.Plan{ID: o.Plan}))
	f.apply(next, "applied applied", nil)
	if private := f.wantFiles(with(rewritten, tree{"dir/new/d": "theirs", "dir/c": "", "in/b": ""})); private.Find("new d") == "" {
		t.Error("the member that was not published is lost")
	}
}

func TestGroupsAndItemsInTheirFoldersTakeTurns(t *testing.T) {
	single, grouped := put("dir/0", "0"), group("dir", put("dir/0", "0"))
	for _, pair := range [][2]step{{single, group("dir")}, {single, group(".")}, {grouped, put("dir/deep/x", "x")}, {grouped, group("dir/deep")}} {
		f, _ := onDisk(t, nil)
		other := f.preview(pair[1])
		_, err := open(stalled{f.fs, func() {
			f.apply(f.preview(put("elsewhere/x", "x")), "applied", nil)
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			defer cancel()
			_, err := f.Apply(ctx, other)
			f.wantKind(err, context.DeadlineExceeded)
		}}).Apply(t.Context(), f.preview(pair[0]))
		f.must(err)
	}
}

func TestReadersSeeAllOfAGroupOrNone(t *testing.T) {
	f, _ := onDisk(t, tree{"dir/a": "0", "dir/0": "0"})
	ctx, stop := context.WithCancel(t.Context())
	var readers errgroup.Group
	for range 3 {
		readers.Go(func() error {
			for ctx.Err() == nil {
				var seen tree
				err := f.View(t.Context(), func(journal.Overlay) (err error) {
					seen, err = vfstest.ReadTree(f.fs, "dir")
					return err
				})
				if n := seen["dir/a"]; err != nil || len(seen) != 2 || seen["dir/"+n] != n {
					return fmt.Errorf("saw %q: %w", seen, err)
				}
			}
			return nil
		})
	}
	for i := range effort(4, 40) {
		n := fmt.Sprint(i + 1)
		f.apply(f.preview(group("dir", put("dir/a", n).over(), put("dir/"+n, n), remove(fmt.Sprint("dir/", i)))), "applied", nil)
	}
	stop()
	f.must(readers.Wait())
}

func TestAViewCreatesNothingAndNoticesTheFirstPlan(t *testing.T) {
	f, _ := onDisk(t, tables)
	f.must(f.View(t.Context(), func(journal.Overlay) error { return nil }))
	if _, err := f.fs.Lstat(".berth"); err == nil {
		t.Error("a view made .berth")
	}
	looks := 0
	f.must(f.View(t.Context(), func(journal.Overlay) error {
		if looks++; looks == 1 {
			f.apply(f.preview(rewrite), "applied", nil)
		}
		return nil
	}))
	if looks != 2 {
		t.Errorf("looked %d times", looks)
	}
}
