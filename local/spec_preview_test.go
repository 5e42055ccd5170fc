package local_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// factsOf describes a file as it now is on the disk.
func (f fixture) factsOf(name string) *effects.File {
	info, content := must(os.Stat(f.path(name))), must(os.ReadFile(f.path(name)))
	return &effects.File{Size: info.Size(), Modified: info.ModTime(), Checksum: fmt.Sprintf("sha256:%x", sha256.Sum256(content))}
}

func (f fixture) wantItem(got, want effects.Item) {
	f.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(effects.Item{}, "ID", "Kind", "Key", "Where", "Changes", "Samples", "Columns")); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", got.Kind, diff)
	}
}

func TestAWriteShowsItsTargetItsContentAndWhatItReplaces(t *testing.T) {
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		path := "out/t." + format
		f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: path}}}, nil)
		var table, file *effects.File // Nothing is there at first.
		for _, rows := range []int{2, 3} {
			plan := f.carryOut(
				effects.StoreRows{Table: "t", Rows: numberedRows(rows)},
				effects.WriteFile{Path: "a.txt", Content: strings.NewReader(strings.Repeat("x", rows)), Overwrite: true},
			)
			stored, written := f.factsOf(path), f.factsOf("a.txt")
			f.wantItem(plan.Items[0], effects.Item{
				Preview: effects.Targeted, Table: "t", Path: path, Format: format, Rows: new(int64(rows)),
				Writes: &effects.File{Size: stored.Size, Checksum: stored.Checksum}, Replaces: table,
			})
			f.wantItem(plan.Items[1], effects.Item{
				Preview: effects.Targeted, Path: "a.txt", Writes: &effects.File{Size: written.Size, Checksum: written.Checksum}, Replaces: file,
			})
			if fresh := strings.Count(plan.String(), "replaces  nothing") == 2; fresh != (table == nil) {
				t.Errorf("the plan is\n%s", plan)
			}
			table, file = stored, written
			table.Checksum, file.Checksum = "", ""
		}
	}
}

func TestADeleteOrAMoveShowsTheFileThatItTakesAway(t *testing.T) {
	for _, size := range []int{1, 3 << 20} {
		f := newFixture(t, local.Config{}, tree{"a": strings.Repeat("a", size), "b": strings.Repeat("b", size+1)})
		a, b := f.factsOf("a"), f.factsOf("b")
		plan := f.carryOut(effects.DeleteFile{Path: "a"}, effects.Move{Path: "b", Destination: "done/b"})
		f.wantItem(plan.Items[0], effects.Item{Preview: "full_diff", Path: "a", Current: a})
		f.wantItem(plan.Items[1], effects.Item{Preview: "full_diff", Path: "b", Destination: "done/b", Current: b})
	}
}

func TestADeleteOfRowsShowsEachFileThatItTakesAway(t *testing.T) {
	for _, name := range []string{"t.csv", "t.jsonl", "t.parquet"} {
		f := newFixture(t, local.Config{Tables: map[string]local.Table{"one": {Path: name, Key: []string{"id"}}, "many": {Path: "d"}}}, tree{
			name: encoded(t, name, numberedRows(3)), "d/p=1/" + name: encoded(t, name, numberedRows(2)), "d/p=2/" + name: encoded(t, name, numberedRows(1)),
		})
		one, rewritten, removed := f.factsOf(name), f.factsOf("d/p=1/"+name), f.factsOf("d/p=2/"+name)
		plan := f.carryOut(effects.DeleteRows{Table: "one", Keys: idRows(1)}, effects.DeleteRows{Table: "many", Where: connector.Eq("id", 1)})
		got := []*effects.File{plan.Items[0].Replaces}
		for _, member := range plan.Items[1].Changes {
			got = append(got, &member.Current)
		}
		want := []*effects.File{one, rewritten, removed}
		if diff := cmp.Diff(want, got); diff != "" || plan.Items[0].Preview != effects.FullDiff || plan.Items[1].Preview != effects.FullDiff {
			t.Errorf("%s\n%s", plan, diff)
		}
		for _, file := range want {
			if !strings.Contains(plan.String(), file.Checksum[:19]) {
				t.Errorf("no %s in\n%s", file.Checksum, plan)
			}
		}
	}
}

func TestAnIcebergEffectIsOneSnapshotAfterTheOneShown(t *testing.T) {
	l := newLake(t, t.TempDir())
	l.do(storeEvents(1))
	plan, first := l.preview(storeEvents(2, 3)), l.snapshots()[0].ID
	if item := plan.Items[0]; item.Preview != "targeted" || item.Format != "iceberg" || !strings.Contains(plan.String(), fmt.Sprint("follows   snapshot ", first)) ||
		!strings.Contains(plan.String(), "2 appended") {
		t.Errorf("the plan is\n%s", plan)
	}
	_, err := l.Apply(t.Context(), plan)
	l.must(err)
	l.do(effects.DeleteRows{Table: "events", Keys: idRows(1)})
	l.do(effects.DeleteRows{Table: "events", Keys: idRows(2)}) // Iceberg calls it an overwrite when the rest of a file is written anew.
	var operations []string
	for _, s := range l.snapshots() {
		operations = append(operations, s.Summary["operation"]+" to "+s.Summary["total-records"])
	}
	if diff := cmp.Diff([]string{"append to 1", "append to 3", "delete to 2", "overwrite to 1"}, operations); diff != "" {
		t.Error(diff)
	}
}
