package journal_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/journal"
)

var large = strings.Repeat("0123456789abcdef", 40_000)

func TestPreviewRefuses(t *testing.T) {
	before := tree{"a": "old", "dir/b": "b", "large": large}
	f, root := onDisk(t, before)
	f.must(f.Discard(t.Context(), f.preview()))
	for name, target := range map[string]string{"out": t.TempDir(), "up": "..", "own": ".berth/v1", "lock": ".berth/v1/lock", "alias": "a", "same": "dir"} {
		f.must(os.Symlink(target, filepath.Join(root, name)))
	}
	twice := put("x", "")
	twice.id = "2"
	for kind, plans := range map[error][][]effects.Effect{
		connector.ErrOutsideRoot: {
			{put("../x", "")}, {put("/x", "")}, {put("out/x", "")}, {put("up/x", "")}, {put(".berth/x", "")}, {put("dir/.BERTH/x", "")},
			{put("own/x", "")}, {put("lock", "").over()}, {move("a", "own/x")}, {remove("own/lock")},
		},
		connector.ErrExists:   {{put("a", "")}, {move("a", "dir/b")}, {put("alias", "")}},
		connector.ErrNotFound: {{remove("x")}, {put("y", "staged"), move("x", "z")}},
		connector.ErrConflict: {
			{put("a", "").over().at("stat:0")}, {remove("a").at("file:0")}, {move("a", "x").at("sha256:0")},
			{put("x", "").at("stat:0")}, {put("large", large).over().at("sha256:0")},
		},
		connector.ErrInvalid: {
			{put("", "")}, {put("x/", "")}, {put("dir", "").over()}, {put("a/x", "")}, {remove("dir")}, {remove("alias")},
			{move("a", "a").over()}, {move("a", "alias").over()}, {remove("a").at("7")}, {twice, put("y", "")},
			{put("x", ""), put("x", "")}, {put("x", ""), put("x/y", "")}, {put("x/y", ""), put("x", "")},
			{remove("dir/b"), move("same/b", "x")}, {remove("a"), put("alias", "").over()},
		},
	} {
		for _, items := range plans {
			t.Run(fmt.Sprintf("%.60s", fmt.Sprint(items)), func(t *testing.T) {
				_, err := f.Preview(t.Context(), items...)
				(&fixture{t: t}).wantKind(err, kind)
			})
		}
	}
	if private := f.wantFiles(before); len(private) != 2 {
		t.Errorf("more than the lock and the claims are left: %.60q", private)
	}
}

func TestEveryKindOfVersionAndSizeApplies(t *testing.T) {
	for _, old := range []string{"", "old", large} {
		for kind := range 3 {
			f, _ := onDisk(t, tree{"a": old})
			info, _ := f.fs.Lstat("a")
			sum := sha256.Sum256([]byte(old))
			plan := f.preview(put("a", large+"!").over().at([]string{info.StatVersion(), info.IdentityVersion(), vfs.ChecksumVersion(sum[:])}[kind]))
			if sum = sha256.Sum256([]byte(large + "!")); plan.Items[0].Writes.Checksum != vfs.ChecksumVersion(sum[:]) {
				t.Errorf("wrong checksum in %v", plan)
			}
			f.wantFiles(tree{"a": old})
			f.apply(plan, "applied", nil)
			f.wantFiles(tree{"a": large + "!"})
		}
	}
}

func TestAPutKeepsLinksAndPermissions(t *testing.T) {
	f, root := onDisk(t, tree{"real/a": "old", "real/b": "other"})
	link := filepath.Join(root, "link")
	f.must(os.Symlink("real/a", link))
	f.must(os.Chmod(link, 0o604))
	f.apply(f.preview(put("link", "new").over()), "applied", nil)
	if info, err := f.fs.Stat("link"); err != nil || info.Mode != 0o604 {
		t.Errorf("got %v, %v", info.Mode, err)
	}
	plan := f.preview(put("link", "newer").over())
	f.must(os.Remove(link))
	f.must(os.Symlink("real/b", link))
	f.apply(plan, "failed", connector.ErrConflict)
	f.wantFiles(tree{"real/a": "new", "real/b": "other"})
}

func TestAFolderThatBecomesALinkIsNotFollowed(t *testing.T) {
	f, sim := simulated(t, nil)
	plan := f.preview(put("dir/x", "new"))
	f.must(sim.Symlink(".berth/v1", "dir"))
	f.apply(plan, "failed", connector.ErrConflict)
}

func TestAWriteWithinOneTickOfTheClockIsAConflict(t *testing.T) {
	for _, s := range []step{put("a", "new").over(), remove("a"), move("a", "b")} {
		sim := vfstest.New()
		sim.Frozen = true
		f := newFixture(t, sim, tree{"a": "old"})
		plan := f.preview(s)
		f.must(sim.Overwrite("a", "odd"))
		f.apply(plan, "failed", connector.ErrConflict)
		f.wantFiles(tree{"a": "odd"})
	}
}

func TestAWriteInTheTickOfTheRenameIsKept(t *testing.T) {
	for _, s := range []step{put("dir/a", "new").over(), remove("dir/a"), group("dir", put("dir/a", "new").over()), group("dir", remove("dir/a"))} {
		sim := vfstest.New()
		sim.Frozen = true
		f := newFixture(t, sim, tree{"dir/a": "old"})
		plan := f.preview(s)
		sim.Before = func(op vfstest.Op) error {
			if op.Writes && (op.Name == "dir/a" || op.To == "dir/a") {
				return sim.Direct().Overwrite("dir/a", "odd")
			}
			return nil
		}
		kept := f.apply(plan, "unknown", connector.ErrConflict)[0].Kept
		if private, err := vfstest.ReadTree(sim, vfs.Private); err != nil || kept == "" || !strings.HasPrefix(private.Find("odd"), kept) {
			t.Errorf("%v: kept %q, %v", s, kept, err)
		}
	}
}

func TestFilesAreHashedNoMoreThanSafetyNeeds(t *testing.T) {
	f, sim := simulated(t, tree{"a": large})
	var hashed []string
	sim.Before = func(op vfstest.Op) error {
		if op.Verb == "open" && (op.Name == "a" || strings.HasSuffix(op.Name, "/0")) {
			hashed = append(hashed, filepath.Base(op.Name))
		}
		return nil
	}
	f.apply(f.preview(put("a", large+"!").over()), "applied", nil)
	if got := strings.Join(hashed, " "); got != "a 0" {
		t.Errorf("hashed %q, want the old file before and after it is displaced", got)
	}
}

func TestAChangeInAnySegmentOfALargeFileIsAConflict(t *testing.T) {
	defer journal.SetChunkSize(1)()
	for _, at := range []int{0, 256 << 10, len(large) - 1} {
		f, sim := simulated(t, tree{"a": large})
		plan := f.preview(put("a", "new").over())
		f.must(sim.Overwrite("a", large[:at]+"!"+large[at+1:]))
		f.apply(plan, "failed", connector.ErrConflict)
	}
}

func TestSavedPlansCanBeNarrowedButNotEdited(t *testing.T) {
	f, _ := simulated(t, tree{"caf\xe9": "latin"})
	saved, err := json.Marshal(f.preview(put("a", "1"), move("caf\xe9", "th\xe9")))
	f.must(err)
	load := func() (plan *effects.Plan) { f.must(json.Unmarshal(saved, &plan)); return plan }
	for _, edit := range []func(*effects.Plan){
		func(p *effects.Plan) { p.Items[0].Path = "b" },
		func(p *effects.Plan) { p.Items[0].Writes.Size++ },
		func(p *effects.Plan) { p.Items[1] = p.Items[0] },
		func(p *effects.Plan) { p.Expires = p.Expires.Add(time.Hour) },
	} {
		plan := load()
		edit(plan)
		f.apply(plan, "", connector.ErrInvalid)
	}
	f.apply(&effects.Plan{ID: "../../a"}, "", connector.ErrNotFound)
	narrow, err := load().Select("2")
	f.must(err)
	f.apply(narrow, "applied", nil)
	f.wantFiles(tree{"th\xe9": "latin"})
	f.apply(load(), "applied applied", nil)
	f.wantFiles(tree{"th\xe9": "latin", "a": "1"})
}

// stalled stops at its first rename of a user's file, with the locks held.
type stalled struct {
	vfs.FS
	during func()
}

func (s stalled) Rename(from, to string, mode vfs.RenameMode) error {
	if to == "dir/0" {
		s.during()
	}
	return s.FS.Rename(from, to, mode)
}

func TestWritersWaitOnlyForTheSameFiles(t *testing.T) {
	for size, free := range map[int]string{1: "dir/free", 300: "elsewhere/free"} {
		f, _ := onDisk(t, nil)
		var items []effects.Effect
		for i := range size {
			f.must(tree{fmt.Sprint("in/", i): ""}.Write(f.fs))
			items = append(items, move(fmt.Sprint("in/", i), fmt.Sprint("dir/", i)))
		}
		other := f.preview(put("dir/0", "other"))
		_, err := open(stalled{f.fs, func() {
			f.apply(f.preview(put(free, "")), "applied", nil)
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			defer cancel()
			_, err := f.Apply(ctx, other)
			f.wantKind(err, context.DeadlineExceeded)
		}}).Apply(t.Context(), f.preview(items...))
		f.must(err)
		f.apply(other, "failed", connector.ErrConflict)
	}
}

func TestALargePlanFailsOnlyWhereItConflicts(t *testing.T) {
	before, after := tree{}, tree{}
	var items []effects.Effect
	for i := range 150 {
		from, to := fmt.Sprint("in", i%70, "/", i), fmt.Sprint("out/", i)
		if before[from], after[to] = from, from; i%2 == 0 {
			before[to] = "older"
		}
		items = append(items, move(from, to).over())
	}
	f, _ := onDisk(t, before)
	plan := f.preview(items...)
	for _, item := range plan.Items {
		if sum := sha256.Sum256([]byte(item.Path)); item.Current.Checksum != vfs.ChecksumVersion(sum[:]) {
			t.Fatalf("wrong checksum in %v", item.Current)
		}
	}
	after["out/149"], after["in9/149"] = "theirs", "in9/149"
	f.must(tree{"out/149": "theirs"}.Write(f.fs))
	f.apply(plan, strings.Repeat("applied ", 149)+"failed", connector.ErrConflict)
	f.wantFiles(after)
}
