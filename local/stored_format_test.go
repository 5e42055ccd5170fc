package local_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// storedV1 has a root as version 1 of the format left it, and a plan that waits
// there. Every later version must pass the test below on these very bytes: once
// the format is released, a change gets a folder of its own beside this one.
const storedV1 = "testdata/stored/v1"

var regenerateStored = flag.Bool("regenerate-stored", false, "write "+storedV1+" afresh")

func storedConfig() local.Config {
	return local.Config{Tables: map[string]local.Table{
		"prices": {Path: "prices.csv", Key: []string{"id"}},
		"events": {Path: "events", Format: "iceberg"},
		"parts":  {Path: "parts", Format: "csv"},
	}}
}

// emptyEvents returns the metadata of a table with no snapshot, whose location names no real folder.
func emptyEvents(t *testing.T) string {
	f := localtest.New(t, storedConfig(), nil)
	must(f.Apply(t.Context(), must(f.Preview(t.Context(), effects.AppendRows{Table: "events", Rows: firstPrices()}))))
	var metadata map[string]json.RawMessage
	if err := json.Unmarshal(must(os.ReadFile(f.Root()+"/events/metadata/v1.metadata.json")), &metadata); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"current-snapshot-id", "refs", "snapshots", "snapshot-log"} {
		delete(metadata, key)
	}
	metadata["location"] = json.RawMessage(`"/data/events"`)
	return string(must(json.Marshal(metadata)))
}

func writeStoredRoot(t *testing.T) {
	f := localtest.New(t, storedConfig(), localtest.Files{
		"in/a": "a", "in/b": "b", "in/c": "c", "notes": "old notes", "parts/1.csv": "n\n1\n2\n", "parts/2.csv": "n\n3\n4\n",
		"events/metadata/v1.metadata.json": emptyEvents(t),
	})
	preview := func(items ...effects.Effect) *effects.Plan { return must(f.Preview(t.Context(), items...)) }

	discarded := preview(
		effects.CreateTable{ID: "created", Table: "made", Rows: otherPrices(), Key: []string{"id"}},
		effects.StoreRows{ID: "stored", Table: "prices", Rows: firstPrices()},
		effects.AppendRows{ID: "committed", Table: "events", Rows: firstPrices()},
	)
	must(must(f.Apply(t.Context(), discarded)), f.Discard(t.Context(), discarded))

	mixed := preview(
		effects.Move{ID: "moved", Path: "in/a", Destination: "done/a"},
		effects.DeleteFile{ID: "removed", Path: "in/b"},
		effects.DeleteRows{ID: "grouped", Table: "parts", Where: connector.In("n", 2, 3), Purge: true},
		effects.DeleteRows{ID: "stayed", Table: "prices", Where: connector.Eq("id", "9")},
		effects.DeleteFile{ID: "raced", Path: "in/c"},
	)
	f.Write(localtest.Files{"in/c": "another c"})
	if _, err := f.Apply(t.Context(), mixed); !errors.Is(err, connector.ErrConflict) {
		t.Fatal(err)
	}

	waiting := preview(effects.WriteFile{ID: "waiting", Path: "later", Content: strings.NewReader("later")})
	crashIn(t, f, localtest.AfterRename, effects.WriteFile{ID: "cut", Path: "notes", Content: strings.NewReader("new notes"), Overwrite: true})

	err := cmp.Or(os.RemoveAll(storedV1), os.CopyFS(storedV1+"/root", os.DirFS(f.Root())),
		os.WriteFile(storedV1+"/waiting.json", must(json.MarshalIndent(waiting, "", "\t")), 0o666))
	if err != nil {
		t.Fatal(err)
	}
}

// A copy keeps content and nothing else: no inode, no time, and under Git no empty
// folder. So this proves that every record is understood, that declarations, types
// and outcomes last, and that the root can be written again. It cannot prove that
// an interrupted item is recognised as applied, or that a waiting plan is carried
// out, since both rest on the identity of files. It wants the safe answers instead.
//
// Plans expire, so it runs under a false clock: once before that, and once after.
func TestStoredFormatV1Opens(t *testing.T) {
	if *regenerateStored {
		writeStoredRoot(t)
	}
	waiting := new(effects.Plan)
	waiting = must(waiting, json.Unmarshal(must(os.ReadFile(storedV1+"/waiting.json")), waiting))
	for name, left := range map[string]time.Duration{"fresh": time.Hour, "expired": -24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(waiting.Expires) - left)
				f := localtest.New(t, storedConfig(), nil)
				if err := os.CopyFS(f.Root(), os.DirFS(storedV1+"/root")); err != nil {
					t.Fatal(err)
				}
				f.Reopen()
				wantStoredContent(t, f)
				if _, err := f.Plan(t.Context(), waiting.ID); left > 0 && !errors.Is(err, connector.ErrUnsupported) {
					t.Errorf("loading a plan that has no stored text gives %v", err)
				}
				if pending, err := f.Plans(t.Context()); err != nil || len(pending) > 0 {
					t.Errorf("Plans gives %v, %v", pending, err)
				}
				resolveStoredItem(t, f)
				outcomes, err := f.Apply(t.Context(), waiting)
				if left > 0 && (len(outcomes) != 1 || outcomes[0].Status != effects.Failed) || left < 0 && !errors.Is(err, connector.ErrNotFound) {
					t.Errorf("the waiting plan gives %q, %v", outcomes, err)
				}
				writeToStoredRoot(t, f)
			})
		})
	}
}

func wantStoredContent(t *testing.T, f *localtest.Fixture) {
	for table, want := range map[string]string{"made": otherTable, "prices": firstTable, "events": firstTable} {
		if got := describeTable(t.Context(), f.Conn, table); got != want {
			t.Errorf("table %s is %s, want %s", table, got, want)
		}
	}
	localtest.WantRows(f, "parts", []int64{1, 4})
	f.WantFiles("{in/*,done/*,notes}", localtest.Files{"done/a": "a", "in/c": "another c", "notes": "new notes"})
	wantStoredLog(t, f, "unknown")
}

func wantStoredLog(t *testing.T, f *localtest.Fixture, cut string) {
	t.Helper()
	var log []string
	for _, o := range must(f.Log(t.Context())) {
		log = append(log, fmt.Sprint(o.Item, " ", o.Kind, " ", o.Path, " ", o.Status))
	}
	slices.Sort(log)
	if want := []string{
		"committed append_rows events applied", "created create_table made.parquet applied", "cut write_file notes " + cut,
		"grouped delete_rows parts applied", "moved move in/a applied", "raced delete_file in/c failed",
		"removed delete_file in/b applied", "stayed delete_rows prices.csv applied", "stored store_rows prices.csv applied",
	}; !slices.Equal(log, want) {
		t.Errorf("the log is %q, want %q", log, want)
	}
}

// resolveStoredItem wants the item that was cut off to wait for a person, and what
// it displaced to be kept.
func resolveStoredItem(t *testing.T, f *localtest.Fixture) {
	outcomes := must(f.Reconcile(t.Context()))
	if len(outcomes) != 1 || outcomes[0].Item != "cut" || outcomes[0].Status != effects.Unknown {
		t.Fatalf("Reconcile says %q", outcomes)
	}
	resolved := must(f.Resolve(t.Context(), outcomes[0].Plan, "cut", effects.Applied))
	if kept, err := os.ReadFile(filepath.Join(f.Root(), resolved.Kept)); string(kept) != "old notes" {
		t.Errorf("%q, and that file holds %q, %v", resolved, kept, err)
	}
	wantStoredLog(t, f, "applied")
}

func writeToStoredRoot(t *testing.T, f *localtest.Fixture) {
	must(f.Apply(t.Context(), must(f.Preview(t.Context(),
		effects.DeleteRows{Table: "made", Keys: otherPrices()}, // Its key was kept too.
		effects.AppendRows{Table: "prices", Rows: pricedRows(priced{"3", "3"})},
		effects.AppendRows{Table: "events", Rows: pricedRows(priced{"3", "3"})},
		effects.DeleteFile{Path: "notes"},
	))))
	localtest.WantRows[priced](f, "made", nil)
	for _, table := range []string{"prices", "events"} {
		localtest.WantRows(f, table, []priced{{"1", "1.5"}, {"2", "2"}, {"3", "3"}})
	}
	f.WantFiles("{notes,later}", nil)
}
