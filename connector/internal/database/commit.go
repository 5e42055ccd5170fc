package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
)

// Commit is the second half of [outbox.Target].
func (t target) Commit(ctx context.Context, job outbox.Job[change]) error {
	err := t.commit(ctx, job)
	if isDuplicate(err) {
		return t.explainDuplicate(ctx, job, err)
	}
	return err
}

// isPlannedFor reports whether a table still has the version that Preview saw.
func (c *change) isPlannedFor(s Session, st state) bool {
	return st.version == c.Version || versionBeforeSteps(s, st, c.Alter) == c.Version
}

func (t target) commit(ctx context.Context, job outbox.Job[change]) error {
	c := job.State
	return t.with(ctx, Writing, func(s Session) error {
		if err := makeLedger(ctx, s, c.Name); err != nil {
			return err
		}
		if c.Checkpoint > 0 {
			if err := makeCheckpoints(ctx, s, c.Name); err != nil {
				return err
			}
		}
		if err := s.Lock(ctx, c.Name); err != nil {
			return err
		}
		st, err := stateOf(ctx, s, c.Name)
		if err != nil {
			return err
		}
		if !c.isPlannedFor(s, st) {
			if done, err := IsRecorded(ctx, s, c.Name, job.Identity); done || err != nil { // A person may have resolved it wrongly.
				return err
			}
			return connector.Errorf(connector.ErrConflict, "%q has changed since the preview", job.Item.Table)
		}
		if st.table, err = c.prepareTable(ctx, s, st.table); err != nil {
			return err
		}
		e, err := newEdit(ctx, s, c, st.table)
		if err != nil {
			return err
		}
		if err := e.carryOut(job); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		switch err := s.Commit(ctx); {
		case err == nil:
			prune(ctx, s, e.table, c.Number)
			return nil
		case ctx.Err() == nil && (errors.Is(err, connector.ErrInvalid) || errors.Is(err, connector.ErrConflict)):
			return err
		default: // The cause of a cancellation may be of any kind.
			return outbox.InDoubt(fmt.Errorf("committing: %w", err))
		}
	})
}

// carryOut does all of a change but commit it.
func (e *edit) carryOut(job outbox.Job[change]) error {
	e.locateStaged(io.NewSectionReader(job.Staged, 0, job.Staged.Size()))
	if err := e.brand(job.Identity); err != nil {
		return err
	}
	fill := func(into string) error {
		e.into = into
		if err := e.write(); err != nil {
			return err
		}
		if e.Checkpoint > 0 {
			if err := e.keepCheckpoint(job.Identity, io.NewSectionReader(job.Staged, 0, int64(e.Checkpoint))); err != nil {
				return err
			}
		} else if e.Clear {
			if err := e.markReplaced(job.Identity); err != nil {
				return err
			}
		}
		return record(e.ctx, e.s, e.Name, e.Number, job.Identity)
	}
	if e.alteration != nil {
		return e.alter(job.Identity, e.recheck, fill)
	}
	if err := e.recheck(); err != nil {
		return err
	}
	if e.old == nil {
		return e.s.Create(e.ctx, e.table, job.Identity, fill)
	}
	return fill(e.into)
}

// recheck keeps other writers off the rows that change, and refuses those that are not as Preview saw.
func (e *edit) recheck() error {
	for _, edit := range e.withParts() {
		if !edit.meetsKeys() || edit.Use == insert && edit.isEnforced() {
			continue
		}
		if err := edit.loadScratch(); err != nil {
			return err
		}
	}
	if e.d.LockTable != "" && (e.loaded || len(e.parts) > 0 || e.touched() != "") {
		if err := e.exec(e.d.LockTable, e.into); err != nil {
			return err
		}
	}
	if err := e.compareRows(e.d.LockRows); err != nil {
		return err
	}
	if err := e.recheckTriggers(); err != nil {
		return err
	}
	return e.recheckCascades()
}

func (e *edit) withParts() []*edit { return append(slices.Clone(e.parts), e) }

// loadScratch loads the staged rows into the scratch table.
func (e *edit) loadScratch() error {
	return replay(e.stagedRows, func(rows array.RecordReader) error {
		_, err := e.scratch(rows, nil)
		return err
	})
}

// compareRows fails with a conflict if the rows that the change meets are not as Preview saw them.
func (e *edit) compareRows(locking string) error {
	for _, edit := range e.withParts() {
		seen, err := edit.survey(locking)
		var unpaired tally
		if err == nil && seen == edit.Seen {
			unpaired, err = edit.tallyOf(edit.unpairedSet(), locking)
		}
		if _, refused := errors.AsType[keyError](err); refused || err == nil && (seen != edit.Seen || unpaired != edit.Unpaired) {
			return connector.Errorf(connector.ErrConflict, "another writer has changed rows of %q that the item would change", e.d.spell(e.Name))
		} else if err != nil {
			return err
		}
	}
	return nil
}
