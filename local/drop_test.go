package local_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
)

// wantEntries checks all the files and folders under the root, apart from Berth's own. A folder ends in a slash.
func (f fixture) wantEntries(want ...string) {
	f.t.Helper()
	var got []string
	f.must(fs.WalkDir(os.DirFS(f.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == ".berth":
			return fs.SkipDir
		case path == ".":
		case entry.IsDir():
			got = append(got, path+"/")
		default:
			got = append(got, path)
		}
		return err
	}))
	if !slices.Equal(got, want) {
		f.t.Errorf("the root has %q, want %q", got, want)
	}
}

func deletedRows(plan *effects.Plan) int64 {
	if changes := plan.Items[0].Changes; len(changes) == 1 {
		return changes[0].Deleted
	}
	return -1
}

func TestADroppedTableCanBeCreatedAgain(t *testing.T) {
	for format, wantCount := range map[string]int64{"csv": -1, "parquet": 3, "iceberg": 3} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, local.Config{}, nil)
			f.carryOut(effects.CreateTable{Table: "t", Format: format, Key: []string{"id"}, Rows: numberedRows(3)})
			table, _ := f.Table("t")
			if plan := f.carryOut(effects.DropTable{Table: "t"}); deletedRows(plan) != wantCount {
				t.Errorf("the plan is:\n%s", plan)
			}
			f.wantEntries()
			f.wantRefusal(effects.DropTable{Table: "t"}, connector.ErrNotFound, `no table "t"`)

			f.write(table.Path, "somebody else's")
			f.reopen(local.Config{}).wantTable("t", undeclared)
			f.must(os.Remove(f.path(table.Path)))

			f.carryOut(effects.CreateTable{Table: "t", Format: format, Rows: otherPrices()})
			f.wantTable("t", otherTable)
			f.carryOut(effects.Transaction{Items: []effects.Effect{
				effects.DropTable{Table: "t"},
				effects.CreateTable{Table: "t", Format: "iceberg", Rows: otherPrices()},
				effects.AlterTable{Table: "t", Add: typed("more", "bool")},
				effects.DropTable{Table: "t"},
				effects.DropTable{Table: "t", IfExists: true},
				effects.CreateTable{Table: "t", Format: "jsonl", Rows: firstPrices()},
			}})
			f.wantTable("t", firstTable)
			f.wantEntries("t.jsonl")
		})
	}
}

func TestDropOfAMissingTable(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{
		"file": {Path: "t.csv"}, "folder": {Path: "d"}, "glob": {Path: "e/*.csv"}, "ice": {Path: "ice", Format: "iceberg"},
	}}, map[string]string{"d/_SUCCESS": ""})
	for _, name := range []string{"file", "folder", "glob", "ice", "not declared"} {
		f.wantRefusal(effects.DropTable{Table: name}, connector.ErrNotFound, "")
		f.wantRefusal(effects.DropTable{Table: name, IfExists: true, IfVersion: "sha256:00"}, connector.ErrConflict, "")
		f.carryOut(effects.DropTable{Table: name, IfExists: true})
	}
	f.wantEntries("d/", "d/_SUCCESS")
}

func TestDropRemovesOnlyTheMembersOfAFolder(t *testing.T) {
	f := newFixture(t, withTableT(local.Table{Path: "d"}), map[string]string{
		"d/p=1/a.parquet": encoded(t, "a.parquet", numberedRows(2)), "d/p=1/.a.parquet.crc": "crc\x00",
		"d/p=2/b.parquet": encoded(t, "b.parquet", numberedRows(3)), "d/p=2/notes.txt": "mine", "d/_SUCCESS": "",
	})
	plan := f.carryOut(effects.DropTable{Table: "t"})
	f.wantEntries("d/", "d/_SUCCESS", "d/p=2/", "d/p=2/notes.txt")
	if want := []string{"d/p=1/", "d/p=1/.a.parquet.crc", "d/p=1/a.parquet", "d/p=2/b.parquet"}; !slices.Equal(plan.Items[0].Removes, want) || deletedRows(plan) != 5 {
		t.Errorf("the plan is:\n%s", plan)
	}
	f.wantTable("t", noFile)
}

func TestATableThatCannotBeReadCanBeDropped(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"file": {Path: "t.parquet"}, "folder": {Path: "d"}}},
		map[string]string{"t.parquet": "damaged", "d/a.parquet": "damaged", "d/b.parquet": encoded(t, "b.parquet", numberedRows(3))})
	for _, name := range []string{"file", "folder"} {
		if plan := f.carryOut(effects.DropTable{Table: name}); deletedRows(plan) != -1 {
			t.Errorf("the plan counts rows that it cannot know:\n%s", plan)
		}
	}
	f.wantEntries("d/")
}

func TestDropLeavesTheForeignFilesOfAnIcebergTable(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{
		"t":     {Path: "ice", Format: "iceberg", Partition: []string{"name"}},
		"inner": {Path: "ice/inner", Format: "iceberg"},
	}}, nil)
	f.carryOut(effects.ReplaceRows{Table: "t", Rows: numberedRows(2), Checkpoint: "loaded"})
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 1)})
	f.storeRows("inner", firstPrices())
	f.write("ice/data/mine.parquet", "mine")
	plan := f.carryOut(effects.DropTable{Table: "t"})
	for _, want := range []string{"ice/data/mine.parquet", "a load into this table will start over", "REMOVED: 2", "stays declared"} {
		if !strings.Contains(plan.String(), want) {
			t.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}
	f.wantTable("t", noFile)
	f.wantTable("inner", firstTable)
	if checkpoint := must(f.Checkpoint(t.Context(), "t")); checkpoint.Text != "" {
		t.Errorf("the checkpoint is still %q", checkpoint.Text)
	}
	f.carryOut(effects.DropTable{Table: "inner"})
	f.wantEntries("ice/", "ice/data/", "ice/data/mine.parquet")
	f.storeRows("t", numberedRows(1))
	f.wantTable("t", `[{id int64} {name string}] [1 | "n1"]`)
}

func TestDropRefusesWhatIsNotOnlyTheTables(t *testing.T) {
	f := newFixture(t, local.Config{Writable: []string{"*.xlsx", "link.csv", "real.csv", "ice*", "ice*/**"}, Tables: map[string]local.Table{
		"sheet":     {Path: "two.xlsx", Options: formats.Options{Sheet: "People"}},
		"link":      {Path: "link.csv"},
		"protected": {Path: "protected.csv"},
		"catalog":   {Path: "ice1", Format: "iceberg"},
		"shared":    {Path: "ice2", Format: "iceberg"},
		"past":      {Path: "ice2", Metadata: "v1.metadata.json"},
	}}, map[string]string{"two.xlsx": string(must(os.ReadFile("testdata/two_sheets.xlsx"))), "real.csv": "a\n1\n", "protected.csv": "a\n1\n"})
	f.must(os.Symlink("real.csv", f.path("link.csv")))
	f.storeRows("catalog", firstPrices())
	f.must(os.Rename(f.path("ice1/metadata/v1.metadata.json"), f.path("ice1/metadata/00000-a.metadata.json")))
	f.storeRows("shared", firstPrices())
	metadata := string(must(os.ReadFile(f.path("ice2/metadata/v1.metadata.json"))))
	f.write("ice2/metadata/v1.metadata.json", strings.Replace(metadata, `"properties":{`, `"properties":{"gc.enabled":"false",`, 1))

	f.wantRefusal(effects.DropTable{Table: "sheet"}, connector.ErrUnsupported, "more than this table")
	f.wantRefusal(effects.DropTable{Table: "link"}, connector.ErrInvalid, "a link")
	f.wantRefusal(effects.DropTable{Table: "protected"}, connector.ErrOutsideRoot, "writable")
	f.wantRefusal(effects.DropTable{Table: "catalog"}, connector.ErrUnsupported, "another catalog")
	f.wantRefusal(effects.DropTable{Table: "shared"}, connector.ErrUnsupported, "gc.enabled")
	f.wantRefusal(effects.DropTable{Table: "past"}, connector.ErrInvalid, "reads its past")
}

func TestDropConflictsWithALaterChange(t *testing.T) {
	for _, table := range []local.Table{{Path: "t.csv"}, {Path: "d/*.parquet"}, {Path: "ice", Format: "iceberg"}} {
		f := newFixture(t, withTableT(table), nil)
		f.storeRows("t", pricedRows(priced{"1", "1.5"}))
		version := must(f.begin(connector.RunOptions{}).Describe(t.Context(), connector.Scan{Source: "t"})).Origin.Version
		stale := must(f.Preview(t.Context(), effects.DropTable{Table: "t", IfVersion: version}))
		f.carryOut(effects.AppendRows{Table: "t", Rows: pricedRows(priced{"2", "2"})})
		_, err := f.Apply(t.Context(), stale)
		f.wantKind(err, connector.ErrConflict, "")
		f.wantRefusal(effects.DropTable{Table: "t", IfVersion: version}, connector.ErrConflict, "")
		f.wantTable("t", firstTable)

		stale = must(f.Preview(t.Context(), effects.AppendRows{Table: "t", Rows: pricedRows(priced{"3", "3"})}))
		f.carryOut(effects.DropTable{Table: "t"})
		_, err = f.Apply(t.Context(), stale)
		f.wantKind(err, connector.ErrConflict, "")
		f.wantTable("t", noFile)
	}
}

// A reader gets all the rows, or no table, or learns that its snapshot has gone. It never gets an
// older version of the table, as it would if it found only some of the metadata files.
func TestAReaderNeverSeesHalfADroppedIcebergTable(t *testing.T) {
	f := inMemory(t, withTableT(local.Table{Path: "ice", Format: "iceberg"}))
	const commits = 11 // By name, v10 and v11 come before v2.
	for range 3 {
		for range commits {
			f.storeRows("t", numberedRows(1))
		}
		var dropped atomic.Bool
		var readers sync.WaitGroup
		readers.Go(func() {
			for !dropped.Load() {
				run := must(f.Begin(t.Context(), connector.RunOptions{}))
				rows, err := f.rows(run, connector.Scan{Source: "t"})
				run.Close()
				isGone := errors.Is(err, connector.ErrNotFound) || errors.Is(err, connector.ErrChanged)
				if !isGone && (err != nil || strings.Count(rows, "n1") != commits) {
					t.Errorf("the reader got %q, %v", rows, err)
				}
			}
		})
		_, err := f.Apply(t.Context(), must(f.Preview(t.Context(), effects.DropTable{Table: "t"})))
		dropped.Store(true)
		readers.Wait()
		f.must(err)
	}
}
