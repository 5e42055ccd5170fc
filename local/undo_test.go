package local_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
)

const oneDay = connector.Duration(24 * time.Hour)

// undoLayouts are the ways to store the table t. Each Iceberg table's directory ends in "ice".
var undoLayouts = map[string]local.Table{
	"csv":            {Path: "out/t.csv"},
	"gzipped csv":    {Path: "t.csv.gz"},
	"jsonl":          {Path: "t.jsonl"},
	"json":           {Path: "t.json"},
	"tsv":            {Path: "t.tsv"},
	"parquet":        {Path: "t.parquet"},
	"csv folder":     {Path: "d/", Format: "csv"},
	"parquet folder": {Path: "d/", Format: "parquet"},
	"iceberg":        {Path: "db/ice", Format: "iceberg", Partition: []string{"bucket(2, id)"}},
}

// quickUndoLayouts has each way in which the journal publishes a table.
var quickUndoLayouts = []string{"csv", "parquet folder", "iceberg"}

// undoFixture has the table t with [firstPrices], and some files.
func undoFixture(t *testing.T, table local.Table, period connector.Duration) fixture {
	table.Key = []string{"id"}
	config := local.Config{Undo: period, DefaultFormat: "csv", Tables: map[string]local.Table{"t": table}}
	f := newFixture(t, config, tree{"in/a": "a", "in/b": "b", "in/c": "c"})
	f.must(os.Chmod(f.path("in/b"), 0o640))
	f.storeRows("t", firstPrices())
	return f
}

// observed returns all that an undo must restore: every file and directory with its permissions, and every
// table with its declaration, types and rows. Of an Iceberg table, the files are left out.
func (f fixture) observed() map[string]string {
	f.t.Helper()
	state, root := map[string]string{}, os.DirFS(f.Root())
	f.must(fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name == ".berth" {
			return fs.SkipDir
		}
		content, _ := fs.ReadFile(root, name) // A directory has none.
		if state[name] = fmt.Sprintf("%s %q", must(entry.Info()).Mode(), content); entry.IsDir() {
			state[name] = "directory"
		}
		if entry.IsDir() && strings.HasSuffix(name, "ice") {
			return fs.SkipDir
		}
		return nil
	}))
	for _, source := range must(f.Sources(f.t.Context())) {
		if table, err := f.Table(source.Name); err == nil {
			state["table "+source.Name] = fmt.Sprint(table.Path, table.Key, table.Partition, table.Columns, describeTable(f.t.Context(), f.Conn, source.Name))
		}
	}
	return state
}

func (f fixture) wantObserved(want map[string]string, when string) {
	f.t.Helper()
	if diff := cmp.Diff(want, f.observed()); diff != "" {
		f.t.Fatalf("%s:\n%s", when, diff)
	}
}

func (f fixture) undo(plan *effects.Plan) *effects.Plan {
	f.t.Helper()
	return f.carryOut(effects.Undo{Plan: plan.ID})
}

// wantUndone applies a plan, and checks an undo of it, a redo and another undo.
func (f fixture) wantUndone(items ...effects.Effect) {
	f.t.Helper()
	before := f.observed()
	plan := f.carryOut(items...)
	after := f.observed()
	f.must(f.Discard(f.t.Context(), plan))

	f.must(f.Discard(f.t.Context(), must(f.Preview(f.t.Context(), effects.Undo{Plan: plan.ID}))))
	f.wantObserved(after, "after discarding an undo")
	undo := f.undo(plan)
	f.wantObserved(before, "after the undo")
	f.wantRefusal(effects.Undo{Plan: plan.ID}, connector.ErrConflict, "")
	f.undo(undo)
	f.wantObserved(after, "after the redo")
	f.undo(plan)
	f.wantObserved(before, "after the second undo")
}

// undoneTableEffects each change the table t, whatever rows it has.
var undoneTableEffects = map[string]func() effects.Effect{
	"store":   func() effects.Effect { return effects.StoreRows{Table: "t", Rows: pricedRows(priced{"8", "8"})} },
	"replace": func() effects.Effect { return effects.CreateTable{Table: "t", Rows: otherPrices(), Replace: true} },
	"append":  func() effects.Effect { return effects.AppendRows{Table: "t", Rows: pricedRows(priced{"3", "3"})} },
	"upsert": func() effects.Effect {
		return effects.UpsertRows{Table: "t", Rows: pricedRows(priced{"3", "3"}, priced{"1", "9"})}
	},
	"delete": func() effects.Effect { return effects.DeleteRows{Table: "t", Where: connector.Eq("id", "1")} },
	"empty":  func() effects.Effect { return effects.DeleteRows{Table: "t", All: true} },
	"update": func() effects.Effect {
		return effects.UpdateRows{Table: "t", All: true, Set: []effects.Assignment{effects.Assign("price", 4)}}
	},
	"alter": func() effects.Effect {
		return effects.AlterTable{Table: "t", Add: connector.Columns{{Name: "note", Type: connector.String}}, Rename: map[string]string{"price": "cost"}}
	},
	"drop": func() effects.Effect { return effects.DropTable{Table: "t"} },
	"transaction": func() effects.Effect {
		return inOne(
			effects.DeleteRows{Table: "t", Where: connector.Eq("id", "1")},
			effects.Move{Path: "in/a", Destination: "done/a"},
			effects.AppendRows{Table: "t", Rows: pricedRows(priced{"1", "5"})},
		)
	},
}

func TestUndoRestoresEveryTable(t *testing.T) {
	for layout, table := range undoLayouts {
		if !testenv.Effort(slices.Contains(quickUndoLayouts, layout), true) {
			continue
		}
		f := undoFixture(t, table, oneDay)
		for name, effect := range undoneTableEffects {
			t.Run(layout+"/"+name, func(t *testing.T) { fixture{f.Conn, t}.wantUndone(effect()) })
		}
	}
}

func TestUndoRestoresFilesAndDeclarations(t *testing.T) {
	f := undoFixture(t, undoLayouts["csv"], oneDay)
	f.carryOut(effects.CreateTable{Table: "old", Rows: firstPrices(), Key: []string{"id"}})
	f.carryOut(effects.CreateTable{Table: "old_ice", Format: "iceberg", Rows: firstPrices(), Key: []string{"id"}})
	f.write("plain.csv", "id,price\n7,7.000\n") // It has the very bytes that otherPrices are written as.
	f.write("in/caf\xe9", "a name that is not UTF-8")
	f.must(os.Symlink("in/c", f.path("link")))
	move := func(from, to string) effects.Move { return effects.Move{Path: from, Destination: to, Overwrite: true} }
	for name, items := range map[string][]effects.Effect{
		"write":             {writeText("new/deep/x", "x")},
		"overwrite":         {writeText("in/b", "other")},
		"through a link":    {writeText("link", "other")},
		"bytes over types":  {writeText("out/t.csv", "id,price\n1,1\n")},
		"types over bytes":  {effects.WriteFile{Path: "plain.csv", Rows: otherPrices(), Overwrite: true}},
		"workbook":          {effects.WriteFile{Path: "book.xlsx", Rows: otherPrices()}},
		"remove":            {effects.DeleteFile{Path: "in/b"}, effects.DeleteFile{Path: "in/caf\xe9"}},
		"remove a table":    {effects.DeleteFile{Path: "old.csv"}},
		"move":              {move("in/b", "archive/2026/b")},
		"move over":         {move("in/a", "in/b")},
		"move over a table": {move("old.csv", "out/t.csv")},
		"swap":              {inOne(move("in/a", "spare"), move("in/b", "in/a"), move("spare", "in/b"))},
		"rotate":            {inOne(move("in/b", "in/c"), move("in/a", "in/b"), move("out/t.csv", "in/a"))},
		"move and write":    {inOne(move("out/t.csv", "old.csv"), writeText("out/t.csv", "id\n1\n"))},
		"create":            {effects.CreateTable{Table: "made", Rows: otherPrices()}},
		"create iceberg":    {effects.CreateTable{Table: "made_ice", Format: "iceberg", Partition: []string{"id"}, Rows: otherPrices()}},
		"load":              {effects.ReplaceRows{Table: "loaded_ice", Rows: otherPrices(), Checkpoint: "first"}},
		"lose a key":        {effects.CreateTable{Table: "old", Rows: otherPrices(), Replace: true}},
		"repartition":       {effects.CreateTable{Table: "old_ice", Rows: otherPrices(), Partition: []string{"price"}, Replace: true}},
		"rename a key":      {effects.AlterTable{Table: "old", Rename: map[string]string{"id": "code"}}, effects.AlterTable{Table: "old_ice", Rename: map[string]string{"id": "code"}}},
		"widen":             {effects.AlterTable{Table: "old", Widen: connector.Columns{{Name: "price", Type: connector.String}}}},
		"drop":              {effects.DropTable{Table: "old"}, effects.DropTable{Table: "old_ice"}},
		"drop and create":   {inOne(effects.DropTable{Table: "old"}, effects.CreateTable{Table: "old", Format: "parquet", Rows: otherPrices()})},
		"several":           {writeText("in/a", "other"), move("in/b", "b"), effects.AppendRows{Table: "old_ice", Rows: pricedRows(priced{"3", "3"})}},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{f.Conn, t}
			plainTypes := f.describePath("plain.csv")
			f.wantUndone(items...)
			if got := f.describePath("plain.csv"); got != plainTypes {
				t.Errorf("a file without stored types has the columns %s, and had %s", got, plainTypes)
			}
		})
	}
}

func (f fixture) describePath(path string) string {
	rows := f.readSource(connector.Scan{Path: path})
	defer rows.Release()
	return fmt.Sprint(must(connector.ColumnsOf(rows.Schema())))
}

func TestUndoRestoresPartitionsAndChecksumFiles(t *testing.T) {
	config := local.Config{Undo: oneDay, Tables: map[string]local.Table{"t": {Path: "d/", Key: []string{"id"}}}}
	f := newFixture(t, config, tree{"d/k=a/1.csv": "id\n1\n", "d/k=a/.1.csv.crc": "crc\x00", "d/k=b/1.csv": "id\n2\n3\n", "d/k=b/.1.csv.crc": "crc\x00"})
	f.wantUndone(effects.DeleteRows{Table: "t", Where: connector.Le("id", 2)})
	f.wantUndone(effects.AppendRows{Table: "t", Rows: connector.FromSlice([]struct {
		ID int64
		K  string
	}{{4, "c"}})})
}

func TestPreviewingAnUndoChangesNoVersion(t *testing.T) {
	f := undoFixture(t, undoLayouts["csv folder"], oneDay)
	f.write("more.csv", "id,price\n5,5.00\n")
	member := must(filepath.Rel(f.Root(), must(filepath.Glob(f.path("d/*.csv")))[0]))
	before := f.observed()
	plan := f.carryOut(inOne(effects.Move{Path: "more.csv", Destination: member, Overwrite: true}, undoneTableEffects["append"]()))
	first := must(f.Preview(t.Context(), effects.Undo{Plan: plan.ID}))
	f.must(f.Discard(t.Context(), must(f.Preview(t.Context(), effects.Undo{Plan: plan.ID}))))
	must(f.Apply(t.Context(), first))
	f.wantObserved(before, "after the undo")

	waiting := must(f.Preview(t.Context(), undoneTableEffects["append"]()))
	f.wantRefusal(effects.Undo{Plan: plan.ID}, connector.ErrConflict, "")
	must(f.Apply(t.Context(), waiting))
}

func TestUndoRestoresInferredTypes(t *testing.T) {
	for _, path := range []string{"d/t.csv", "d/"} {
		f := newFixture(t, local.Config{Undo: oneDay, Tables: map[string]local.Table{"t": {Path: path}}}, tree{"d/t.csv": "id,price\n1,2\n"})
		f.wantUndone(effects.AlterTable{Table: "t", Widen: connector.Columns{{Name: "price", Type: connector.Float64}}})
		f.wantUndone(effects.StoreRows{Table: "t", Rows: otherPrices()})
		if path != "d/" {
			f.wantUndone(effects.WriteFile{Path: path, Rows: otherPrices(), Overwrite: true})
		}
	}
}

// A second undo would make the file that the first has restored and the kept copy two names of one file.
func TestAPlanStaysUndoneWhenItsFileMovesOn(t *testing.T) {
	for _, discards := range []bool{false, true} {
		f := newFixture(t, local.Config{Undo: oneDay}, tree{"a": "a"})
		plan := f.carryOut(effects.DeleteFile{Path: "a"})
		second := must(f.Preview(t.Context(), effects.Undo{Plan: plan.ID}))
		first := f.undo(plan)
		if discards {
			f.must(f.Discard(t.Context(), plan))
			f.must(f.Discard(t.Context(), first))
		}
		f.must(os.Rename(f.path("a"), f.path("b")))
		f.wantRefusal(effects.Undo{Plan: plan.ID}, connector.ErrConflict, "already undone")
		_, err := f.Apply(t.Context(), second)
		f.wantKind(err, connector.ErrConflict, "already undone")
		f.wantNoFile("a")
	}
}

// Neither a plan that is not applied nor one that is undone may change the types with which a connection reads a file.
func TestPlansLeaveNoTypesBehind(t *testing.T) {
	widen := effects.AlterTable{Table: "t", Widen: connector.Columns{{Name: "amt", Type: connector.String}, {Name: "day", Type: connector.Timestamp}}}
	for _, path := range []string{"d/t.csv", "d/"} {
		config := local.Config{Undo: oneDay, Tables: map[string]local.Table{"t": {Path: path}}}
		f := newFixture(t, config, tree{"d/t.csv": "id,amt,day\n1,1.50,2024-03-25\n"})
		before, other := f.reopen(config).observed(), f.reopen(config)
		rejected := must(f.Preview(t.Context(), inOne(widen, effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)})))
		must(f.diffOf(rejected))
		f.wantObserved(before, "after a preview and its diff")

		plan := f.carryOut(widen)
		other.wantObserved(f.observed(), "on another connection")
		undo := must(f.Preview(t.Context(), effects.Undo{Plan: plan.ID}))
		must(f.diffOf(undo))
		must(f.Apply(t.Context(), undo))
		f.wantObserved(before, "after the undo")
		other.wantObserved(before, "after the undo, on another connection")
	}
}

func TestUndoRestoresTheTypesOfAnEditedFile(t *testing.T) {
	f := undoFixture(t, undoLayouts["csv"], oneDay)
	f.write("out/t.csv", "id,price\n1,1.5\n9,9\n")
	f.wantUndone(undoneTableEffects["replace"]())
}

func TestUndoOfAPartlyAppliedPlan(t *testing.T) {
	f := undoFixture(t, undoLayouts["csv"], oneDay)
	plan := must(f.Preview(t.Context(), writeText("in/a", "new a"), writeText("in/b", "new b"), writeText("in/c", "new c")))
	f.wantRefusal(effects.Undo{Plan: plan.ID}, connector.ErrInvalid, "never applied")
	f.write("in/b", "another writer's")
	before := f.observed()
	_, err := f.Apply(t.Context(), must(plan.Select("1", "2")))
	f.wantKind(err, connector.ErrConflict, "in/b")
	if steps := f.undo(plan).Items[0].Items; len(steps) != 1 {
		t.Errorf("the steps are %+v", steps)
	}
	f.wantObserved(before, "after the undo")
}

func TestAPlanIsUndoneInParts(t *testing.T) {
	f := undoFixture(t, undoLayouts["csv"], oneDay)
	before := f.observed()
	plan := must(f.Preview(t.Context(), undoneTableEffects["upsert"](), effects.Move{Path: "in/a", Destination: "done/a"}))
	must(f.Apply(t.Context(), must(plan.Select("1"))))
	first := f.undo(plan)
	f.must(f.Discard(t.Context(), first))
	must(f.Apply(t.Context(), plan))
	second := f.undo(plan)
	f.wantObserved(before, "after the second undo")
	f.wantRefusal(effects.Undo{Plan: plan.ID}, connector.ErrConflict, "already undone")

	f.undo(first)
	f.undo(second)
	if steps := f.undo(plan).Items[0].Items; len(steps) != 2 {
		t.Errorf("after both were redone, the steps are %+v", steps)
	}
	f.wantObserved(before, "after undoing both")
}

func TestUndoConflictsWithLaterChanges(t *testing.T) {
	write := func(path, content string) func(fixture) { return func(f fixture) { f.write(path, content) } }
	do := func(effect func() effects.Effect) func(fixture) { return func(f fixture) { f.carryOut(effect()) } }
	for name, c := range map[string]struct {
		layout string
		effect effects.Effect
		later  func(fixture)
	}{
		"edited":         {"csv", writeText("in/a", "new"), write("in/a", "NEW")},
		"written again":  {"csv", writeText("in/a", "new"), do(func() effects.Effect { return writeText("in/a", "new") })},
		"removed":        {"csv", writeText("in/a", "new"), func(f fixture) { f.must(os.Remove(f.path("in/a"))) }},
		"permissions":    {"csv", writeText("in/b", "new"), func(f fixture) { f.must(os.Chmod(f.path("in/b"), 0o600)) }},
		"path taken":     {"csv", effects.DeleteFile{Path: "in/a"}, write("in/a", "other")},
		"source taken":   {"csv", effects.Move{Path: "in/a", Destination: "a"}, write("in/a", "other")},
		"other member":   {"csv folder", effects.DeleteRows{Table: "t", Where: connector.Eq("id", "1")}, do(undoneTableEffects["append"])},
		"later snapshot": {"iceberg", effects.DeleteRows{Table: "t", Where: connector.Eq("id", "1")}, do(undoneTableEffects["append"])},
		"later schema":   {"iceberg", effects.DeleteRows{Table: "t", Where: connector.Eq("id", "1")}, do(undoneTableEffects["alter"])},
		"name taken": {"csv", effects.DropTable{Table: "old"}, do(func() effects.Effect {
			return effects.CreateTable{Table: "old", Format: "parquet", Rows: otherPrices()}
		})},
		"rows in a new table": {"csv", effects.CreateTable{Table: "ice", Format: "iceberg", Rows: firstPrices()}, do(func() effects.Effect {
			return effects.AppendRows{Table: "ice", Rows: pricedRows(priced{"3", "3"})}
		})},
	} {
		t.Run(name, func(t *testing.T) {
			f := undoFixture(t, undoLayouts[c.layout], oneDay)
			f.carryOut(effects.CreateTable{Table: "old", Rows: firstPrices()})
			undo := effects.Undo{Plan: f.carryOut(c.effect, writeText("in/c", "new c")).ID}
			previewed := must(f.Preview(t.Context(), undo))
			c.later(f)
			changed := f.observed()
			f.wantRefusal(undo, connector.ErrConflict, "")
			_, err := f.Apply(t.Context(), previewed)
			f.wantKind(err, connector.ErrConflict, "")
			f.wantObserved(changed, "after the conflict")
		})
	}
}

func TestUndoSaysWhyItIsRefused(t *testing.T) {
	f := undoFixture(t, undoLayouts["iceberg"], 0)
	wantRefused := func(f fixture, effect effects.Effect, kind error, text string) {
		t.Helper()
		f.wantRefusal(effects.Undo{Plan: f.carryOut(effect).ID}, kind, text)
	}
	f.wantRefusal(effects.Undo{Plan: "20260101-000000-aaaaaaaaaaaa"}, connector.ErrNotFound, "no plan")
	f.wantRefusal(effects.Undo{Plan: "../../in"}, connector.ErrNotFound, "no plan")
	wantRefused(f, writeText("x", "x"), connector.ErrUnsupported, `"undo" setting`)
	wantRefused(f, inOne(writeText("x", "y"), undoneTableEffects["append"]()), connector.ErrUnsupported, `"undo" setting`)
	wantRefused(f, effects.ExpireSnapshots{Table: "t", Before: time.Now().Add(time.Hour)}, connector.ErrUnsupported, "expired snapshots")
	wantRefused(f, effects.DeleteRows{Table: "t", Where: connector.Eq("id", "1"), Purge: true}, connector.ErrUnsupported, "purge")

	brief := f.reopen(local.Config{Undo: connector.Duration(time.Nanosecond)})
	wantRefused(brief, writeText("x", "z"), connector.ErrNotFound, "only until")

	f = undoFixture(t, undoLayouts["csv"], oneDay)
	wantRefused(f, effects.DeleteRows{Table: "t", Where: connector.Eq("id", "none")}, connector.ErrInvalid, "changed nothing")
	undo := effects.Undo{Plan: f.carryOut(writeText("in/a", "new")).ID}
	previewed, restricted := must(f.Preview(t.Context(), undo)), f.reopen(local.Config{Writable: []string{"out/**"}})
	restricted.wantRefusal(undo, connector.ErrOutsideRoot, "writable")
	_, err := restricted.Apply(t.Context(), previewed)
	f.wantKind(err, connector.ErrOutsideRoot, "writable")
	must(f.Apply(t.Context(), previewed))
	f.wantFile("in/a", "a")
}

func TestIcebergIsRolledBackWithoutTheSetting(t *testing.T) {
	f := undoFixture(t, undoLayouts["iceberg"], 0)
	for _, name := range []string{"upsert", "replace", "alter"} {
		f.wantUndone(undoneTableEffects[name]())
	}
	f.wantUndone(inOne(undoneTableEffects["delete"](), undoneTableEffects["append"]()))
	f.carryOut(undoneTableEffects["append"]())
	f.undo(f.carryOut(effects.CompactTable{Table: "t"}))

	before := f.observed()
	created := f.carryOut(effects.CreateTable{Table: "ice", Format: "iceberg", Rows: firstPrices(), Key: []string{"id"}})
	f.wantUndone(effects.CreateTable{Table: "ice", Rows: otherPrices(), Replace: true})
	f.undo(created)
	f.wantObserved(before, "after undoing the creation")
}

func TestAnUndoShowsItsSteps(t *testing.T) {
	for _, layout := range []string{"csv", "csv folder", "iceberg"} {
		f := undoFixture(t, undoLayouts[layout], oneDay)
		plan := f.carryOut(undoneTableEffects["delete"](), effects.Move{Path: "in/a", Destination: "a"})
		undo := must(f.Preview(t.Context(), effects.Undo{Plan: plan.ID}))
		steps := undo.Items[0].Items
		if undo.Items[0].Undoes != plan.ID || len(steps) != 2 || steps[0].Table != "t" || !strings.Contains(undo.String(), "1 appended") ||
			steps[1].Path != "a" || steps[1].Destination != "in/a" {
			t.Errorf("%s: the plan is\n%s", layout, undo)
		}
		if outcome := must(f.Apply(t.Context(), undo))[0]; outcome.Undoes != plan.ID || len(outcome.Items) != 2 || outcome.Items[0].Rows.Appended != 1 {
			t.Errorf("%s: the outcome is %+v", layout, outcome)
		}
	}
}

func TestAnUndoShowsHowTheColumnsChangeBack(t *testing.T) {
	want := []effects.ColumnChange{{Name: "id", RenamedFrom: "code", From: connector.String, To: connector.String}, {Name: "note", From: connector.String}}
	for _, table := range []local.Table{{Path: "t.csv"}, {Path: "d/", Format: "parquet"}, {Path: "ice", Format: "iceberg"}} {
		f := newFixture(t, local.Config{Undo: oneDay, Tables: map[string]local.Table{"t": table}}, nil)
		f.storeRows("t", firstPrices())
		plan := f.carryOut(inOne(
			effects.AlterTable{Table: "t", Rename: map[string]string{"id": "key"}},
			effects.AlterTable{Table: "t", Rename: map[string]string{"key": "code"}, Add: connector.Columns{{Name: "note", Type: connector.String}}},
			effects.DeleteRows{Table: "t", Where: connector.Eq("code", "1")},
		))
		f.must(f.Discard(t.Context(), plan))
		undo := must(f.Preview(t.Context(), effects.Undo{Plan: plan.ID}))
		lines, err := f.diffOf(undo)
		if !slices.Equal(undo.Items[0].Items[0].ColumnChanges, want) || err != nil || strings.Contains(fmt.Sprint(lines), "2.00") || !strings.Contains(fmt.Sprint(lines), "1.50") {
			t.Errorf("%s: the diff is %q, %v, and the plan\n%s", table.Path, lines, err, undo)
		}
	}
}

func TestUndoingADropNamesTheTableThatHasItsName(t *testing.T) {
	f := newFixture(t, local.Config{Undo: oneDay}, nil)
	f.carryOut(effects.CreateTable{Table: "t", Format: "csv", Rows: firstPrices()})
	drop := f.carryOut(effects.DropTable{Table: "t"})
	f.carryOut(effects.CreateTable{Table: "t", Rows: firstPrices()})
	f.wantRefusal(effects.Undo{Plan: drop.ID}, connector.ErrConflict, `table "t" has been declared again`)
}

// Random plans are applied, undone newest first and redone, and every state must come back exactly.
func TestUndoAgreesWithAModel(t *testing.T) {
	type applied struct {
		plan   *effects.Plan
		before map[string]string
	}
	names := []string{"store", "replace", "upsert", "empty", "update", "alter", "drop", "transaction"}
	paths := []string{"in/a", "in/b", "in/c", "new/x", "new/y/z"}
	for seed, layout := range slices.Repeat(quickUndoLayouts, testenv.Effort(1, 5)) {
		r := rand.New(rand.NewPCG(uint64(seed), 16))
		randomEffect := func() effects.Effect {
			switch path := paths[r.IntN(len(paths))]; r.IntN(7) {
			case 0:
				return writeText(path, fmt.Sprint(r.Int()))
			case 1:
				return effects.DeleteFile{Path: path}
			case 2:
				return effects.Move{Path: path, Destination: paths[r.IntN(len(paths))], Overwrite: true}
			}
			return undoneTableEffects[names[r.IntN(len(names))]]()
		}
		f := undoFixture(t, undoLayouts[layout], oneDay)
		var done, undone []applied
		// reverse undoes the newest of from, and pushes that undo on to.
		reverse := func(from, to *[]applied, step int) {
			last, before := (*from)[len(*from)-1], f.observed()
			*from, *to = (*from)[:len(*from)-1], append(*to, applied{f.undo(last.plan), before})
			f.wantObserved(last.before, fmt.Sprintf("seed %d, step %d, after undoing\n%s", seed, step, last.plan))
		}
		for step := range 60 {
			switch choice := r.IntN(10); {
			case choice < 3 && len(done) > 0:
				reverse(&done, &undone, step)
			case choice < 5 && len(undone) > 0:
				reverse(&undone, &done, step)
			default:
				items, before := []effects.Effect{randomEffect(), randomEffect()}, f.observed()
				if r.IntN(2) == 0 {
					items = []effects.Effect{inOne(items...)}
				}
				plan, err := f.Preview(t.Context(), items[:1+r.IntN(len(items))]...)
				if err != nil { // The effects do not suit the state, or each other.
					continue
				}
				must(f.Apply(t.Context(), plan))
				if _, err := f.Preview(t.Context(), effects.Undo{Plan: plan.ID}); err == nil || !cmp.Equal(before, f.observed()) {
					done, undone = append(done, applied{plan, before}), nil
				}
				if r.IntN(2) == 0 {
					f.must(f.Discard(t.Context(), plan))
				}
			}
		}
		for len(done) > 0 {
			reverse(&done, &undone, -1)
		}
	}
}

func TestAPurgeErasesTheKeptCopies(t *testing.T) {
	rewrite := func(table string) effects.Effect {
		return effects.DeleteRows{Table: table, Where: connector.Eq("email", secretEmail)}
	}
	move := func(from, to string) effects.Effect { return effects.Move{Path: from, Destination: to} }
	for name, c := range map[string]struct {
		files   tree
		history []effects.Effect
	}{
		"rewritten":        {tree{"d/a.csv": secretCSV}, []effects.Effect{rewrite("t")}},
		"a removed member": {tree{"d/a.csv": secretCSV}, []effects.Effect{effects.DeleteFile{Path: "d/a.csv"}}},
		"a partition":      {tree{"d/a.csv": secretCSV}, []effects.Effect{move("d/a.csv", "d/k=1/a.csv"), effects.DeleteFile{Path: "d/k=1/a.csv"}}},
		"moved out":        {tree{"d/a.csv": secretCSV}, []effects.Effect{move("d/a.csv", "x.csv"), move("x.csv", "y.csv"), effects.DeleteFile{Path: "y.csv"}}},
		"moved in":         {tree{"u.csv": secretCSV}, []effects.Effect{rewrite("u"), move("u.csv", "x.csv"), inOne(move("x.csv", "d/a.csv"))}},
		"dropped":          {tree{"d/a.csv": secretCSV}, []effects.Effect{effects.DropTable{Table: "t"}, move("other.csv", "d/b.csv")}},
	} {
		for _, discards := range []bool{false, true} {
			t.Run(fmt.Sprint(name, discards), func(t *testing.T) {
				f := newFixture(t, local.Config{Undo: oneDay, Tables: map[string]local.Table{"t": {Path: "d/"}, "u": {Path: "u.csv"}}}, c.files)
				f.write("d/b.csv", "id,email\n3,cy@example.com\n")
				f.write("other.csv", "id,email\n4,di@example.com\n")
				f.write("bystander", "old")
				bystander := f.carryOut(writeText("bystander", "new"))
				var last *effects.Plan
				for _, effect := range c.history {
					if last = f.carryOut(effect); discards {
						f.must(f.Discard(t.Context(), last))
					}
				}
				waiting := must(f.Preview(t.Context(), effects.Undo{Plan: last.ID}))
				f.carryOut(deleteWhere("email = ?", true))
				wantSecretHolders(t, f.Root())

				f.wantRefusal(effects.Undo{Plan: last.ID}, connector.ErrNotFound, "purge")
				_, err := f.Apply(t.Context(), waiting)
				f.wantKind(err, connector.ErrConflict, "")
				f.undo(bystander)
				f.wantFile("bystander", "old")
			})
		}
	}
}

func TestAPurgeErasesEarlierTablesOfItsName(t *testing.T) {
	for _, format := range []string{"csv", "iceberg"} {
		f := newFixture(t, local.Config{Undo: oneDay}, nil)
		rows := func(email string) effects.CreateTable {
			return effects.CreateTable{Table: "t", Format: "parquet", Rows: connector.FromSlice([]struct{ Email string }{{email}})}
		}
		first := rows(secretEmail)
		first.Format = format
		f.carryOut(first)
		f.carryOut(effects.DropTable{Table: "t"})
		f.carryOut(rows("bo@example.com"))
		f.carryOut(deleteWhere("email = ?", true))
		wantSecretHolders(t, f.Root())
	}
}

func TestADroppedTableCanBePurged(t *testing.T) {
	for i, table := range []local.Table{{Path: "t.csv"}, {Path: "d/", Format: "parquet"}, {Path: "ice", Format: "iceberg"}, {}} {
		config, rows := local.Config{Undo: oneDay}, connector.FromSlice([]struct{ Email string }{{secretEmail}})
		var first effects.Effect = effects.ReplaceRows{Table: "t", Rows: rows, Checkpoint: secretEmail}
		if table.Path != "" {
			config.Tables, first = map[string]local.Table{"t": table}, effects.StoreRows{Table: "t", Rows: rows}
		}
		f := newFixture(t, config, nil)
		f.carryOut(first)
		if table.Path == "" {
			f.must(f.Discard(t.Context(), f.carryOut(effects.ReplaceRows{Table: "t", Checkpoint: "second"})))
		}
		drop := f.carryOut(effects.DropTable{Table: "t"})
		var purge effects.Effect = deleteWhere("email = ?", true)
		if i%2 == 1 {
			purge = inOne(purge, writeText("note", "erased"))
		}
		config.Root, config.Writable = "", []string{"note"}
		f.reopen(config).wantRefusal(purge, connector.ErrOutsideRoot, "writable")
		f.carryOut(purge)
		wantSecretHolders(t, f.Root())
		f.wantRefusal(effects.Undo{Plan: drop.ID}, connector.ErrNotFound, "purge")
		f.wantRefusal(deleteWhere("email = ?", true), connector.ErrNotFound, "")
	}
}

func TestAPurgeOfADroppedTableConflictsIfTheTableIsBack(t *testing.T) {
	for _, format := range []string{"csv", "iceberg"} {
		f := newFixture(t, local.Config{Undo: oneDay}, nil)
		f.carryOut(effects.CreateTable{Table: "t", Format: format, Rows: numberedRows(2)})
		dropped := f.carryOut(effects.DropTable{Table: "t"})
		purge := must(f.Preview(t.Context(), effects.DeleteRows{Table: "t", Where: connector.Eq("id", 1), Purge: true}))
		f.undo(dropped)
		_, err := f.Apply(t.Context(), purge)
		f.wantKind(err, connector.ErrConflict, "")
	}
}

func TestAPurgeErasesSavedCheckpointsAndSamples(t *testing.T) {
	for _, period := range []connector.Duration{0, oneDay} {
		f := newFixture(t, local.Config{Undo: period}, nil)
		rows := func(email string) effects.ReplaceRows {
			return effects.ReplaceRows{Table: "t", Rows: connector.FromSlice([]struct{ Email string }{{email}}), Checkpoint: email}
		}
		f.carryOut(rows(secretEmail))
		f.must(f.Discard(t.Context(), f.carryOut(rows("bo@example.com"))))
		must(f.Preview(t.Context(), effects.UpdateRows{Table: "t", Where: connector.Eq("email", secretEmail), Set: []effects.Assignment{effects.Assign("email", secretEmail+".")}}))
		f.carryOut(deleteWhere("email = ?", true))
		wantSecretHolders(t, f.Root())
	}
}

func TestAStalePlanFreesItsFiles(t *testing.T) {
	for _, layout := range quickUndoLayouts {
		f := undoFixture(t, undoLayouts[layout], 0)
		stale := []*effects.Plan{
			must(f.Preview(t.Context(), undoneTableEffects["upsert"]())),
			must(f.Preview(t.Context(), undoneTableEffects["transaction"]())),
		}
		f.carryOut(undoneTableEffects["append"]())
		for _, plan := range stale {
			first, _ := f.Apply(t.Context(), plan)
			again, err := f.Apply(t.Context(), plan)
			f.wantKind(err, connector.ErrConflict, first[0].Reason)
			staged := must(filepath.Glob(f.path(".berth/v1/plans/" + plan.ID + "/[0-9]*")))
			if len(staged) > 0 || !again[0].Conflict || strings.Contains(first[0].Reason, ".berth") {
				t.Errorf("%s: %q are left after %q", layout, staged, again)
			}
		}
	}
}
