package local_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

// diffOf returns the diff of a plan, with a line such as `people delete {"id":1}` for each row.
func (f fixture) diffOf(plan *effects.Plan) (lines []string, _ error) {
	for row, err := range effects.ChangedRows(f.Diff(f.t.Context(), plan)) {
		if err != nil {
			return lines, err
		}
		values, err := json.Marshal(row.Row)
		f.must(err)
		lines = append(lines, row.Table+" "+string(row.Change)+" "+string(values))
	}
	return lines, nil
}

func (f fixture) wantDiff(effect effects.Effect, want ...string) *effects.Plan {
	f.t.Helper()
	plan, err := f.Preview(f.t.Context(), effect)
	f.must(err)
	got, err := f.diffOf(plan)
	f.must(err)
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("the diff of %s: %s", effect.Kind(), diff)
	}
	return plan
}

type diffedRow struct {
	ID   int64
	Name string
}

func TestDiffOfEachKindOfTable(t *testing.T) {
	for name, table := range map[string]local.Table{
		"csv": {Path: "t.csv"}, "parquet": {Path: "t.parquet"}, "folder": {Path: "t/", Format: "jsonl"}, "iceberg": {Path: "t", Format: "iceberg"},
	} {
		t.Run(name, func(t *testing.T) {
			table.Key = []string{"id"}
			f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": table}}, nil)
			rows := func(rows ...diffedRow) array.RecordReader { return connector.FromSlice(rows) }
			first := f.wantDiff(effects.StoreRows{Table: "t", Rows: rows(diffedRow{1, "a"}, diffedRow{2, "b"})},
				`t insert {"id":1,"name":"a"}`, `t insert {"id":2,"name":"b"}`)
			_, err := f.Apply(t.Context(), first)
			f.must(err)
			if lines, err := f.diffOf(first); len(lines) > 0 || err != nil {
				t.Errorf("an applied plan has the diff %q, %v", lines, err)
			}

			f.wantDiff(effects.UpsertRows{Table: "t", Rows: rows(diffedRow{1, "a"}, diffedRow{2, "c"})},
				`t update_before {"id":2,"name":"b"}`, `t update_after {"id":2,"name":"c"}`)
			f.wantDiff(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 9)})
			f.wantDiff(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 1), Purge: true})
			f.wantDiff(effects.DropTable{Table: "t"}, `t delete {"id":1,"name":"a"}`, `t delete {"id":2,"name":"b"}`)
			stale := f.wantDiff(effects.Transaction{Items: []effects.Effect{
				effects.AlterTable{Table: "t", Rename: map[string]string{"name": "label"}},
				effects.AlterTable{Table: "t", Rename: map[string]string{"label": "title"}},
				effects.DeleteRows{Table: "t", Where: connector.Eq("title", "a")},
			}}, `t delete {"id":1,"title":"a"}`)

			mixed, err := f.Preview(t.Context(), effects.Transaction{Items: []effects.Effect{
				effects.AppendRows{Table: "t", Rows: rows(diffedRow{3, "d"})},
				effects.DeleteRows{Table: "t", Where: connector.Eq("id", 1), Purge: true},
			}})
			f.must(err)
			if lines, err := f.diffOf(mixed); len(lines) > 0 || !errors.Is(err, connector.ErrUnsupported) {
				t.Errorf("a transaction with a purge has the diff %q, %v", lines, err)
			}

			f.carryOut(effects.AppendRows{Table: "t", Rows: rows(diffedRow{3, "d"})})
			if _, err := f.diffOf(stale); !errors.Is(err, connector.ErrConflict) {
				t.Errorf("the diff of a plan whose table has changed: got %v", err)
			}
		})
	}
}

func TestDiffShowsAnEffectOnTheFileOfATable(t *testing.T) {
	config := local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv", Key: []string{"id"}}}}
	f := newFixture(t, config, map[string]string{"t.csv": "id,name\n1,a\n", "new.csv": "id,name\n1,b\n", "notes.txt": "x"})
	update := []string{`t update_before {"id":1,"name":"a"}`, `t update_after {"id":1,"name":"b"}`}
	f.wantDiff(effects.WriteFile{Path: "t.csv", Content: strings.NewReader("id,name\n1,b\n"), Overwrite: true}, update...)
	f.wantDiff(effects.Move{Path: "new.csv", Destination: "t.csv", Overwrite: true}, update...)
	f.wantDiff(effects.DeleteFile{Path: "t.csv"}, `t delete {"id":1,"name":"a"}`)
	f.wantDiff(effects.WriteFile{Path: "out.jsonl", Rows: connector.FromSlice([]diffedRow{{2, "c"}})}, `out.jsonl insert {"id":2,"name":"c"}`)
	f.wantDiff(effects.DeleteFile{Path: "notes.txt"})
}

func TestWideningAColumnChangesNoRow(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}, map[string]string{"t.csv": "release,n,day\n1.10,2,2024-03-25\n"})
	widened := connector.Columns{{Name: "release", Type: connector.String}, {Name: "n", Type: connector.Float64}, {Name: "day", Type: connector.Timestamp}}
	f.wantDiff(effects.AlterTable{Table: "t", Widen: widened})
}

func TestDiffInAConnectionThatLacksTheTable(t *testing.T) {
	config := local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv", Key: []string{"id"}}}}
	f := newFixture(t, config, map[string]string{"t.csv": "id,name\n1,a\n", "other.csv": "id,name\n7,z\n"})
	want := []string{`t update_before {"id":1,"name":"a"}`, `t update_after {"id":1,"name":"b"}`}
	plan := f.wantDiff(effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]diffedRow{{1, "b"}})}, want...)
	for _, tables := range []map[string]local.Table{nil, {"t": {Path: "other.csv"}}} {
		got, err := f.reopen(local.Config{Tables: tables}).diffOf(plan)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("with the tables %v: %v\n%s", tables, err, diff)
		}
	}
}

func TestDiffOfAFileWithOtherTypes(t *testing.T) {
	config := local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv", Key: []string{"id"}}, "j": {Path: "j.jsonl"}}}
	f := newFixture(t, config, tree{"t.csv": "id,v\n1,10\n", "j.jsonl": `{"id":1,"u":{"a":1.10}}` + "\n" + `{"id":2,"x":"NA"}` + "\n"})
	before := f.observed() // The connection now remembers the types of both.
	f.wantDiff(writeText("t.csv", "id,v\n1,x\n"), `t update_before {"id":1,"v":"10"}`, `t update_after {"id":1,"v":"x"}`)
	swap := inOne(
		effects.AlterTable{Table: "j", Rename: map[string]string{"u": "x", "x": "u"}},
		effects.UpdateRows{Table: "j", Where: connector.Eq("id", 2), Set: []effects.Assignment{effects.Assign("u", "set")}},
	)
	if lines, err := f.diffOf(must(f.Preview(t.Context(), swap))); err != nil || len(lines) != 2 {
		t.Errorf("the diff of a swap is %q, %v", lines, err)
	}
	f.wantObserved(before, "after the diffs")
}
