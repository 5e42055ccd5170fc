package local_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
)

func inOne(items ...effects.Effect) effects.Transaction { return effects.Transaction{Items: items} }

func numberedAs(id int64, name string) array.RecordReader {
	return connector.FromSlice([]numbered{{id, name}})
}

func writeText(path, text string) effects.WriteFile {
	return effects.WriteFile{Path: path, Content: strings.NewReader(text), Overwrite: true}
}

// wantSorted reads a source in a new Run, and compares its rows in any order.
func (f fixture) wantSorted(source string, want ...string) {
	f.t.Helper()
	text, err := f.rows(f.begin(connector.RunOptions{}), connector.Scan{Source: source})
	got := strings.Split(text, "\n")
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		f.t.Errorf("%s has %q, %v; want %q", source, got, err, want)
	}
}

func (f fixture) wantNoFile(name string) {
	f.t.Helper()
	if _, err := os.Lstat(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		f.t.Errorf("%s exists: %v", name, err)
	}
}

// eachKindOfTable runs a test on a table "t" with three rows, for each way of storing a table.
func eachKindOfTable(t *testing.T, test func(fixture)) {
	for name, table := range map[string]local.Table{
		"csv": {Path: "t.csv"}, "parquet": {Path: "t.parquet"}, "folder": {Path: "t/*.csv"}, "iceberg": {Path: "t", Format: "iceberg"},
	} {
		t.Run(name, func(t *testing.T) {
			table.Key = []string{"id"}
			f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": table}}, nil)
			f.storeRows("t", numberedRows(3))
			test(f)
		})
	}
}

func TestEffectsOfATransactionSeeTheEarlierOnes(t *testing.T) {
	eachKindOfTable(t, func(f fixture) {
		plan, err := f.Preview(f.t.Context(), inOne(
			effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)},
			effects.AppendRows{Table: "t", Rows: numberedAs(2, "again")},
			effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]numbered{{2, "changed"}, {4, "n4"}})},
			effects.DeleteRows{Table: "t", Where: connector.Eq("id", 1)},
		))
		f.must(err)
		if len(plan.Items) != 1 || len(plan.Items[0].Items) != 4 || plan.Items[0].Items[1].Kind != (effects.AppendRows{}).Kind() {
			f.t.Fatalf("the plan is %v", plan)
		}
		f.wantSorted("t", "1 | n1", "2 | n2", "3 | n3")
		_, err = f.Apply(f.t.Context(), plan)
		f.must(err)
		f.wantSorted("t", "2 | changed", "3 | n3", "4 | n4")

		f.wantRefusal(inOne(
			effects.AppendRows{Table: "t", Rows: numberedAs(9, "first")},
			effects.AppendRows{ID: "twice", Table: "t", Rows: numberedAs(9, "second")},
		), connector.ErrInvalid, `effect 2 (ID "twice") of the transaction`)
	})
}

func TestVersionsInATransactionAreThoseBeforeIt(t *testing.T) {
	eachKindOfTable(t, func(f fixture) {
		read := func() *connector.Reader {
			rows, err := f.begin(connector.RunOptions{}).Read(f.t.Context(), connector.Scan{Source: "t", Where: connector.Eq("id", 1)})
			f.must(err)
			return rows
		}
		change := func(rows array.RecordReader, version string) effects.Transaction {
			return inOne(
				effects.DeleteRows{Table: "t", Where: connector.Eq("id", 1)},
				effects.AppendRows{Table: "t", Rows: rows, IfVersion: version},
			)
		}
		fresh, stale := read(), read()
		version := fresh.Origins()[0].Version
		f.carryOut(change(fresh, version))
		f.wantSorted("t", "1 | n1", "2 | n2", "3 | n3")
		f.wantRefusal(change(numberedAs(1, "late"), version), connector.ErrConflict, "")
		f.wantRefusal(change(stale, ""), connector.ErrConflict, "")
	})
}

func TestATransactionChangesNothingIfOneConditionFails(t *testing.T) {
	eachKindOfTable(t, func(f fixture) {
		f.write("in/a", "a")
		preview := func() *effects.Plan {
			plan, err := f.Preview(f.t.Context(), inOne(
				effects.AppendRows{Table: "t", Rows: numberedAs(4, "n4")},
				effects.AppendRows{Table: "t", Rows: numberedAs(5, "n5")},
				effects.Move{Path: "in/a", Destination: "done/a"},
			))
			f.must(err)
			return plan
		}
		plan := preview()
		f.write("in/a", "changed")
		_, err := f.Apply(f.t.Context(), plan)
		f.wantKind(err, connector.ErrConflict, "in/a")
		f.wantSorted("t", "1 | n1", "2 | n2", "3 | n3")

		plan = preview()
		f.carryOut(effects.AppendRows{Table: "t", Rows: numberedAs(6, "n6")})
		_, err = f.Apply(f.t.Context(), plan)
		f.wantKind(err, connector.ErrConflict, "")
		f.wantSorted("t", "1 | n1", "2 | n2", "3 | n3", "6 | n6")
		f.wantFile("in/a", "changed")
		f.wantNoFile("done/a")
	})
}

func TestATransactionCreatesATableAndThenChangesIt(t *testing.T) {
	for _, format := range []string{"csv", "parquet", "iceberg"} {
		f := newFixture(t, local.Config{}, nil)
		f.carryOut(inOne(
			effects.CreateTable{Table: "made", Format: format, Key: []string{"id"}, Rows: numberedAs(1, "007")},
			effects.AppendRows{Table: "made", Rows: numberedAs(2, "8")},
			effects.UpsertRows{Table: "made", Rows: numberedAs(1, "9")},
		))
		f = f.reopen(local.Config{})
		f.wantSorted("made", "1 | 9", "2 | 8")
		f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Source: "made", Where: connector.Eq("name", "8")}, "2 | 8") // It is still a string.
		if table, err := f.Table("made"); err != nil || !slices.Equal(table.Key, []string{"id"}) {
			t.Errorf("%s: the declaration is %+v, %v", format, table, err)
		}
	}
}

func TestATransactionDropsATableAndCreatesItAgain(t *testing.T) {
	formats := []string{"csv", "iceberg"}
	for _, before := range formats {
		for _, after := range formats {
			t.Run(before+" to "+after, func(t *testing.T) {
				f := newFixture(t, local.Config{}, nil)
				f.carryOut(effects.CreateTable{Table: "t", Format: before, Key: []string{"id"}, Rows: numberedRows(2)})
				f.carryOut(inOne(
					effects.AppendRows{Table: "t", Rows: numberedAs(3, "n3")},
					effects.DropTable{Table: "t"},
					effects.DropTable{Table: "t", IfExists: true},
					effects.CreateTable{Table: "t", Format: after, Rows: numberedAs(7, "07")},
					effects.AppendRows{Table: "t", Rows: numberedAs(7, "08")}, // The key is gone with the old table.
					effects.CreateTable{Table: "scratch", Format: after, Rows: numberedRows(1)},
					effects.DropTable{Table: "scratch"},
				))
				f.wantSorted("t", "7 | 07", "7 | 08")
				f.carryOut(inOne(effects.AppendRows{Table: "t", Rows: numberedAs(9, "n9")}, effects.DropTable{Table: "t"}))
				if entries, err := os.ReadDir(f.Root()); err != nil || len(entries) != 1 {
					t.Errorf("the root has %v, %v; want only the journal", entries, err)
				}
				f.wantRefusal(effects.DropTable{Table: "t"}, connector.ErrNotFound, "")
			})
		}
	}
}

func TestATransactionAltersATableAndThenUpdatesIt(t *testing.T) {
	eachKindOfTable(t, func(f fixture) {
		f.carryOut(inOne(
			effects.AlterTable{Table: "t", Add: connector.Columns{{Name: "code", Type: connector.String}}, Drop: []string{"name"}},
			effects.UpdateRows{Table: "t", Set: []effects.Assignment{effects.Assign("code", "12")}, All: true},
			effects.DeleteRows{Table: "t", Where: connector.And(connector.Eq("code", "12"), connector.Eq("id", 3))},
		))
		f.wantSorted("t", "1 | 12", "2 | 12")
	})
}

func TestFilesAndTablesMeetInATransaction(t *testing.T) {
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t", Key: []string{"id"}}}},
		map[string]string{"t/a.csv": "id,name\n1,a\n", "in/b.csv": "id,name\n2,b\n3,c\n", "note": "old"})
	f.must(os.Symlink("t", f.path("link")))
	f.carryOut(effects.WriteFile{Path: "typed.csv", Rows: numberedAs(1, "12")})
	listing, err := f.rows(f.begin(connector.RunOptions{}), connector.Scan{Source: connector.Files, Columns: []string{"version"}, Where: connector.Eq("path", "note")})
	f.must(err)
	change := func() effects.Transaction {
		return inOne(
			effects.Move{Path: "in/b.csv", Destination: "link/b.csv"},
			effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)},
			effects.Move{Path: "note", Destination: "old/note"},
			writeText("note", "new"),
			effects.WriteFile{Path: "copy", Ref: connector.ContentRef{Resource: "note", Version: listing}},
			effects.Move{Path: "typed.csv", Destination: "step.csv"},
			effects.Move{Path: "step.csv", Destination: "final.csv"},
		)
	}
	plan, err := f.Preview(t.Context(), change())
	f.must(err)
	f.write("t/z.csv", "id,name\n2,z\n")
	_, err = f.Apply(t.Context(), plan)
	f.wantKind(err, connector.ErrConflict, "added, removed or changed")

	f.carryOut(change())
	f.wantSorted("t", "1 | a", "3 | c")
	f.wantFile("note", "new")
	f.wantFile("old/note", "old")
	f.wantFile("copy", "old")
	f.wantNoFile("step.csv")
	f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Path: "final.csv", Where: connector.Eq("name", "12")}, "1 | 12")
}

func TestItemsThatCollideAreToldOfTransactions(t *testing.T) {
	f := newFixture(t, local.Config{}, map[string]string{"a": "a"})
	_, err := f.Preview(t.Context(), effects.Move{Path: "a", Destination: "b"}, writeText("a", "new"))
	f.wantKind(err, connector.ErrInvalid, "put both in a transaction")
	_, err = f.Preview(t.Context(), inOne(effects.Move{Path: "a", Destination: "b"}), writeText("b", "new"))
	f.wantKind(err, connector.ErrInvalid, "collide")
	f.wantRefusal(inOne(effects.DeleteFile{Path: "a"}, writeText("a/b", "new")), connector.ErrInvalid, "folder")
	f.wantRefusal(inOne(effects.DeleteFile{Path: "a"}, effects.DeleteFile{Path: "a"}), connector.ErrNotFound, "")
}

func TestAPurgeInATransactionLeavesNoCopy(t *testing.T) {
	const secret = "s3cr3t-value"
	test := func(f fixture) {
		f.carryOut(effects.AppendRows{Table: "t", Rows: numberedAs(7, secret)})
		_, err := f.Preview(f.t.Context(), inOne(effects.UpsertRows{Table: "t", Rows: numberedAs(7, secret)}, writeText("other", "x")))
		f.must(err)
		f.carryOut(inOne(
			effects.AppendRows{Table: "t", Rows: numberedAs(8, secret)},
			effects.DeleteRows{Table: "t", Where: connector.Eq("name", secret), Purge: true},
			effects.AppendRows{Table: "t", Rows: numberedAs(9, "n9")},
		))
		f.wantSorted("t", "1 | n1", "2 | n2", "3 | n3", "9 | n9")
		f.wantNowhere(secret)
	}
	eachKindOfTable(t, test)
	t.Run("partitioned", func(t *testing.T) {
		f := newFixture(t, local.Config{}, nil)
		f.carryOut(effects.CreateTable{Table: "t", Format: "iceberg", Key: []string{"id"}, Partition: []string{"name"}, Rows: numberedRows(3)})
		test(f)
	})
}
