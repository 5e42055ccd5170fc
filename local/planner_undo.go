package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
)

var _ formats.UndoStage = (*journal.CommitBuilder)(nil)

// undo leaves single files to the journal, which knows all about them, and takes care of the tables that are directories.
func (p *planner) undo(ctx context.Context, e effects.Undo) error {
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Undoes: e.Plan}
	return p.builder.Undo(ctx, item, journal.UndoOptions{Table: p.undoTable, MarkEdited: markOptionsEdited})
}

// purgeDropped adds item as the purge of a table that no longer exists, if files of it are kept for an undo.
// Otherwise it adds nothing.
func (p *planner) purgeDropped(ctx context.Context, item *effects.Item) (added bool, _ error) {
	isGone := func() bool {
		table, err := p.catalog.lookupForWrite(ctx, item.Table)
		if err == nil {
			err = p.tables.checkExists(ctx, table)
		}
		return errors.Is(err, connector.ErrNotFound) // Any other error is reported when the table is purged.
	}
	if !isGone() {
		return false, nil
	}
	if added, err := p.builder.PurgeKept(ctx, item); !added || err != nil {
		return false, err
	}
	if !isGone() { // The journal notices only the files that appear from now on.
		return false, connector.Errorf(connector.ErrConflict, "another writer has brought the table back; purge it again")
	}
	item.Notes = append(item.Notes, "the table no longer exists; ALL that is kept of it for an undo is erased, whichever rows match")
	p.listRejectsTable(ctx, item)
	return true, nil
}

// markOptionsEdited is [journal.UndoOptions.MarkEdited] for an [optionsRecord].
func markOptionsEdited(data []byte) ([]byte, error) {
	var record optionsRecord
	if err := json.Unmarshal(data, &record); err != nil {
		return nil, &connector.ParseError{File: "a restored file", Reason: "the record of its stored types is damaged: " + err.Error()}
	}
	record.Edited = true
	return json.Marshal(record)
}

func (p *planner) undoTable(ctx context.Context, undone *journal.UndoneTable) error {
	if len(undone.Commits) > 0 {
		return p.undoCommits(ctx, undone)
	}
	var bases []folderBasis
	for _, stored := range undone.Bases {
		basis, err := decodeFolderBasis(journal.Change{Folder: undone.Step.Path, Basis: stored})
		if err != nil {
			return err
		}
		switch {
		case basis.Commit != nil:
			format, _ := splitCommitBasis(basis.Commit)
			return p.undoDropOrRestore(ctx, undone, format)
		case basis.Vacant || basis.Unchecked:
			return p.undoDropOrRestore(ctx, undone, basis.Format)
		}
		bases = append(bases, basis)
	}
	return p.undoFolderChange(ctx, undone, bases)
}

// undoFolderChange restores the members of a folder table. The members that the plan left alone must
// be unchanged too: a later member may, for example, have the key of a row that would come back.
func (p *planner) undoFolderChange(ctx context.Context, undone *journal.UndoneTable, bases []folderBasis) error {
	var current [][]byte
	for _, basis := range bases {
		now, err := p.root.listMembers(ctx, string(basis.Path), basis.Format)
		if err != nil {
			return err
		}
		restored, err := p.run.runner.projected(undone.Before()).root.listMembers(ctx, string(basis.Path), basis.Format)
		if err != nil {
			return asConflict(err, connector.ErrChanged)
		}
		if membersDigest(restored.Files) != basis.Members {
			return errChangedSince(string(basis.Path))
		}
		basis.Version, basis.Members = now.Version(), membersDigest(now.Files)
		encoded, err := json.Marshal(basis)
		if err != nil {
			return err
		}
		current = append(current, encoded)
	}
	return undone.RestoreFiles(current...)
}

func errChangedSince(path string) error {
	return connector.Errorf(connector.ErrConflict, "%s has changed since, or the plan is already undone; undo the later plans first", path)
}

// undoCommits rolls a table back, or removes it if the commits have created it.
func (p *planner) undoCommits(ctx context.Context, undone *journal.UndoneTable) error {
	step := undone.Step
	table := Table{Path: step.Path}
	commits := make([]formats.PastCommit, len(undone.Commits))
	for i, commit := range undone.Commits {
		table.Format, commits[i].Basis = splitCommitBasis(commit.Basis)
		commits[i].Saved = commit.Saved
	}
	return p.tables.withSnapshot(ctx, table, func(ctx context.Context, w *snapshotWriter) error {
		if !w.exists() {
			return errChangedSince(step.Path)
		}
		reverter, err := requireAbility[formats.Reverter](w.pinned, table, "be rolled back")
		if err != nil {
			return err
		}
		created, err := reverter.CheckRevert(commits)
		switch {
		case err != nil:
			return err
		case created:
			return p.removeTable(ctx, step, table, w.pinned.Version())
		}
		result, err := w.commit(ctx, step, nil, func(commit formats.Commit) (formats.CommitResult, error) {
			return reverter.Revert(ctx, commit, commits)
		})
		if err != nil {
			return err
		}
		return describeRollback(step, w.pinned, result)
	})
}

func (p *planner) removeTable(ctx context.Context, step *effects.Item, table Table, version string) error {
	step.Kind, step.Preview = effects.DropTable{}.Kind(), ""
	return p.tables.dropSnapshots(ctx, step, table, version)
}

// describeRollback adds to step the snapshot and the columns to which a table returns.
func describeRollback(step *effects.Item, current formats.SnapshotTable, result formats.CommitResult) error {
	snapshots := current.Snapshots()
	if i := slices.IndexFunc(snapshots, func(s formats.Snapshot) bool { return s.ID == result.Snapshot }); i >= 0 {
		note := fmt.Sprint("the table is rolled back to snapshot ", result.Snapshot)
		if rows := snapshots[i].Rows; rows != nil {
			note += fmt.Sprint("; rows in its data files: ", *rows)
		}
		step.Notes = append(step.Notes, note)
	}
	// The journal has reversed the changes that the plan showed. Only those can tell a rename from a drop and an add.
	if slices.ContainsFunc(step.ColumnChanges, func(c effects.ColumnChange) bool { return c.RenamedFrom != "" }) {
		return nil
	}
	before, beforeErr := connector.NestedColumnsOf(current.Layout().Schema)
	after, afterErr := connector.NestedColumnsOf(result.Schema)
	step.ColumnChanges = plans.ColumnChanges(before, after)
	return errors.Join(beforeErr, afterErr)
}

// undoDropOrRestore reverses a plan that has removed or put all the files of a table with a table format: a
// drop, the undo of one, or a transaction that has dropped the table and created it again.
//
// The table is compared by its version, because a later commit that was rolled back has added files to it.
func (p *planner) undoDropOrRestore(ctx context.Context, undone *journal.UndoneTable, format string) error {
	table := Table{Path: undone.Step.Path, Format: format}
	written, err := undone.Written()
	if err != nil {
		return err
	}
	return p.tables.withSnapshot(ctx, table, func(ctx context.Context, w *snapshotWriter) error {
		err := p.run.runner.projected(written).do(ctx, func(ctx context.Context, r *run) error {
			left, err := newSnapshotWriter(ctx, r, p.builder, p.inspector, table)
			if err == nil && left.pinned.Version() != w.pinned.Version() {
				err = errChangedSince(table.Path)
			}
			return err
		})
		switch {
		case err != nil:
			return err
		case w.exists():
			return p.removeTable(ctx, undone.Step, table, w.pinned.Version())
		}
		vacant, err := json.Marshal(folderBasis{Format: format, Vacant: true})
		if err != nil {
			return err
		}
		undone.Step.Format = w.format.Name
		return undone.RestoreFiles(vacant)
	})
}
