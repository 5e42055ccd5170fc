package effects_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/dotest"
	"github.com/berthdata/berth/local"
)

// A doFolder is a connection to a new folder.
type doFolder struct {
	*testing.T
	*local.Conn
}

func newDoFolder(t *testing.T) doFolder {
	key := []string{"id"}
	conn, err := local.Open(local.Config{Root: t.TempDir(), Tables: map[string]local.Table{
		"csv":     {Path: "counter.csv", Key: key},
		"alias":   {Path: "link.csv"},
		"parquet": {Path: "counter.parquet", Key: key},
		"folder":  {Path: "parts/*.csv", Key: key},
		"iceberg": {Path: "ice", Format: "iceberg", Key: key},
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return doFolder{t, conn}
}

// put replaces a file as another program would.
func (f doFolder) put(path, content string) {
	f.Helper()
	temp, path := filepath.Join(f.TempDir(), "new"), filepath.Join(f.Root(), path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(temp, []byte(content), 0o666), os.Rename(temp, path)); err != nil {
		f.Fatal(err)
	}
}

func (f doFolder) wantFile(path, want string) {
	f.Helper()
	if got, err := os.ReadFile(filepath.Join(f.Root(), path)); string(got) != want {
		f.Errorf("%s has %q, %v; want %q", path, got, err, want)
	}
}

// wantNothingStaged fails if a file under .berth/ starts as one that a test has staged does.
func (f doFolder) wantNothingStaged(prefix string) {
	f.Helper()
	err := filepath.WalkDir(filepath.Join(f.Root(), ".berth"), func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.HasPrefix(string(content), prefix) {
			f.Errorf("%s is still staged", path)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.Fatal(err)
	}
}

type buildFunc = func(context.Context, connector.Run) (effects.Effect, error)

// do calls Do, and calls interfere after the first attempt has built its effect. It checks the error and the
// number of attempts.
func (f doFolder) do(conn connector.Connector, build buildFunc, interfere func(), wantAttempts int, wantErr error) effects.Outcome {
	f.Helper()
	attempts := 0
	outcome, err := effects.Do(f.Context(), conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		effect, err := build(ctx, run)
		if attempts++; attempts == 1 && interfere != nil {
			interfere()
		}
		return effect, err
	})
	if attempts != wantAttempts || !errors.Is(err, wantErr) || (err == nil) != (outcome.Status == effects.Applied) {
		f.Errorf("got %v, %v after %d attempts; want %v after %d", outcome, err, attempts, wantErr, wantAttempts)
	}
	return outcome
}

func upsertInto(table string) func([]dotest.Counter) effects.Effect {
	return func(next []dotest.Counter) effects.Effect {
		return effects.UpsertRows{Table: table, Rows: connector.FromSlice(next)}
	}
}

func writeText(path, text string) buildFunc {
	return func(context.Context, connector.Run) (effects.Effect, error) {
		return effects.WriteFile{Path: path, Content: strings.NewReader(text), Overwrite: true}, nil
	}
}

func TestDoLosesNoUpdate(t *testing.T) {
	for _, table := range []string{"csv", "parquet", "folder", "iceberg"} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			f := newDoFolder(t)
			dotest.Race(t, f.Conn, connector.Scan{Source: table}, upsertInto(table))
			f.wantNothingStaged("id,n")
			f.wantNothingStaged("PAR1")
		})
	}
	t.Run("transaction", func(t *testing.T) {
		t.Parallel()
		f := newDoFolder(t)
		dotest.RaceWithHistory(t, f.Conn, "csv", "iceberg")
		f.wantNothingStaged("id,n")
		f.wantNothingStaged("PAR1")
	})
	t.Run("created", func(t *testing.T) {
		t.Parallel()
		dotest.Race(t, newDoFolder(t).Conn, connector.Scan{Source: "made"}, func(next []dotest.Counter) effects.Effect {
			return effects.CreateTable{Table: "made", Rows: connector.FromSlice(next), Replace: next[0].N > 1}
		})
	})
	t.Run("file", func(t *testing.T) {
		t.Parallel()
		dotest.Race(t, newDoFolder(t).Conn, connector.Scan{Path: "n.jsonl"}, func(next []dotest.Counter) effects.Effect {
			return &effects.WriteFile{Path: "n.jsonl", Rows: connector.FromSlice(next), Overwrite: true}
		})
	})
}

func TestDoFollowsOtherNames(t *testing.T) {
	write := func(next []dotest.Counter) effects.Effect {
		return effects.WriteFile{Path: "counter.csv", Rows: connector.FromSlice(next), Overwrite: true}
	}
	for name, scan := range map[string]connector.Scan{
		"table": {Source: "csv"}, "link": {Source: "alias"}, "path": {Path: "./counter.csv"}, "glob": {Path: "count*.csv"},
	} {
		for _, state := range []string{"exists", "is missing"} {
			t.Run(name+" "+state, func(t *testing.T) {
				f := newDoFolder(t)
				if err := os.Symlink("counter.csv", filepath.Join(f.Root(), "link.csv")); err != nil {
					t.Skip(err)
				}
				if state == "exists" {
					f.put("counter.csv", "id,n\n1,1\n")
				}
				f.do(f.Conn, dotest.Increment(scan, write), func() { f.put("counter.csv", "id,n\n1,5\n") }, 2, nil)
				f.wantFile("counter.csv", "id,n\n1,6\n")
			})
		}
	}
}

// A file that was just written has a version of another kind than it has a moment later.
func TestDoDoesNotRetryWithoutAChange(t *testing.T) {
	f := newDoFolder(t)
	for _, table := range []string{"csv", "folder", "iceberg"} {
		increment := dotest.Increment(connector.Scan{Source: table}, upsertInto(table))
		f.do(f.Conn, increment, nil, 1, nil)
		f.do(f.Conn, increment, func() { time.Sleep(30 * time.Millisecond) }, 1, nil)
	}
	f.put("counter.csv", "id,n\n1,1\n")
	f.do(f.Conn, dotest.Increment(connector.Scan{Path: "*.csv"}, upsertInto("csv")), func() { time.Sleep(30 * time.Millisecond) }, 1, nil)
}

func TestDoChecksOpenedFiles(t *testing.T) {
	f := newDoFolder(t)
	f.put(".note", "a")
	f.do(f.Conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		content, err := run.Open(ctx, connector.ContentRef{Resource: ".note"})
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(content)
		return effects.WriteFile{Path: ".note", Content: strings.NewReader(string(text) + "!"), Overwrite: true}, err
	}, func() { f.put(".note", "b") }, 2, nil)
	f.wantFile(".note", "b!")
}

func TestDoChecksOnlyTheListedFilesThatItChanges(t *testing.T) {
	deleteFirst := func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		files, err := connector.Collect[connector.Entry](ctx, run, connector.Scan{Source: connector.Files, Path: "inbox/*"})
		if err != nil {
			return nil, err
		}
		return effects.DeleteFile{Path: files[slices.IndexFunc(files, func(e connector.Entry) bool { return e.Size == 1 })].Path}, nil
	}
	f := newDoFolder(t)
	f.put("inbox/a", "1")
	f.put("inbox/b", "2")
	f.put("inbox/c", "3")
	f.do(f.Conn, deleteFirst, func() { f.put("inbox/d", "new") }, 1, nil)
	f.do(f.Conn, deleteFirst, func() { f.put("inbox/b", "replaced") }, 2, nil)
	f.wantFile("inbox/b", "replaced")
}

func TestDoChecksEachEffectOfATransaction(t *testing.T) {
	f := newDoFolder(t)
	f.put("inbox/a", "1")
	f.do(f.Conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		files, err := connector.Collect[connector.Entry](ctx, run, connector.Scan{Source: connector.Files, Path: "inbox"})
		if err != nil {
			return nil, err
		}
		return effects.Transaction{Items: []effects.Effect{
			upsertInto("csv")([]dotest.Counter{{ID: 1, N: files[0].Size}}),
			effects.Move{Path: files[0].Path, Destination: "done/a"},
		}}, nil
	}, func() { f.put("inbox/a", "123") }, 2, nil)
	f.wantFile("counter.csv", "id,n\n1,3\n")
	f.wantFile("done/a", "123")
}

func TestDoChecksWhatItOnlyReads(t *testing.T) {
	f := newDoFolder(t)
	f.put("counter.csv", "id,n\n1,1\n")
	f.do(f.Conn, func(ctx context.Context, run connector.Run) (effects.Effect, error) {
		rows, err := connector.Count(ctx, run, connector.Scan{Source: "csv"})
		return upsertInto("parquet")([]dotest.Counter{{ID: 1, N: rows}}), err
	}, func() { f.put("counter.csv", "id,n\n1,1\n2,1\n") }, 2, nil)
	dotest.Want(t, f.Conn, connector.Scan{Source: "parquet"}, 2)
}

func TestDoCoversItsTableWhenAnotherRunReadsIt(t *testing.T) {
	f := newDoFolder(t)
	f.put("counter.csv", "id,n\n1,1\n")
	f.do(f.Conn, func(ctx context.Context, _ connector.Run) (effects.Effect, error) {
		other, err := f.Begin(ctx, connector.RunOptions{})
		if err != nil {
			return nil, err
		}
		defer other.Close()
		return dotest.Increment(connector.Scan{Source: "csv"}, upsertInto("csv"))(ctx, other)
	}, func() { f.put("counter.csv", "id,n\n1,5\n") }, 2, nil)
	f.wantFile("counter.csv", "id,n\n1,6\n")
}

func TestDoRetriesOnlyWhatMayPassLater(t *testing.T) {
	f := newDoFolder(t)
	f.put("counter.csv", "id,n\n1,1\n")
	returns := func(effect effects.Effect, err error) buildFunc {
		return func(context.Context, connector.Run) (effects.Effect, error) { return effect, err }
	}
	if outcome := f.do(f.Conn, returns(nil, nil), nil, 1, nil); outcome.Plan != "" {
		t.Errorf("nothing to do gave %+v", outcome)
	}
	own := connector.Errorf(connector.ErrConflict, "the seat is taken")
	if outcome := f.do(f.Conn, returns(nil, own), nil, 1, own); outcome.Status != effects.Failed {
		t.Errorf("the function's error gave %+v", outcome)
	}
	f.do(f.Conn, returns(effects.DeleteFile{Path: "missing"}, nil), nil, 1, connector.ErrNotFound)
	f.do(f.Conn, returns(effects.DeleteFile{Path: "counter.csv", IfVersion: "stat:0"}, nil), nil, 4, connector.ErrConflict)
	f.do(f.Conn, returns(nil, connector.Errorf(connector.ErrChanged, "gone")), nil, effects.MaxAttempts, connector.ErrChanged)
	f.do(struct{ connector.Connector }{f.Conn}, returns(nil, nil), nil, 0, connector.ErrUnsupported)
}

// A hookedConn lets a test act around Apply.
type hookedConn struct {
	*local.Conn
	apply      func(context.Context, *effects.Plan) ([]effects.Outcome, error)
	reconciles int
	hidesLog   bool
}

func (c *hookedConn) Apply(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
	return c.apply(ctx, plan)
}

func (c *hookedConn) Reconcile(ctx context.Context, planIDs ...string) ([]effects.Outcome, error) {
	if c.reconciles++; c.hidesLog {
		return nil, io.ErrUnexpectedEOF
	}
	return c.Conn.Reconcile(ctx, planIDs...)
}

// conflictOnce returns a connection whose first Apply finds that a file has been replaced.
func (f doFolder) conflictOnce(path string) *hookedConn {
	isFirst := true
	return &hookedConn{Conn: f.Conn, apply: func(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
		if isFirst {
			isFirst = false
			f.put(path, "theirs")
		}
		return f.Apply(ctx, plan)
	}}
}

func TestDoNeverWritesAReaderThatWasUsedUp(t *testing.T) {
	f := newDoFolder(t)
	writes := func(content io.Reader) buildFunc {
		return func(context.Context, connector.Run) (effects.Effect, error) {
			return effects.WriteFile{Path: "note", Content: content, Overwrite: true}, nil
		}
	}
	f.do(f.conflictOnce("note"), writes(io.MultiReader(strings.NewReader("ours"))), nil, 2, connector.ErrInvalid)
	f.wantFile("note", "theirs")
	f.do(f.conflictOnce("note"), writes(strings.NewReader("ours")), nil, 2, nil)
	f.wantFile("note", "ours")
	f.wantNothingStaged("ours")
}

func TestDoNeverRetriesAnUnknownOutcome(t *testing.T) {
	for _, hidesLog := range []bool{false, true} {
		f := newDoFolder(t)
		conn := &hookedConn{Conn: f.Conn, hidesLog: hidesLog, apply: func(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
			outcomes, _ := f.Apply(ctx, plan)
			outcomes[0].Status, outcomes[0].Conflict = effects.Unknown, true
			return outcomes, connector.Errorf(connector.ErrConflict, "the reply was lost")
		}}
		wantStatus, wantErr := effects.Applied, error(nil)
		if hidesLog {
			wantStatus, wantErr = effects.Unknown, connector.ErrConflict
		}
		if outcome := f.do(conn, writeText("note", "ours"), nil, 1, wantErr); outcome.Status != wantStatus || outcome.Plan == "" || conn.reconciles != 1 {
			t.Errorf("got %+v after %d calls of Reconcile", outcome, conn.reconciles)
		}
	}
}

func TestDoDiscardsWhenItsContextEnds(t *testing.T) {
	f := newDoFolder(t)
	ctx, cancel := context.WithCancel(t.Context())
	conn := &hookedConn{Conn: f.Conn, apply: func(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
		cancel()
		return f.Apply(ctx, plan)
	}}
	if outcome, err := effects.Do(ctx, conn, writeText("note", "ours")); !errors.Is(err, context.Canceled) || outcome.Status != effects.Failed {
		t.Errorf("got %v, %v", outcome, err)
	}
	f.wantNothingStaged("ours")
}

func TestDoRemembersAReaderThatAnAttemptLeavesOut(t *testing.T) {
	f := newDoFolder(t)
	body, attempts := io.MultiReader(strings.NewReader("ours")), 0
	conn := &hookedConn{Conn: f.Conn, apply: func(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
		if attempts < 3 {
			f.put("note", strings.Repeat("x", attempts))
		}
		return f.Apply(ctx, plan)
	}}
	f.do(conn, func(context.Context, connector.Run) (effects.Effect, error) {
		if attempts++; attempts == 2 {
			return effects.DeleteFile{Path: "note"}, nil
		}
		return effects.WriteFile{Path: "note", Content: body, Overwrite: true}, nil
	}, nil, 3, connector.ErrInvalid)
	f.wantFile("note", "xx")
}

func TestARetryIsNotLoggedAsARejection(t *testing.T) {
	f := newDoFolder(t)
	ctx := effects.WithAudit(t.Context(), effects.Audit{Actor: "ada"})
	if _, err := effects.Do(ctx, f.conflictOnce("note"), writeText("note", "ours")); err != nil {
		t.Fatal(err)
	}
	outcomes, err := f.Log(ctx)
	if err != nil || len(outcomes) != 2 {
		t.Fatalf("the log has %v, %v", outcomes, err)
	}
	for _, outcome := range outcomes {
		if outcome.Approval.Actor != "ada" || !outcome.Resolution.IsZero() {
			t.Errorf("an attempt has the approval %v and the resolution %v", outcome.Approval, outcome.Resolution)
		}
	}
}
