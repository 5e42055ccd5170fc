package local_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/vfs/vfstest"
	"github.com/berthdata/berth/local"
)

func TestATableThatATransactionDropsStaysUndeclared(t *testing.T) {
	f := newFixture(t, local.Config{Undo: oneDay}, nil)
	f.carryOut(effects.CreateTable{Table: "t", Format: "csv", Rows: numberedRows(1)})
	f.wantUndone(inOne(effects.DropTable{Table: "t"}, effects.CreateTable{Table: "t", Format: "parquet", Rows: numberedRows(2)}, effects.DropTable{Table: "t"}))
	f.carryOut(inOne(effects.DropTable{Table: "t"}, effects.CreateTable{Table: "t", Format: "parquet", Rows: numberedRows(2)}, effects.DropTable{Table: "t"}))
	f.write("t.csv", "someone,else\n1,2\n")
	_, err := f.Table("t")
	f.wantKind(err, connector.ErrNotFound, "")
}

func TestTwoWritersCannotCreateOneTableInTwoFormats(t *testing.T) {
	for _, formats := range [][2]string{{"iceberg", "csv"}, {"csv", "iceberg"}} {
		f := newFixture(t, local.Config{}, nil)
		create := func(format string, id int64) effects.Effect {
			return effects.CreateTable{Table: "t", Format: format, Rows: numberedAs(id, "x")}
		}
		f.wantCollision(create(formats[0], 1), create(formats[1], 2))
		late := []*effects.Plan{must(f.Preview(t.Context(), create(formats[0], 1))), must(f.Preview(t.Context(), inOne(create(formats[0], 1))))}
		f.carryOut(create(formats[1], 2))
		for _, plan := range late {
			_, err := f.Apply(t.Context(), plan)
			f.wantKind(err, connector.ErrConflict, "created by another writer")
		}
		f.wantSorted("t", "2 | x")
	}
}

func TestAScratchTableDoesNotEndAnotherWritersTable(t *testing.T) {
	for _, format := range []string{"csv", "parquet"} {
		f := newFixture(t, local.Config{}, nil)
		plan := must(f.Preview(t.Context(), inOne(
			effects.CreateTable{Table: "t", Format: "csv", Rows: numberedRows(2)}, effects.DropTable{Table: "t"}, writeText("note", "x"))))
		f.carryOut(effects.CreateTable{Table: "t", Format: format, Rows: numberedRows(1)})
		_, err := f.Apply(t.Context(), plan)
		f.wantKind(err, connector.ErrConflict, "created by another writer")
		f.wantSorted("t", "1 | n1")
	}
}

func (f fixture) wantCollision(items ...effects.Effect) {
	f.t.Helper()
	_, err := f.Preview(f.t.Context(), items...)
	f.wantKind(err, connector.ErrInvalid, "collide")
}

func TestUndoRestoresOtherFilesInTheDirectoryOfAReplacedTable(t *testing.T) {
	f := newFixture(t, local.Config{Undo: oneDay}, tree{"in/a": "a"})
	create := func() effects.Effect {
		return effects.CreateTable{Table: "t", Format: "iceberg", Rows: numberedRows(1)}
	}
	f.carryOut(create())
	f.write("t/notes", "old")
	f.undo(f.carryOut(inOne(effects.DropTable{Table: "t"}, create(), effects.Move{Path: "in/a", Destination: "t/a"}, writeText("t/new", "new"))))
	f.wantFile("in/a", "a")
	f.wantNoFile("t/a")
	f.wantNoFile("t/new")
	f.undo(f.carryOut(inOne(effects.DropTable{Table: "t"}, create(), writeText("t/notes", "new"))))
	f.wantFile("t/notes", "old")
}

func TestAFileKeepsItsExactTypesIfATransactionChecksAndThenMovesIt(t *testing.T) {
	content := "id,name\n1,a\n2,b\n" + strings.Repeat("4,"+strings.Repeat("x", 1000)+"\n", 4000) // A small file always gets a SHA-256 sum.
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv", Options: formats.Options{SkipFooter: 1}}}}, tree{"t.csv": content + "3,c\n"})
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)})
	f.carryOut(inOne(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 9)}, effects.Move{Path: "t.csv", Destination: "u.csv"}))
	f.must(os.Chmod(f.path("u.csv"), 0o640)) // Only its checksum can now show that nobody has edited it.
	f.wantRows(f.begin(connector.RunOptions{}), connector.Scan{Path: "u.csv", Where: connector.Le("id", 3)}, "1 | a")
}

func TestAPurgeErasesTheValuesThatNotesQuote(t *testing.T) {
	const birthday = "01/02/1987"
	f := newFixture(t, local.Config{Tables: map[string]local.Table{"t": {Path: "t.csv"}}}, tree{"t.csv": "id,born\n1,25/03/1990\n2,26/03/1990\n"})
	f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 2)})
	f.write("t.csv", "id,born\n3,"+birthday+"\n4,03/04/1991\n")
	if plan := f.carryOut(effects.DeleteRows{Table: "t", Where: connector.Eq("id", 3), Purge: true}); !strings.Contains(fmt.Sprint(plan.Items[0].Notes), birthday) {
		t.Fatalf("no note quotes the date:\n%s", plan)
	}
	f.wantNowhere(birthday)
}

// wantNowhere checks that no file under the root has a value in its name or its content.
func (f fixture) wantNowhere(value string) {
	f.t.Helper()
	f.must(filepath.WalkDir(f.Root(), func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // A folder has only its name.
		if strings.Contains(path+string(content), value) {
			f.t.Errorf("%s has the purged value", path)
		}
		return err
	}))
}

func TestAFaultIsNotTakenForAKindOfTable(t *testing.T) {
	for _, effect := range []func() effects.Effect{
		func() effects.Effect { return effects.StoreRows{Table: "t", Rows: numberedRows(1)} },
		func() effects.Effect { return effects.AppendRows{Table: "t", Rows: numberedRows(1)} },
		func() effects.Effect { return effects.AlterTable{Table: "t", Drop: []string{"name"}} },
		func() effects.Effect { return effects.DropTable{Table: "t"} },
	} {
		sim := vfstest.New()
		conn := must(local.OpenSimulated(local.Config{Root: "/lake", Tables: map[string]local.Table{"t": {Path: "d"}}}, sim))
		f := fixture{conn, t}
		f.must(vfstest.Tree{"d/1.csv": "id,name\n1,a\n"}.Write(sim))
		sim.Before = func(op vfstest.Op) error {
			if op.Verb == "stat" && op.Name == "d" {
				return syscall.EIO
			}
			return nil
		}
		if _, err := f.Preview(t.Context(), effect()); !errors.Is(err, syscall.EIO) {
			t.Errorf("%s: got %v", effect().Kind(), err)
		}
		f.must(conn.Close())
	}
}

func TestUndoKnowsATableThatWasChangedAndThenDropped(t *testing.T) {
	f := newFixture(t, local.Config{Undo: oneDay}, nil)
	create := func() effects.Effect {
		return effects.CreateTable{Table: "ice", Format: "iceberg", Rows: numberedRows(1)}
	}
	add := func() effects.Effect { return effects.AppendRows{Table: "ice", Rows: numberedAs(2, "n2")} }
	f.carryOut(create())
	before := f.observed()
	replaced := f.carryOut(inOne(add(), effects.DropTable{Table: "ice"}, create()))
	f.undo(f.carryOut(add()))
	f.undo(replaced)
	f.wantObserved(before, "after both undos")

	// Someone copies another table into the directory, and none of its files has the name of a dropped one.
	metadata := string(must(os.ReadFile(f.path("ice/metadata/v1.metadata.json"))))
	dropped := f.carryOut(inOne(add(), effects.DropTable{Table: "ice"}))
	f.write("ice/metadata/v7.metadata.json", metadata)
	f.wantRefusal(effects.Undo{Plan: dropped.ID}, connector.ErrConflict, "")
}

func TestMaintenanceAfterARollbackKeepsTheRestoredRows(t *testing.T) {
	for _, maintenance := range []effects.Effect{
		effects.ExpireSnapshots{Table: "ice", Before: time.Now().Add(time.Hour)},
		effects.MaintainTable{Table: "ice", Keep: 1},
		effects.DeleteRows{Table: "ice", Where: connector.Eq("name", "reverted-value"), Purge: true},
	} {
		f := newFixture(t, local.Config{}, nil)
		f.carryOut(effects.CreateTable{Table: "ice", Format: "iceberg", Rows: numberedRows(2)})
		f.undo(f.carryOut(inOne(
			effects.DeleteRows{Table: "ice", Where: connector.Eq("id", 1)},
			effects.AppendRows{Table: "ice", Rows: numberedAs(3, "reverted-value")},
		)))
		if plan := f.carryOut(maintenance); plan.Items[0].Purge {
			f.wantNowhere("reverted-value")
		}
		f.wantSorted("ice", "1 | n1", "2 | n2")
	}
}
