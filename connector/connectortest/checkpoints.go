package connectortest

import (
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// wantCheckpoint checks the text of a table's checkpoint, and returns the checkpoint.
func wantCheckpoint(f *fixture, table, text string) effects.Checkpoint {
	f.Helper()
	checkpoint, err := f.write.checkpointer().Checkpoint(f.Context(), table)
	must(f, "Checkpoint", err)
	if checkpoint.Text != text || checkpoint.Version == "" {
		f.Fatalf("the checkpoint of %s must have the text %.40q and a version, but has the text %.40q and the version %q",
			table, text, checkpoint.Text, checkpoint.Version)
	}
	return checkpoint
}

const checkpointsRule = "A checkpoint must be stored together with the rows of its ReplaceRows, and must stay until another replaces it. " +
	"Its Version must work as an IfVersion, even for a table that does not exist. A name must have one Claim at a time, across connections."

func testCheckpoints(s suite) {
	s.runReplacing("Lasts", checkCheckpointLasts)
	s.runReplacing("NewTable", checkCheckpointOfNewTable)
	s.runReplacing("Claim", checkClaims)
}

func checkCheckpointLasts(f *fixture) {
	wantCheckpoint(f, people, "")
	large := strings.Repeat("it's \x00\xff\\", 70_000)
	plan := f.write.preview(effects.ReplaceRows{Table: people, Checkpoint: large})
	wantCheckpoint(f, people, "")
	f.write.apply(plan)
	f.read.wantState(initialState(), "a ReplaceRows with only a checkpoint must not change the rows")
	checkpoint := wantCheckpoint(f.otherConnection(), people, large)
	if version := f.read.version(people); checkpoint.Version != version {
		f.Errorf("Checkpoint.Version must equal the Origin.Version of a read, but they are %q and %q", checkpoint.Version, version)
	}

	// Effects without a checkpoint keep the one that is there.
	f.write.do(effects.ReplaceRows{Table: people, Checkpoint: "second"}, effects.ReplaceRows{Table: createdTable, Rows: rowsOf[row](), Checkpoint: "other"})
	for _, effect := range []effects.Effect{
		effects.ReplaceRows{Table: people, Rows: rowsOf(newPerson)},
		effects.DeleteRows{Table: people, Where: connector.Eq("id", 1)},
		effects.CompactTable{Table: people},
		effects.CreateTable{Table: people, Rows: rowsOf(rankedPerson), Replace: true},
	} {
		if !f.sources.accepts(people, effect) {
			continue
		}
		f.write.do(effect)
		_, replacesTable := effect.(effects.CreateTable)
		if got := wantCheckpoint(f, people, "second").Replaced; got != replacesTable {
			f.Errorf("Checkpoint.Replaced must be set exactly if the table has been replaced, but after %s it is %v", effect.Kind(), got)
		}
	}
	f.write.do(effects.ReplaceRows{Table: people, Checkpoint: "third"})
	if wantCheckpoint(f, people, "third").Replaced {
		f.Error("storing a new checkpoint must clear Checkpoint.Replaced, but it is still set")
	}
	wantCheckpoint(f, createdTable, "other")
}

func checkCheckpointOfNewTable(f *fixture) {
	absent := wantCheckpoint(f, createdTable, "")
	if absent.Columns != nil {
		f.Errorf("the checkpoint of a table that does not exist must have nil Columns, but has %v", absent.Columns)
	}
	wantRefused(f, "storing a checkpoint without rows in a table that does not exist", connector.ErrNotFound,
		effects.ReplaceRows{Table: createdTable, Checkpoint: "no columns"})

	// Three writers try to create the table. Only the first to apply its plan succeeds.
	createIfAbsent := func(checkpoint string) effects.Effect {
		return effects.ReplaceRows{
			Table: createdTable, Where: connector.Eq("id", 5), Rows: rowsOf(newPerson, newPerson), Checkpoint: checkpoint, IfVersion: absent.Version,
		}
	}
	latePlan := f.write.preview(createIfAbsent("late"))
	f.otherConnection().write.do(createIfAbsent("first"))
	wantApplyConflict(f, latePlan)
	wantConflict(f, createIfAbsent("later"))
	wantEqual(f, "the rows of the new table", f.read.state().tables[createdTable], []row{newPerson, newPerson})
	first := wantCheckpoint(f, createdTable, "first")
	wantEqual(f, "the columns of the new table", first.Columns, rowColumns)

	// Storing only a checkpoint changes the version too.
	f.write.do(effects.ReplaceRows{Table: createdTable, Checkpoint: "second", IfVersion: first.Version})
	wantConflict(f, effects.ReplaceRows{Table: createdTable, Checkpoint: "third", IfVersion: first.Version})
	wantCheckpoint(f, createdTable, "second")
}

func checkClaims(f *fixture) {
	mine, theirs := f.write.checkpointer(), f.otherConnection().write.checkpointer()
	claim, err := mine.Claim(f.Context(), people)
	must(f, "Claim", err)
	_, err = mine.Claim(f.Context(), people)
	wantError(f, "claiming a name that the same connection holds", err, connector.ErrConflict)
	_, err = theirs.Claim(f.Context(), people)
	wantError(f, "claiming a name that another connection holds", err, connector.ErrConflict)

	otherClaim, err := theirs.Claim(f.Context(), "it's another/name")
	must(f, "claiming a different name", err)
	// A claim does not block effects.
	f.otherConnection().write.do(effects.ReplaceRows{Table: people, Checkpoint: "claimed"})
	must(f, "closing a claim", otherClaim.Close())
	must(f, "closing a claim", claim.Close())

	claim, err = theirs.Claim(f.Context(), people)
	must(f, "claiming a name that has been released", err)
	must(f, "closing a claim", claim.Close())
}
