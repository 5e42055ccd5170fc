package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
)

// Commit implements [outbox.Target]. It applies a prepared change in one transaction.
func (t target) Commit(ctx context.Context, job outbox.Job[change]) error {
	err := t.commit(ctx, job)
	if isDuplicate(err) {
		return t.explainDuplicate(ctx, job, err)
	}
	return err
}

// isPlannedFor reports whether a table still has the version that Preview saw.
func (c *change) isPlannedFor(s Session, st tableState) bool {
	return st.version == c.Version || !c.AltersOnly && versionBeforeSteps(s, st, c.Alter) == c.Version
}

func changedSincePreview(d Dialect, name Name) error {
	return outbox.Stale(connector.Errorf(connector.ErrConflict, "%q has changed since the preview", d.sourceName(name)))
}

// recordedSteps returns the steps that add a row to the ledger: one for each table that the item changes.
func (c change) recordedSteps() []change {
	return slices.DeleteFunc(slices.Clone(c.steps()), func(step change) bool { return step.Number == 0 })
}

// lockOrder returns the item's tables in the one order in which every writer locks tables, so that no two writers can
// wait for each other.
func (c change) lockOrder() []Name {
	names := mapSlice(c.steps(), func(step change) Name { return step.Name })
	slices.SortFunc(names, func(a, b Name) int { return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Table, b.Table)) })
	return slices.Compact(names)
}

func (t target) commit(ctx context.Context, job outbox.Job[change]) error {
	recorded, purpose := job.State.recordedSteps(), Writing
	if len(recorded) == 0 { // The item only checks that its tables still do not exist.
		purpose = Recovering
	}
	return t.withSession(ctx, purpose, func(s Session) error {
		if err := createInternalTables(ctx, s, job.State); err != nil {
			return err
		}
		if err := s.Lock(ctx, job.State.lockOrder()...); err != nil {
			return err
		}
		ic := itemCommitter{transaction: newTransaction(ctx, s), job: job, tables: map[Name]*Table{}}
		if isApplied, err := ic.checkVersions(); isApplied || err != nil || len(recorded) == 0 {
			return err
		}
		if err := ic.lockTables(); err != nil {
			return err
		}
		if err := ic.runSteps(stagedSteps(job)); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		switch err := s.Commit(ctx); {
		case err == nil:
			for _, step := range recorded {
				pruneLedger(ctx, s, cmp.Or(ic.tables[step.Name], &Table{Name: step.Name}), step.Number)
			}
			return nil
		case ctx.Err() == nil && (errors.Is(err, connector.ErrInvalid) || errors.Is(err, connector.ErrConflict)):
			return err
		default: // The connection was lost or the context was canceled, so the commit may have happened.
			return outbox.InDoubt(fmt.Errorf("committing: %w", err))
		}
	})
}

// createInternalTables creates the ledgers and the checkpoints tables that an item writes to.
func createInternalTables(ctx context.Context, s Session, c change) error {
	for _, step := range c.steps() {
		if step.Number > 0 {
			if err := createLedger(ctx, s, step.Name); err != nil {
				return err
			}
		}
		if step.Checkpoint > 0 {
			if err := createCheckpointsTable(ctx, s, step.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// A committer applies a prepared change inside the transaction that holds the table's lock.
type committer struct{ *boundChange }

// run executes all statements of the change, and leaves the transaction open. It calls afterRows once the rows are
// written, while cm.into still names the table that has them.
func (cm committer) run(item string, staged *io.SectionReader, afterRows func() error) error {
	cm.locateStaged(staged)
	if err := cm.assignTableID(item); err != nil {
		return err
	}
	fill := func(into string) error {
		cm.into = into
		if err := cm.writeRows(item, staged); err != nil {
			return err
		}
		if cm.Number > 0 {
			if err := recordInLedger(cm.ctx, cm.session, cm.Name, cm.Number, item); err != nil {
				return err
			}
		}
		return afterRows()
	}
	if cm.alteration != nil || cm.Drops {
		return cm.alter(item, cm.recheck, fill)
	}
	if err := cm.recheck(); err != nil {
		return err
	}
	if cm.old == nil {
		return cm.session.Create(cm.ctx, cm.table, item, fill)
	}
	return fill(cm.into)
}

// writeRows changes the rows and the checkpoint.
func (cm committer) writeRows(item string, staged *io.SectionReader) error {
	if cm.Drops || cm.AltersOnly {
		return nil
	}
	if err := cm.rowWriter().write(); err != nil {
		return err
	}
	if cm.Checkpoint > 0 {
		return cm.storeCheckpoint(item, io.NewSectionReader(staged, 0, int64(cm.Checkpoint)))
	} else if cm.Clear {
		return cm.markReplaced(item)
	}
	return nil
}

// recheck locks the affected rows against other writers, and fails with a conflict if they differ from what
// Preview saw.
func (cm committer) recheck() error {
	for _, edit := range cm.withParts() {
		if !edit.comparesKeys() || edit.Use == insertRows && edit.join().isEnforced() {
			continue
		}
		if err := edit.loadStagedRows(); err != nil {
			return err
		}
	}
	if cm.dialect.LockTable != "" && (cm.scratch.isLoaded || len(cm.parts) > 0 || cm.affectedRows() != "") {
		if err := cm.exec(cm.dialect.LockTable, cm.into); err != nil {
			return err
		}
	}
	if err := cm.compareRows(cm.dialect.LockRows); err != nil {
		return err
	}
	if err := cm.recheckTriggers(); err != nil {
		return err
	}
	return cm.lossCounter().recheckCascades(true)
}

// compareRows fails with a conflict if the affected rows differ from what Preview saw. locking is appended to
// each query.
func (cm committer) compareRows(locking string) error {
	for _, edit := range cm.withParts() {
		seen, err := edit.rowMatcher().matchRows(locking)
		var unpaired rowsDigest
		if err == nil && seen == edit.Seen {
			unpaired, err = edit.rowMatcher().digestOf(edit.unpairedSet(), locking)
		}
		_, keysCollide := errors.AsType[keyError](err)
		rowsDiffer := err == nil && (seen != edit.Seen || unpaired != edit.Unpaired)
		if keysCollide || rowsDiffer {
			return outbox.Stale(connector.Errorf(connector.ErrConflict, "another writer has changed rows of %q that the item would change", cm.dialect.sourceName(cm.Name)))
		} else if err != nil {
			return err
		}
	}
	return nil
}
