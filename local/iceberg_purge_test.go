package local_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/erasuretest"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// secretEmail sorts last, so it is the upper bound of every file that has it.
const secretEmail = "zz-secret@example.com"

type subscriber struct {
	ID    int64
	Email string
}

var (
	deleteSubscriber = effects.DeleteRows{Table: "events", Where: connector.Eq("email", secretEmail)}
	purgeSubscriber  = effects.DeleteRows{Table: "events", Where: deleteSubscriber.Where, Purge: true}
	otherSubscribers = []string{`2 | "bo@example.com"`, `3 | "cy@example.com"`}
)

func storeSubscribers(rows ...subscriber) effects.Effect {
	return effects.StoreRows{Table: "events", Rows: connector.FromSlice(rows)}
}

func expireAll() effects.Effect {
	return effects.ExpireSnapshots{Table: "events", Before: time.Now().Add(time.Hour)}
}

// subscriberLake has two snapshots. The secret arrives with the second.
func subscriberLake(t *testing.T, partition ...string) lake {
	l := newLake(t, t.TempDir(), partition...)
	l.do(storeSubscribers(subscriber{3, "cy@example.com"}))
	l.do(storeSubscribers(subscriber{1, secretEmail}, subscriber{2, "bo@example.com"}))
	return l
}

func (l lake) inTable(name string) string { return filepath.Join(l.Root(), "warehouse/events", name) }

func (l lake) writeInTable(name string, content []byte) {
	l.t.Helper()
	l.must(os.MkdirAll(filepath.Dir(l.inTable(name)), 0o700))
	l.must(os.WriteFile(l.inTable(name), content, 0o600))
}

// newestMetadata returns the path of the table's current metadata file.
func (l lake) newestMetadata() string {
	return l.inTable("metadata/v" + string(must(os.ReadFile(l.inTable("metadata/version-hint.text")))) + ".metadata.json")
}

// setMetadataEntry sets one entry of an object in the current metadata, as another engine would.
func (l lake) setMetadataEntry(object, key, value string) {
	l.t.Helper()
	var document map[string]json.RawMessage
	var entries map[string]json.RawMessage
	l.must(json.Unmarshal(must(os.ReadFile(l.newestMetadata())), &document))
	l.must(json.Unmarshal(document[object], &entries))
	entries[key] = json.RawMessage(value)
	document[object] = must(json.Marshal(entries))
	l.must(os.WriteFile(l.newestMetadata(), must(json.Marshal(document)), 0o600))
}

func (l lake) addRef(name, kind string, snapshot int64) {
	l.setMetadataEntry("refs", name, fmt.Sprintf(`{"type":%q,"snapshot-id":%d}`, kind, snapshot))
}

func (l lake) wantSubscribers(want ...string) {
	l.t.Helper()
	arrowtest.EqualRows(l.t, want, l.cells(local.Table{Path: "warehouse/events"}, "true"))
}

func wantSecretHolders(t *testing.T, root string, want ...string) {
	t.Helper()
	if got := must(erasuretest.Holders(root, "zz-secret")); !slices.Equal(got, want) {
		t.Errorf("the value is in %q; want %q", got, want)
	}
}

// visiblePaths lists the files and folders of a root, without .berth.
func visiblePaths(root string) (paths []string, _ error) {
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ".berth":
			return fs.SkipDir
		case entry.IsDir():
			name += "/"
		}
		paths = append(paths, name)
		return nil
	})
	return paths, err
}

// applyListed carries out an effect, and checks that its plan says REMOVES of exactly what vanishes.
func applyListed(t *testing.T, conn *local.Conn, effect effects.Effect) (plan *effects.Plan, removed []string) {
	t.Helper()
	before := must(visiblePaths(conn.Root()))
	plan, err := conn.Preview(t.Context(), effect)
	if err != nil {
		t.Fatal(err)
	}
	must(conn.Apply(t.Context(), plan))
	after := must(visiblePaths(conn.Root()))
	removed = slices.DeleteFunc(before, func(name string) bool { return slices.Contains(after, name) })
	var listed []string
	for line := range strings.Lines(plan.String()) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "REMOVES "); ok {
			listed = append(listed, strings.TrimSpace(name))
		}
	}
	if slices.Sort(removed); !slices.Equal(listed, removed) {
		t.Errorf("the plan lists %q, but what is gone is %q", listed, removed)
	}
	return plan, removed
}

func TestIcebergPurgeLeavesNoTrace(t *testing.T) {
	t.Parallel()
	histories := map[string]func(lake){
		"live row":        func(lake) {},
		"deleted earlier": func(l lake) { l.do(deleteSubscriber) },
		"compacted":       func(l lake) { l.do(effects.CompactTable{Table: "events"}) },
		"overwritten": func(l lake) {
			l.do(effects.UpsertRows{Table: "events", Rows: connector.FromSlice([]subscriber{{1, "new@example.com"}})})
			l.do(effects.DeleteRows{Table: "events", Where: connector.Eq("id", 1)})
		},
		"replaced": func(l lake) {
			rows := []subscriber{{2, "bo@example.com"}, {3, "cy@example.com"}}
			l.do(effects.CreateTable{Table: "events", Replace: true, Rows: connector.FromSlice(rows)})
		},
		"deleted and expired": func(l lake) { l.do(deleteSubscriber); l.do(expireAll()) },
		"staged copy": func(l lake) {
			l.preview(effects.CompactTable{Table: "events"})
			l.preview(storeSubscribers(subscriber{9, secretEmail}))
		},
	}
	for name, history := range histories {
		for _, partition := range [][]string{nil, {"email"}} {
			t.Run(fmt.Sprint(name, partition), func(t *testing.T) {
				l := subscriberLake(t, partition...)
				if holders := must(erasuretest.Holders(l.Root(), secretEmail)); len(holders) < 2 {
					t.Fatalf("before the purge the search finds only %q", holders)
				}
				history(l)
				ending := l.snapshots()
				plan, _ := applyListed(t, l.Conn, purgeSubscriber)
				for _, s := range ending {
					if !strings.Contains(plan.String(), fmt.Sprint("EXPIRES   snapshot ", s.ID)) {
						t.Errorf("the plan does not end snapshot %d:\n%s", s.ID, plan)
					}
				}
				if saved := string(must(json.Marshal(plan))); strings.Contains(saved, "secret") || len(l.snapshots()) != 1 {
					t.Errorf("%d snapshots are left, after the plan %s", len(l.snapshots()), saved)
				}
				wantSecretHolders(t, l.Root())
				l.wantSubscribers(otherSubscribers...)
			})
		}
	}
}

func TestIcebergPurgeOfEveryRowLeavesAWritableTable(t *testing.T) {
	l := newLake(t, t.TempDir(), "email")
	l.do(storeSubscribers(subscriber{1, secretEmail}))
	applyListed(t, l.Conn, effects.DeleteRows{Table: "events", Keys: connector.FromSlice([]struct{ ID int64 }{{1}}), Purge: true})
	wantSecretHolders(t, l.Root())
	l.wantSubscribers()
	l.do(storeSubscribers(subscriber{2, "bo@example.com"}))
	l.wantSubscribers(otherSubscribers[0])
}

func TestIcebergDeleteCompactExpireLeavesNoTrace(t *testing.T) {
	for _, partition := range [][]string{nil, {"email"}} {
		l := newLake(t, t.TempDir(), partition...)
		l.do(storeSubscribers(subscriber{1, secretEmail}, subscriber{2, "bo@example.com"}, subscriber{3, "cy@example.com"}))
		l.do(deleteSubscriber)
		l.do(effects.CompactTable{Table: "events"})
		applyListed(t, l.Conn, expireAll())
		wantSecretHolders(t, l.Root())
		l.wantSubscribers(otherSubscribers...)
	}
}

func TestIcebergPurgeIsRefusedByARefThatHoldsTheRow(t *testing.T) {
	for _, kind := range []string{"tag", "branch"} {
		l := subscriberLake(t)
		l.addRef("audit", kind, l.snapshots()[1].ID)
		// The old files have other field IDs if the replacement numbers its columns afresh.
		l.do(effects.CreateTable{Table: "events", Replace: true, Rows: connector.FromSlice([]struct{ ID int64 }{{2}})})
		l.do(effects.CreateTable{Table: "events", Replace: true, Rows: connector.FromSlice([]subscriber{{2, "bo@example.com"}})})
		_, err := l.Preview(t.Context(), purgeSubscriber)
		if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), kind+` "audit" holds`) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v", err)
		}
	}
}

func TestIcebergPurgeSparesRefsWithoutTheRow(t *testing.T) {
	l := subscriberLake(t)
	before := l.snapshots()[0].ID
	l.do(deleteSubscriber)
	after := l.snapshots()[2].ID
	l.addRef("before", "tag", before)
	l.addRef("after", "branch", after)
	applyListed(t, l.Conn, purgeSubscriber)
	wantSecretHolders(t, l.Root())
	arrowtest.EqualRows(t, otherSubscribers[1:], l.cells(local.Table{Path: "warehouse/events", Snapshot: before}, "true"))
	arrowtest.EqualRows(t, otherSubscribers, l.cells(local.Table{Path: "warehouse/events", Snapshot: after}, "true"))
	if n := len(l.snapshots()); n != 3 {
		t.Errorf("%d snapshots are left", n)
	}
}

// The rows of the tag lack the value, but its manifest has the partition of the deleted file.
func TestIcebergPurgeIsRefusedByTheManifestOfATag(t *testing.T) {
	for _, expired := range []bool{false, true} {
		l := subscriberLake(t, "email")
		l.addRef("audit", "tag", l.do(deleteSubscriber).Items[0].Snapshot.ID)
		if expired {
			l.do(expireAll())
		}
		if _, err := l.Preview(t.Context(), purgeSubscriber); err == nil || !strings.Contains(err.Error(), `tag "audit" holds`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestIcebergPurgeRemovesOrphansAndTheirFolders(t *testing.T) {
	l := subscriberLake(t)
	var secretFile, cleanFile []byte
	for _, name := range must(filepath.Glob(l.inTable("data/*"))) {
		if content := must(os.ReadFile(name)); erasuretest.Holds(content, secretEmail) {
			secretFile = content
		} else {
			cleanFile = content
		}
	}
	folder := "data/email=" + secretEmail
	l.writeInTable(folder+"/orphan.parquet", secretFile)
	l.writeInTable(folder+"/.orphan.parquet.crc", []byte("crc\x00"))
	l.writeInTable("data/torn.parquet", secretFile[:len(secretFile)/2])
	l.writeInTable("data/in-flight.parquet", cleanFile)
	l.writeInTable("metadata/lost.avro", []byte(secretEmail))
	l.writeInTable("metadata/lost.metadata.json", []byte(secretEmail))
	l.writeInTable("metadata/lost.stats", []byte(secretEmail))
	l.writeInTable("data/notes.txt", []byte(secretEmail))
	l.must(os.MkdirAll(l.inTable("data/day=1/email=zz-secret-left-empty"), 0o700))
	discarded := l.preview(purgeSubscriber)
	l.must(os.Chtimes(l.inTable(folder+"/orphan.parquet"), time.Time{}, time.Now().Add(-time.Hour)))
	if _, err := l.Apply(t.Context(), discarded); !errors.Is(err, connector.ErrConflict) {
		t.Fatalf("with a changed orphan, got %v", err)
	}
	l.must(l.Discard(t.Context(), discarded))
	l.preview(purgeSubscriber) // Its record names the folder too.

	plan, removed := applyListed(t, l.Conn, purgeSubscriber)
	wantSecretHolders(t, l.Root(), "warehouse/events/data/notes.txt")
	if text := plan.String(); !strings.Contains(text, "SKIPS     warehouse/events/data/notes.txt") || strings.Contains(text, "no trace") {
		t.Errorf("the plan is:\n%s", text)
	}
	if slices.Contains(removed, "warehouse/events/data/in-flight.parquet") {
		t.Error("an orphan without the row was removed")
	}
	if outcomes := must(l.Apply(t.Context(), plan)); outcomes[0].Status != effects.Applied || len(must(l.Log(t.Context()))) != 4 {
		t.Errorf("with its record redacted, the plan gives %v", outcomes)
	}
	l.wantSubscribers(otherSubscribers...)
}

func TestIcebergPurgeDropsUnusedDictionaryEntries(t *testing.T) {
	l := newLake(t, t.TempDir())
	l.do(storeSubscribers(subscriber{2, "bo@example.com"}, subscriber{3, "bo@example.com"}, subscriber{4, "bo@example.com"}))
	l.must(os.WriteFile(must(filepath.Glob(l.inTable("data/*")))[0], must(os.ReadFile("testdata/categories.parquet")), 0o600))
	applyListed(t, l.Conn, purgeSubscriber)
	wantSecretHolders(t, l.Root())
	l.wantSubscribers(`2 | "bo@example.com"`, `3 | NULL`, `4 | "bo@example.com"`)
}

func TestIcebergPurgeRefusesWhatItCannotRemove(t *testing.T) {
	l := subscriberLake(t)
	for _, name := range must(filepath.Glob(l.inTable("data/*"))) {
		l.must(os.Rename(name, filepath.Join(l.Root(), filepath.Base(name))))
		l.must(os.Symlink("../../../"+filepath.Base(name), name))
	}
	if _, err := l.Preview(t.Context(), purgeSubscriber); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("with linked data files, got %v", err)
	}
	l = subscriberLake(t)
	l.setMetadataEntry("properties", "gc.enabled", `"false"`)
	if _, err := l.Preview(t.Context(), purgeSubscriber); err == nil || !strings.Contains(err.Error(), "gc.enabled") {
		t.Errorf("with shared files, got %v", err)
	}
}

func TestPyicebergReadsAPurgedTable(t *testing.T) {
	t.Parallel()
	l := newLake(t, t.TempDir())
	pyiceberg(t, l.Root(), "write", l.Root())
	l.must(l.Declare("t", local.Table{Path: "v2"}))
	for _, file := range must(filepath.Glob(l.Root() + "/v2/metadata/*.json")) { // The folder becomes its own catalog.
		l.must(os.Rename(file, l.Root()+"/v2/metadata/v1.metadata.json"))
	}
	l.must(os.RemoveAll(l.Root() + "/v1"))
	if len(must(erasuretest.Holders(l.Root(), "zoë 1"))) == 0 {
		t.Fatal("the table lacks the value")
	}
	want := l.cells(local.Table{Path: "v2"}, "c <> 'zoë 1' OR c IS NULL")
	applyListed(t, l.Conn, effects.DeleteRows{Table: "t", Where: connector.Eq("c", "zoë 1"), Purge: true})
	for _, spelling := range []string{"zoë 1", "zo%C3%AB+1"} {
		if holders := must(erasuretest.Holders(l.Root(), spelling)); holders != nil {
			t.Errorf("the value is in %q", holders)
		}
	}
	checks := []icebergCheck{{l.Root() + "/v2/metadata/v2.metadata.json", "true", want}}

	ours := subscriberLake(t, "email")
	ours.addRef("first", "tag", ours.snapshots()[0].ID)
	ours.do(purgeSubscriber)
	checks = append(checks, icebergCheck{ours.newestMetadata(), "true", otherSubscribers})
	ours.do(effects.DeleteRows{Table: "events", Where: connector.In("id", 2, 3)})
	checks = append(checks, icebergCheck{ours.newestMetadata(), "true", nil})
	emptied := newLake(t, t.TempDir())
	emptied.do(storeSubscribers(subscriber{1, secretEmail}))
	emptied.do(purgeSubscriber)
	checkWithPyiceberg(t, l.Root(), append(checks, icebergCheck{emptied.newestMetadata(), "true", nil}))
}

func TestIcebergExpiryHonoursDeleteAfterCommit(t *testing.T) {
	for value, removesMetadata := range map[string]bool{`"false"`: false, `"true"`: true, `"TRUE"`: true} {
		l := subscriberLake(t)
		l.do(deleteSubscriber)
		l.setMetadataEntry("properties", "write.metadata.delete-after-commit.enabled", value)
		_, removed := applyListed(t, l.Conn, expireAll())
		if slices.Contains(removed, "warehouse/events/metadata/v1.metadata.json") != removesMetadata || len(removed) == 0 {
			t.Errorf("with %s, expiry removes %q", value, removed)
		}
	}
}

func TestIcebergCommitsListWhatTheyRemove(t *testing.T) {
	l := subscriberLake(t)
	l.setMetadataEntry("properties", "write.metadata.previous-versions-max", `"1"`)
	l.writeInTable("metadata/.version-hint.text.crc", []byte("crc\x00"))
	for _, effect := range []effects.Effect{
		storeSubscribers(subscriber{4, "di@example.com"}),
		effects.ReplaceRows{Table: "events", Where: connector.Eq("id", 4), Checkpoint: "first"},
		effects.ReplaceRows{Table: "events", Where: connector.Eq("id", 4), Checkpoint: "second"},
		effects.CompactTable{Table: "events"},
	} {
		if _, removed := applyListed(t, l.Conn, effect); len(removed) == 0 {
			t.Errorf("%s removes nothing", effect.Kind())
		}
	}
}

func TestIcebergPurgeIsFinishedAfterACrash(t *testing.T) {
	t.Parallel()
	var plan *effects.Plan
	localtest.EachCrash(t, func(t *testing.T) *localtest.Fixture {
		orphan := localtest.Files{"warehouse/events/data/email=" + secretEmail + "/lost.avro": "rows"}
		f := localtest.New(t, lakeConfig(""), orphan)
		localtest.Store(f, "events", []subscriber{{1, secretEmail}, {2, "bo@example.com"}})
		must(f.Preview(t.Context(), storeSubscribers(subscriber{9, secretEmail})))
		plan = must(f.Preview(t.Context(), purgeSubscriber))
		return f
	}, func(conn *local.Conn) error {
		_, err := conn.Apply(t.Context(), plan)
		return err
	}, func(t *testing.T, f *localtest.Fixture) {
		if outcomes := must(f.Reconcile(t.Context(), plan.ID)); outcomes[0].Status != effects.Applied {
			must(f.Apply(t.Context(), plan))
		}
		wantSecretHolders(t, f.Root())
		localtest.WantRows(f, "events", []subscriber{{2, "bo@example.com"}})
	})
}
