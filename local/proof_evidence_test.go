package local_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// eachSingle runs a subtest for each effect in each format, on the real disk and
// with the effect's version already read.
func eachSingle(t *testing.T, test func(*testing.T, *localtest.Fixture, proofStep, effects.Effect)) {
	for name, plan := range proofPlans() {
		if len(plan.steps) > 1 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := plan.scenario(t)
			f := localtest.New(t, plan.config(), s.Files)
			fsys := must(vfs.Open(f.Root()))
			defer fsys.Close()
			test(t, f, plan.steps[0], s.Effects(fsys)[0])
		})
	}
}

// forge gives a file other content, and then its modification time back.
func forge(t *testing.T, path string, content []byte, inPlace bool) {
	t.Helper()
	info, name := must(os.Stat(path)), path
	if !inPlace {
		name += "~"
	}
	if err := cmp.Or(os.WriteFile(name, content, info.Mode()), os.Chtimes(name, info.ModTime(), info.ModTime()), os.Rename(name, path)); err != nil {
		t.Fatal(err)
	}
}

func TestProofAChangeThatKeepsSizeAndTimeIsAConflict(t *testing.T) {
	for _, when := range []string{"before Preview", "before Apply"} {
		for how, inPlace := range map[string]bool{"in place": true, "by rename": false} {
			t.Run(when+" "+how, func(t *testing.T) {
				eachSingle(t, func(t *testing.T, f *localtest.Fixture, step proofStep, effect effects.Effect) {
					path := step.path
					if step.before == firstTable {
						path = must(f.Table(step.table)).Path
					} else if path == "" {
						t.Skip("the effect starts from no file")
					}
					left := f.Files("")
					// A table stays sound, so that nothing but the conflict can stop the effect.
					if left[path] = strings.ToUpper(left[path]); step.table != "" {
						left[path] = encoded(t, path, pricedRows(priced{"1", "1.6"}, priced{"2", "2"}))
					}
					intrude := func(now string) {
						if now == when {
							forge(t, filepath.Join(f.Root(), path), []byte(left[path]), inPlace)
						}
					}
					if int64(len(left[path])) != must(os.Stat(filepath.Join(f.Root(), path))).Size() {
						t.Fatal("the forgery has another size")
					}
					intrude("before Preview")
					plan, err := f.Preview(t.Context(), effect)
					if intrude("before Apply"); err == nil {
						var outcomes []effects.Outcome
						if outcomes, err = f.Apply(t.Context(), plan); len(outcomes) != 1 || outcomes[0].Status != effects.Failed || !outcomes[0].Conflict {
							t.Errorf("the outcomes are %+v", outcomes)
						}
					}
					if !errors.Is(err, connector.ErrConflict) {
						t.Errorf("got %v, want a conflict", err)
					}
					f.WantFiles("", left)
				})
			})
		}
	}
}

// crashIn previews an effect and dies at a point of its Apply.
func crashIn(t *testing.T, f *localtest.Fixture, at localtest.Point, effect effects.Effect) *effects.Plan {
	plan := must(f.Preview(t.Context(), effect))
	f.Crash(at, func(conn *local.Conn) error {
		_, err := conn.Apply(t.Context(), plan)
		return err
	})
	return plan
}

// wantUnknown checks that an item stays unknown, and that nothing is rewritten for it.
func wantUnknown(t *testing.T, f *localtest.Fixture, plan *effects.Plan) {
	t.Helper()
	left := f.Files("")
	if outcomes := must(f.Reconcile(t.Context())); len(outcomes) != 1 || outcomes[0].Status != effects.Unknown {
		t.Errorf("Reconcile says %q", outcomes)
	}
	if outcomes, err := f.Apply(t.Context(), plan); err == nil || len(outcomes) != 1 || outcomes[0].Status != effects.Unknown {
		t.Errorf("applying again gives %q, %v", outcomes, err)
	}
	f.WantFiles("", left)
}

func TestProofALookAlikeIsNoEvidence(t *testing.T) {
	eachSingle(t, func(t *testing.T, f *localtest.Fixture, step proofStep, effect effects.Effect) {
		if _, removes := effect.(effects.DeleteFile); removes {
			t.Skip("a removal has no destination")
		}
		plan := crashIn(t, f, localtest.AfterRename, effect)
		path := filepath.Join(f.Root(), cmp.Or(plan.Items[0].Destination, plan.Items[0].Path))
		forge(t, path, must(os.ReadFile(path)), false)
		wantUnknown(t, f, plan)
		if step.before == undeclared && describeTable(t.Context(), f.Conn, step.table) != undeclared {
			t.Error("a look-alike has declared the table")
		}
	})
}

func TestProofAMissingFileIsNoEvidence(t *testing.T) {
	eachSingle(t, func(t *testing.T, f *localtest.Fixture, _ proofStep, effect effects.Effect) {
		at := localtest.AfterRename
		if _, removes := effect.(effects.DeleteFile); removes { // Another writer does what it would have.
			at = localtest.BeforeRename
		}
		plan := crashIn(t, f, at, effect)
		if err := os.Remove(filepath.Join(f.Root(), cmp.Or(plan.Items[0].Destination, plan.Items[0].Path))); err != nil {
			t.Fatal(err)
		}
		wantUnknown(t, f, plan)
	})
}
