package journal_test

import (
	"fmt"
	"io"
	"maps"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/journal"
)

// with returns files after some changes, in which "" removes a file.
func with(files tree, changes ...tree) tree {
	files = maps.Clone(files)
	for _, c := range changes {
		maps.Copy(files, c)
	}
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files
}

var supported = tree{"ice/data/p/2": "rows 2", "ice/list": "a list"}

func TestPreviewRefusesTables(t *testing.T) {
	f, _ := onDisk(t, tables)
	v2 := put("ice/v2", "")
	for kind, plans := range map[error][][]effects.Effect{
		connector.ErrOutsideRoot: {{commit("../ice", v2)}, {group(".berth")}, {group(".", put(".berth/x", ""))}},
		connector.ErrConflict:    {{commit("ice", put("ice/v1", ""))}, {commit("ice", put("ice/data/1", ""), v2)}, {group("dir", remove("dir/a").at("stat:0"))}},
		connector.ErrExists:      {{group("dir", put("dir/a", ""))}},
		connector.ErrInvalid: {
			{commit("ice")}, {commit("ice", v2, remove("dir/a"))}, {group("dir", put("dirt/a", ""))}, {group("")},
			{group("dir", remove("dir/a"), put("dir/a", "").over())}, {group("dir", put("dir/x", ""), put("dir/x/y", ""))},
			{rewrite, remove("dir/c")}, {remove("dir/c"), rewrite}, {rewrite, group(".")},
		},
	} {
		for _, items := range plans {
			_, err := f.Preview(t.Context(), items...)
			f.wantKind(err, kind)
		}
	}
	if private := f.wantFiles(tables); len(private) != 1 {
		t.Errorf("more than the claims are left: %q", private)
	}
}

func TestACommitIsStagedFromSeveralGoroutines(t *testing.T) {
	f, _ := onDisk(t, nil)
	builder, want := f.NewPlan(), tree{"v1": "done"}
	defer builder.Close()
	f.must(builder.Commit(t.Context(), &effects.Item{Path: "."}, func(s *journal.CommitBuilder) error {
		var writers errgroup.Group
		for i := range 8 {
			name := fmt.Sprint("data/", i%3, "/", i)
			want[name] = name
			writers.Go(func() error {
				w, err := s.Create(name)
				if err != nil {
					return err
				}
				_, _ = io.WriteString(w, name)
				return w.Close()
			})
		}
		f.must(writers.Wait())
		return s.Commit("v1", []byte("done"))
	}))
	plan, err := builder.Finish(t.Context(), "")
	f.must(err)
	f.wantFiles(tree{})
	f.apply(plan, "applied", nil)
	f.wantFiles(want)
}

func TestACommitOnAnOldBaseFails(t *testing.T) {
	for _, theirs := range []tree{{"ice/v2": "theirs"}, {"ice/v3": "theirs"}} {
		f, _ := onDisk(t, tables)
		plan := f.preview(secondCommit)
		f.must(theirs.Write(f.fs))
		f.apply(plan, "failed", connector.ErrConflict)
		f.wantFiles(with(tables, theirs))
	}
}

func TestTheTableTellsOfACommitWhoseFileIsGone(t *testing.T) {
	for _, c := range []struct {
		status         string
		theirs, result tree
	}{
		{"applied", tree{"ice/v3": "ice/data/p/2 ice/list more"}, with(supported, tree{"ice/hint": "ice/v1"})},
		{"failed", tree{"ice/v2": "theirs"}, nil},
		{"unknown", tree{"ice/v3": "theirs"}, supported},
	} {
		live, _ := simulated(t, tables)
		plan := live.preview(secondCommit)
		f, sim := live.killed(plan, "rename .berth/v1/plans/"+plan.ID+"/0 ")
		f.must(sim.Remove(".berth/v1/plans/" + plan.ID + "/0"))
		f.must(c.theirs.Write(sim))
		f.reconcile(c.status)
		want := with(tables, c.theirs, c.result)
		switch c.status {
		case "applied":
			delete(want, "ice/data/1")
		case "unknown": // A person's word takes no file from the table.
			_, err := f.Resolve(t.Context(), plan.ID, "1", effects.Failed)
			f.must(err)
			f.apply(plan, "failed", connector.ErrConflict)
		}
		f.must(f.Discard(t.Context(), plan))
		f.wantFiles(want)
	}
}

func TestALateHintDoesNotReplaceANewerOne(t *testing.T) {
	live, _ := simulated(t, tables)
	plan := live.preview(secondCommit)
	f, _ := live.killed(plan, "replace .berth/v1/plans/"+plan.ID)
	f.apply(f.preview(commit("ice", put("ice/v3", "ice/list"), put("ice/hint", "ice/v3"))), "applied", nil)
	f.reconcile("applied")
	f.wantFiles(with(tables, supported, tree{"ice/v2": "ice/data/p/2 ice/list", "ice/v3": "ice/list", "ice/hint": "ice/v3", "ice/data/1": ""}))
}
