package database

import (
	"context"
	"errors"
	"fmt"
	"io"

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
	return st.version == c.Version || versionBeforeSteps(s, st, c.Alter) == c.Version
}

func (t target) commit(ctx context.Context, job outbox.Job[change]) error {
	c := job.State
	return t.withSession(ctx, Writing, func(s Session) error {
		if err := createLedger(ctx, s, c.Name); err != nil {
			return err
		}
		if c.Checkpoint > 0 {
			if err := createCheckpointsTable(ctx, s, c.Name); err != nil {
				return err
			}
		}
		if err := s.Lock(ctx, c.Name); err != nil {
			return err
		}
		st, err := readTableState(ctx, s, c.Name)
		if err != nil {
			return err
		}
		if !c.isPlannedFor(s, st) {
			// The item may be applied already, if someone has wrongly resolved it as failed.
			if done, err := IsRecorded(ctx, s, c.Name, job.IdempotencyKey); done || err != nil {
				return err
			}
			return connector.Errorf(connector.ErrConflict, "%q has changed since the preview", job.Item.Table)
		}
		if st.table, err = c.prepareTable(ctx, s, st.table); err != nil {
			return err
		}
		e, err := bindChange(ctx, s, c, st.table)
		if err != nil {
			return err
		}
		if err := (committer{e}).run(job); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		switch err := s.Commit(ctx); {
		case err == nil:
			pruneLedger(ctx, s, e.table, c.Number)
			return nil
		case ctx.Err() == nil && (errors.Is(err, connector.ErrInvalid) || errors.Is(err, connector.ErrConflict)):
			return err
		default: // The connection was lost or the context was canceled, so the commit may have happened.
			return outbox.InDoubt(fmt.Errorf("committing: %w", err))
		}
	})
}

// A committer applies a prepared change inside the transaction that holds the table's lock.
type committer struct{ *boundChange }

// run executes all statements of the change, and leaves the transaction open.
func (cm committer) run(job outbox.Job[change]) error {
	cm.locateStaged(io.NewSectionReader(job.Staged, 0, job.Staged.Size()))
	if err := cm.assignTableID(job.IdempotencyKey); err != nil {
		return err
	}
	fill := func(into string) error {
		cm.into = into
		if err := cm.rowWriter().write(); err != nil {
			return err
		}
		if cm.Checkpoint > 0 {
			if err := cm.storeCheckpoint(job.IdempotencyKey, io.NewSectionReader(job.Staged, 0, int64(cm.Checkpoint))); err != nil {
				return err
			}
		} else if cm.Clear {
			if err := cm.markReplaced(job.IdempotencyKey); err != nil {
				return err
			}
		}
		return recordInLedger(cm.ctx, cm.session, cm.Name, cm.Number, job.IdempotencyKey)
	}
	if cm.alteration != nil {
		return cm.alter(job.IdempotencyKey, cm.recheck, fill)
	}
	if err := cm.recheck(); err != nil {
		return err
	}
	if cm.old == nil {
		return cm.session.Create(cm.ctx, cm.table, job.IdempotencyKey, fill)
	}
	return fill(cm.into)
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
	return cm.lossCounter().recheckCascades()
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
			return connector.Errorf(connector.ErrConflict, "another writer has changed rows of %q that the item would change", cm.dialect.sourceName(cm.Name))
		} else if err != nil {
			return err
		}
	}
	return nil
}
