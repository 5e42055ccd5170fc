package local_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/iceberg"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/local"
)

// A lake is a connection under a test.
type lake struct {
	*local.Conn
	t *testing.T
}

// newLake declares "events", an Iceberg table with a key, which is not on disk yet.
func newLake(t *testing.T, root string, partition ...string) lake {
	conn, err := local.Open(lakeConfig(root, partition...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return lake{conn, t}
}

func lakeConfig(root string, partition ...string) local.Config {
	events := local.Table{Path: "warehouse/events", Format: "iceberg", Key: []string{"id"}, Partition: partition}
	return local.Config{Root: root, Tables: map[string]local.Table{"events": events}}
}

type lakeEvent struct {
	ID   int64
	Kind string
}

func storeEvents(ids ...int64) effects.StoreRows {
	var rows []lakeEvent
	for _, id := range ids {
		rows = append(rows, lakeEvent{id, "stored"})
	}
	return effects.StoreRows{Table: "events", Rows: connector.FromSlice(rows)}
}

func (l lake) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l lake) begin() connector.Run {
	run, err := l.Begin(l.t.Context(), connector.RunOptions{Allocator: arrowtest.Allocator(l.t)})
	l.must(err)
	l.t.Cleanup(func() { run.Close() })
	return run
}

func (l lake) preview(effect effects.Effect) *effects.Plan {
	l.t.Helper()
	plan, err := l.Preview(l.t.Context(), effect)
	l.must(err)
	return plan
}

func (l lake) do(effect effects.Effect) *effects.Plan {
	l.t.Helper()
	plan := l.preview(effect)
	_, err := l.Apply(l.t.Context(), plan)
	l.must(err)
	return plan
}

func (l lake) scan(run connector.Run, scan connector.Scan) ([]string, connector.Stats) {
	l.t.Helper()
	reader, err := run.Read(l.t.Context(), scan)
	l.must(err)
	rows, err := arrowtest.Rows(reader)
	l.must(err)
	slices.Sort(rows)
	return rows, reader.Stats()
}

// cells returns, sorted, the rows of any entry that pass a filter.
func (l lake) cells(table local.Table, where string) []string {
	l.t.Helper()
	conn, err := local.Open(local.Config{Root: l.Root(), Tables: map[string]local.Table{"t": table}})
	l.must(err)
	defer conn.Close()
	filter, err := connector.ParseFilter(where)
	l.must(err)
	rows, _ := l.scan(lake{conn, l.t}.begin(), connector.Scan{Source: "t", Where: filter})
	return rows
}

func (l lake) snapshots() []formats.Snapshot {
	l.t.Helper()
	snapshots, err := l.Snapshots(l.t.Context(), "events")
	l.must(err)
	return snapshots
}

func (l lake) files() (names []string) {
	for entry, err := range connector.ListFiles(l.t.Context(), l.begin(), "") {
		l.must(err)
		names = append(names, entry.Path)
	}
	return names
}

func TestIcebergMatchesAModelAtEverySnapshot(t *testing.T) {
	for seed, partition := range [][]string{nil, {"kind"}, {"bucket(3, id)", "truncate(1, kind)"}} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			l, r := newLake(t, t.TempDir(), partition...), rand.New(rand.NewPCG(uint64(seed), 4))
			model, history := map[int64]string{}, map[int64][]string{}
			l.do(storeEvents())
			history[l.snapshots()[0].ID] = nil
			for step := range 45 {
				before := l.snapshots()
				plan := l.do(randomLakeEffect(r, model))
				after, shown := l.snapshots(), plan.Items[0].Snapshot
				if last := after[len(after)-1]; len(after) != len(before)+1 || last.ID != shown.ID || last.Parent != shown.Follows ||
					shown.Follows != before[len(before)-1].ID || last.Summary[iceberg.EffectKey] != plan.ID+"/1" || last.Summary["total-records"] != strconv.Itoa(len(model)) {
					t.Fatalf("step %d made %+v from:\n%s", step, after[len(before):], plan)
				}
				for id, kind := range model {
					history[shown.ID] = append(history[shown.ID], fmt.Sprintf("%d | %q", id, kind))
				}
				if step%20 != 19 && step != 44 {
					continue
				}
				for range 2 { // Before and after an expiry.
					for _, s := range l.snapshots() {
						arrowtest.EqualRows(t, slices.Sorted(slices.Values(history[s.ID])), l.cells(local.Table{Path: "warehouse/events", Snapshot: s.ID}, "true"))
					}
					l.do(effects.ExpireSnapshots{Table: "events", Before: time.Now().Add(time.Hour), Keep: 7})
				}
			}
		})
	}
}

// randomLakeEffect also makes its change to model.
func randomLakeEffect(r *rand.Rand, model map[int64]string) effects.Effect {
	var rows []lakeEvent
	for _, id := range r.Perm(40)[:r.IntN(8)] {
		rows = append(rows, lakeEvent{int64(id), string(rune('a'+r.IntN(3))) + strconv.Itoa(r.IntN(2))})
	}
	set := func() {
		for _, row := range rows {
			model[row.ID] = row.Kind
		}
	}
	switch r.IntN(8) {
	case 0:
		return effects.CompactTable{Table: "events"}
	case 1:
		low := r.Int64N(40)
		maps.DeleteFunc(model, func(id int64, kind string) bool { return id >= low && kind < "b" })
		return effects.DeleteRows{Table: "events", Where: connector.And(connector.Ge("id", low), connector.Lt("kind", "b"))}
	case 2:
		for _, row := range rows {
			delete(model, row.ID)
		}
		return effects.DeleteRows{Table: "events", Keys: connector.FromSlice(rows)}
	case 3, 4:
		set()
		return effects.UpsertRows{Table: "events", Rows: connector.FromSlice(rows)}
	}
	rows = slices.DeleteFunc(rows, func(row lakeEvent) bool { return model[row.ID] != "" })
	set()
	return effects.AppendRows{Table: "events", Rows: connector.FromSlice(rows)}
}

func TestIcebergOneKeyOfAThousandFilesOpensOne(t *testing.T) {
	t.Parallel()
	l, ids := newLake(t, t.TempDir(), "truncate(2, id)"), make([]int64, 2000)
	for i := range ids {
		ids[i] = int64(i)
	}
	l.do(storeEvents(ids...))
	for _, name := range l.files() { // With the others gone, opening one would fail.
		if strings.HasSuffix(name, ".parquet") && !strings.HasSuffix(name, "-618.parquet") {
			l.must(os.Remove(l.Root() + "/" + name))
		}
	}
	rows, stats := l.scan(l.begin(), connector.Scan{Path: "warehouse/events", Where: connector.Eq("id", 1234)})
	if len(rows) != 1 || stats.FilesRead != 1 || stats.FilesSkipped != 999 {
		t.Errorf("got %q, with %+v", rows, stats)
	}
}

func TestIcebergPlansThatDoNotApplyLeaveNoFiles(t *testing.T) {
	l := newLake(t, t.TempDir())
	l.must(l.Discard(t.Context(), l.preview(storeEvents(1))))
	if entries, _ := os.ReadDir(l.Root()); len(entries) != 1 {
		t.Errorf("the root has %v", entries)
	}
	l.do(storeEvents(1))

	// Retries are asked for, and the commit file of the stale plan is free again.
	first := l.Root() + "/warehouse/events/metadata/v1.metadata.json"
	metadata, err := os.ReadFile(first)
	l.must(err)
	l.must(os.WriteFile(first, []byte(strings.Replace(string(metadata), `"properties":{`, `"properties":{"commit.retry.num-retries":"9",`, 1)), 0o666))
	stale, pinned := l.preview(storeEvents(2)), l.begin()
	for round := range 2 {
		l.do(storeEvents(int64(3 + round)))
		if round == 1 {
			l.do(effects.ExpireSnapshots{Table: "events", Before: time.Now().Add(time.Hour), Keep: 3})
		}
		files := l.files()
		if outcomes, err := l.Apply(t.Context(), stale); !errors.Is(err, connector.ErrConflict) || outcomes[0].Status != effects.Failed || !slices.Equal(files, l.files()) {
			t.Errorf("round %d: %v, %v, leaving %q", round, outcomes, err, l.files())
		}
	}
	files := l.files()
	if _, err := l.Preview(t.Context(), storeEvents(9, 1)); !errors.Is(err, connector.ErrInvalid) || !slices.Equal(files, l.files()) {
		t.Errorf("storing a key again gives %v", err)
	}
	if rows, _ := l.scan(pinned, connector.Scan{Source: "events"}); len(rows) != 1 {
		t.Errorf("a Run from before reads %q", rows)
	}
}

func TestIcebergCopyIsATableOfItsOwn(t *testing.T) {
	original := newLake(t, t.TempDir())
	original.do(storeEvents(1, 2))
	copied := newLake(t, t.TempDir())
	copied.must(os.CopyFS(copied.Root()+"/warehouse", os.DirFS(original.Root()+"/warehouse")))
	files := original.files()
	copied.do(effects.DeleteRows{Table: "events", Where: connector.Eq("id", 1)})
	copied.do(effects.ExpireSnapshots{Table: "events", Before: time.Now().Add(time.Hour)})
	arrowtest.EqualRows(t, []string{`2 | "stored"`}, copied.cells(local.Table{Path: "warehouse/events"}, "true"))
	arrowtest.EqualRows(t, files, original.files())
}

func TestIcebergRowsFromThePastCanBePutBack(t *testing.T) {
	l := newLake(t, t.TempDir())
	first := l.do(storeEvents(1, 2)).Items[0].Snapshot.ID
	l.do(effects.DeleteRows{Table: "events", Where: connector.Eq("id", 1)})
	l.must(l.Declare("before", local.Table{Path: "warehouse/events", Snapshot: first}))
	rows, err := l.begin().Read(t.Context(), connector.Scan{Source: "before"})
	l.must(err)
	l.do(effects.UpsertRows{Table: "events", Rows: rows})
	arrowtest.EqualRows(t, []string{`1 | "stored"`, `2 | "stored"`}, l.cells(local.Table{Path: "warehouse/events"}, "true"))
}

// TestIcebergFourProcessesAppend runs itself as each of them.
func TestIcebergFourProcessesAppend(t *testing.T) {
	const appends = 25
	if root := os.Getenv("BERTH_TEST_LAKE"); root != "" {
		l := newLake(t, root)
		for i := range int64(appends) {
			id := int64(os.Getpid())*100 + i
			plan, err := l.Preview(t.Context(), storeEvents(id))
			if err == nil {
				_, err = l.Apply(t.Context(), plan)
			}
			if err == nil {
				fmt.Printf("%d | \"stored\"\n", id)
			} else if !errors.Is(err, connector.ErrConflict) {
				t.Error(err)
			}
		}
		return
	}
	t.Parallel()
	l := newLake(t, t.TempDir())
	var outputs [4][]byte
	var running sync.WaitGroup
	for i := range outputs {
		running.Go(func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "BERTH_TEST_LAKE="+l.Root())
			var err error
			if outputs[i], err = cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, outputs[i])
			}
		})
	}
	running.Wait()
	told := slices.DeleteFunc(strings.Split(string(slices.Concat(outputs[:]...)), "\n"), func(line string) bool { return !strings.HasSuffix(line, `"stored"`) })
	slices.Sort(told)
	arrowtest.EqualRows(t, told, l.cells(local.Table{Path: "warehouse/events"}, "true"))
	data := slices.DeleteFunc(l.files(), func(name string) bool { return !strings.HasSuffix(name, ".parquet") })
	if len(told) < appends || len(data) != len(told) || len(l.snapshots()) != len(told) {
		t.Errorf("%d appends were acknowledged, and left %d data files", len(told), len(data))
	}
}

func TestIcebergRefusesOnlyDeclaredNanoseconds(t *testing.T) {
	type row struct{ Values []string }
	for i, c := range []struct {
		of   connector.Type
		want error
	}{{connector.Decimal(12, 9), nil}, {connector.Timestamp.WithDigits(9), connector.ErrUnsupported}} {
		l, table := newLake(t, t.TempDir()), local.Table{Path: "t", Format: "iceberg"}
		table.Columns = connector.Columns{{Name: "values", Type: connector.Array(c.of)}}
		l.must(l.Declare("t", table))
		if _, err := l.Preview(t.Context(), effects.StoreRows{Table: "t", Rows: connector.FromSlice([]row{{}})}); !errors.Is(err, c.want) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestIcebergReadsReportProgress(t *testing.T) {
	l := newLake(t, t.TempDir(), "id")
	l.do(storeEvents(1, 2, 3))
	var done, total int64
	run, err := l.Begin(t.Context(), connector.RunOptions{Progress: func(d, of int64) {
		if d < done || d <= 0 || d > of {
			t.Errorf("%d of %d follows %d", d, of, done)
		}
		done, total = d, of
	}})
	l.must(err)
	defer run.Close()
	if l.scan(run, connector.Scan{Source: "events"}); done != total || fmt.Sprint(total) != l.snapshots()[0].Summary["total-files-size"] {
		t.Errorf("it ends on %d of %d", done, total)
	}
}
