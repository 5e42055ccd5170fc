package journal_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/internal/vfs/crashtest"
	"github.com/berthdata/berth/journal"
)

var (
	update   = flag.Bool("update", false, "rewrite the golden files")
	thorough = flag.Bool("thorough", os.Getenv("BERTH_NO_SKIP") != "", "run the proofs in full, as CI does")
)

// effort picks how much a proof does.
func effort(quick, full int) int {
	if *thorough {
		return full
	}
	return quick
}

// chosen returns the plans to prove. A quick run leaves out the longest.
func chosen() map[string][]step {
	chosen := maps.Clone(plans)
	if !*thorough {
		delete(chosen, "several")
		delete(chosen, "tables")
		delete(chosen, "commits")
	}
	return chosen
}

var files = tree{"out/a": "old a", "in/b": "old b", "in/c": "old c", "in/d": "old d", "done/d": "older d", "bystander": "as ever"}

var plans = map[string][]step{
	"create":    {put("new/deep/x", "new x")},
	"replace":   {put("out/a", "new a").over()},
	"attach":    {put("out/a", "new a").over().attaching("types")},
	"remove":    {remove("in/b")},
	"move":      {move("in/c", "archive/2026/c")},
	"overwrite": {move("in/d", "done/d").over()},
	"several": {
		put("x", "new x").attaching("declared"), put("out/a", "new a").over(),
		remove("in/b"), move("in/c", "archive/c"), move("in/d", "done/d").over(),
	},
	"commit":      {secondCommit},
	"group":       {rewrite},
	"tables":      {commit("fresh", put("fresh/data/1", "first rows"), put("fresh/v1", "fresh/data/1")), rewrite, remove("in/b")},
	"transaction": {transaction(secondCommit, rewrite, move("in/b", "done/b"), move("in/c", "in/d").over())},
	"chain": {transaction(
		move("in/b", "t"), move("in/c", "in/b"), move("t", "in/c"), move("out/a", "done/a"), put("out/a", "new a").attaching("types"),
	)},
	"commits": {transaction(
		secondCommit, commit("fresh", put("fresh/data/1", "first rows"), put("fresh/v1", "fresh/data/1")),
		commit("ice", put("ice/data/3", "rows 3"), put("ice/v3", "ice/data/p/2 ice/data/3"), put("ice/hint", "ice/v3")), remove("in/b"),
	)},
}

func scenario(steps []step) crashtest.Scenario {
	s := fileScenario(steps)
	if steps[0].parts != nil {
		s.Exhaustive = s.Exhaustive && len(steps) == 1
		s.Files, s.View, s.Hints, s.Raided = tables, view, []string{"ice/hint"}, []string{"ice/v2", "fresh/v1", "dir/a", "dir/b", "dir/new/d"}
	}
	if steps[0].kind == "transaction" {
		s.Files, s.Raided = with(files, tables), []string{"ice/v2", "dir/a", "in/c"}
		if *thorough {
			s.Raided = append(s.Raided, "ice/v3", "fresh/v1", "dir/b", "dir/new/d", "in/b", "in/d", "done/b", "done/a", "out/a")
		}
	}
	return s
}

// attaching returns the puts, also those in a group, that have an attachment.
func attaching(steps ...step) (puts []step) {
	for _, s := range steps {
		if puts = append(puts, attaching(s.parts...)...); s.attach != "" {
			puts = append(puts, s)
		}
	}
	return puts
}

func fileScenario(steps []step) crashtest.Scenario {
	return crashtest.Scenario{
		Files: files, Open: open, Conditioned: true, Exhaustive: *thorough,
		Outlives: func(fsys vfs.FS) error {
			for _, s := range attaching(steps...) {
				if byName, byContent, err := attachments(fsys, s.path); err != nil || byName != s.attach || byContent != "" {
					return errors.Join(fmt.Errorf("once replaced, %s has the attachments %q and %q", s.path, byName, byContent), err)
				}
			}
			return nil
		},
		Effects: func(fsys vfs.FS) (items []effects.Effect) {
			for _, s := range steps {
				if info, err := fsys.Lstat(s.path); err == nil {
					s = s.at(info.IdentityVersion())
				}
				items = append(items, s)
			}
			return items
		},
		Check: func(fsys vfs.FS, published []bool) error {
			for i, item := range steps {
				for _, s := range attaching(item) {
					byName, byContent, err := attachments(fsys, s.path)
					if want := map[bool]string{true: s.attach}[published[i]]; err != nil || byName != want || byContent != want {
						return errors.Join(fmt.Errorf("%s has the attachments %q and %q, want %q", s.path, byName, byContent, want), err)
					}
				}
			}
			return nil
		},
	}
}

// attachments looks up what is attached under the name of a file, in both ways.
func attachments(fsys vfs.FS, path string) (byName, byContent string, err error) {
	j := journal.New(fsys, journal.Options{})
	named, err := j.LatestMetadata(context.Background(), path)
	file := path
	if err == nil {
		err = j.View(context.Background(), func(overlay journal.Overlay) error {
			if staged := overlay[path]; staged != "" {
				file = staged
			}
			return nil
		})
	}
	r, missing := fsys.Open(file)
	if err != nil || missing != nil {
		return string(named), "", err
	}
	defer r.Close()
	info, err := r.Stat()
	if err != nil {
		return "", "", err
	}
	matched, edited, err := j.MetadataForFile(context.Background(), path, info, r)
	if edited {
		matched = nil
	}
	return string(named), string(matched), err
}

// prove runs a proof on each plan, and wants at least so many cases in all.
func prove(t *testing.T, atLeast int, proof func(crashtest.Scenario, context.Context) (int, error)) {
	var total atomic.Int64
	t.Run("plan", func(t *testing.T) {
		for name, steps := range chosen() {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				cases, err := proof(scenario(steps), t.Context())
				if total.Add(int64(cases)); err != nil {
					t.Error(err)
				}
			})
		}
	})
	if t.Log(total.Load(), "cases"); total.Load() < int64(atLeast) {
		t.Errorf("want at least %d cases", atLeast)
	}
}

func TestPowerCutAtEveryOperation(t *testing.T) {
	t.Parallel()
	prove(t, effort(1000, 10_000), func(s crashtest.Scenario, ctx context.Context) (int, error) {
		return s.PowerCuts(ctx, effort(8, 16), effort(100, 16))
	})
}

func TestErrorAtEveryOperation(t *testing.T) {
	t.Parallel()
	prove(t, 1000, crashtest.Scenario.Faults)
}

func TestRogueWriterAtEveryOperation(t *testing.T) {
	t.Parallel()
	prove(t, 1000, crashtest.Scenario.Rogues)
}

// Not parallel: it makes every plan of more than two items a large one.
func TestTheProofsHoldOnEveryCore(t *testing.T) {
	defer journal.SetChunkSize(2)()
	s := scenario([]step{
		move("in/d", "done/d").over(), put("x", "new x"), put("out/a", "new a").over(),
		remove("in/b"), move("in/c", "archive/c"), move("bystander", "archive/e"),
	})
	s.Exhaustive, s.Raided = false, []string{"in/c"}
	if *thorough {
		s.Raided = []string{"in/b", "in/c", "archive/e", "done/d"}
		if _, err := s.Faults(t.Context()); err != nil {
			t.Error(err)
		}
	}
	if _, err := s.PowerCuts(t.Context(), effort(3, 16), 0); err != nil {
		t.Error(err)
	}
	if _, err := s.Rogues(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestOperationsAreThoseOfTheGoldenFiles(t *testing.T) {
	for name, steps := range plans {
		got, _, err := scenario(steps).Trace(t.Context())
		golden := "testdata/" + name + ".golden"
		if err == nil && *update {
			err = os.WriteFile(golden, []byte(got), 0o666)
		}
		want, readErr := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got); err != nil || readErr != nil || diff != "" {
			t.Errorf("%s: %v, %v\n%s", name, err, readErr, diff)
		}
	}
}

// spareSyncs are those, numbered as in the golden files, that a plan can do
// without. Each is of a folder in which it has nothing unsynced: one above a
// folder that was there already, or one that is synced again before it matters.
var spareSyncs = map[string][]int{
	"replace": {8}, "attach": {8}, "overwrite": {7, 12, 14}, "several": {16, 20},
	"commit": {11, 12}, "group": {10}, "transaction": {14, 16, 22, 25, 34}, "chain": {9},
}

func TestTheProofFailsWithoutEachSync(t *testing.T) {
	t.Parallel()
	for name, steps := range chosen() {
		// A transaction has many syncs, and each takes a whole proof. Further commits add none of another kind.
		if steps[0].kind == "transaction" && (!*thorough || name == "commits") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s := scenario(steps)
			_, syncs, err := s.Trace(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			var unnoticed []int
			for s.Skip = 1; s.Skip <= syncs; s.Skip++ {
				_, err := s.PowerCuts(t.Context(), 8, 0)
				if err == nil && !slices.Contains(spareSyncs[name], s.Skip) { // It may take a rare subset.
					_, err = s.PowerCuts(t.Context(), 64, 0)
				}
				if err == nil {
					unnoticed = append(unnoticed, s.Skip)
				}
			}
			if !slices.Equal(unnoticed, spareSyncs[name]) {
				t.Errorf("the proof holds without the syncs %v, want %v", unnoticed, spareSyncs[name])
			}
		})
	}
}
