package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/outbox"
)

// Commit is the second half of [outbox.Target].
func (t target) Commit(ctx context.Context, job outbox.Job[change]) error {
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
		if st.version != c.Version && versionBeforeSteps(s, st, c.Alter) != c.Version {
			if done, err := IsRecorded(ctx, s, c.Name, job.Identity); done || err != nil { // A person may have resolved it wrongly.
				return err
			}
			return connector.Errorf(connector.ErrConflict, "%q has changed since the preview", job.Item.Table)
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
	rows := io.NewSectionReader(job.Staged, int64(e.Checkpoint), job.Staged.Size()-int64(e.Checkpoint))
	if err := e.prepareTable(); err != nil {
		return err
	}
	if err := e.brand(job.Identity); err != nil {
		return err
	}
	fill := func(into string) error {
		e.into = into
		if err := e.write(rows); err != nil {
			return err
		}
		if e.Checkpoint > 0 {
			if err := e.keepCheckpoint(job.Identity, io.NewSectionReader(job.Staged, 0, int64(e.Checkpoint))); err != nil {
				return err
			}
		}
		return record(e.ctx, e.s, e.Name, e.Number, job.Identity)
	}
	if e.alteration != nil {
		return e.alter(job.Identity, func() error { return e.recheck(rows) }, fill)
	}
	if err := e.recheck(rows); err != nil {
		return err
	}
	if e.old == nil {
		return e.s.Create(e.ctx, e.table, job.Identity, fill)
	}
	return fill(e.into)
}

// recheck keeps other writers off the rows that change, and refuses those that are not as Preview saw.
func (e *edit) recheck(staged *io.SectionReader) error {
	if e.meetsKeys() && (e.Use != insert || !e.isEnforced()) {
		if err := replay(staged, func(rows array.RecordReader) error {
			_, err := e.scratch(rows, nil)
			return err
		}); err != nil {
			return err
		}
	}
	if e.d.LockTable != "" && (e.loaded || e.touched() != "") {
		if err := e.exec(e.d.LockTable, e.into); err != nil {
			return err
		}
	}
	seen, err := e.survey(e.d.LockRows)
	if _, refused := errors.AsType[keyError](err); refused || err == nil && seen != e.Seen {
		return connector.Errorf(connector.ErrConflict, "another writer has changed rows of %q that the item would change", e.d.spell(e.Name))
	}
	return err
}

func (e *edit) write(staged *io.SectionReader) error {
	if e.Define == nil && e.Use != merge && e.Seen.Rows > 0 {
		if err := e.delete(); err != nil {
			return err
		}
	}
	switch e.Use {
	case insert:
		return replay(staged, func(rows array.RecordReader) error { return e.s.Load(e.ctx, e.into, e.given, rows) })
	case merge:
		return e.merge()
	}
	return nil
}

func (e *edit) delete() error {
	switch {
	case e.d.JoinsFirst:
		return e.exec("DELETE t %s", e.touched())
	case e.Use == remove:
		return e.exec("DELETE FROM %s t USING %s s WHERE %s", e.into, ScratchTable, e.sameKey())
	}
	return e.exec("DELETE %s", e.touched())
}

// merge joins only from the table to the scratch one, which has an index if that is needed.
func (e *edit) merge() error {
	update, drop, owner := "UPDATE %s t SET %s FROM %s s WHERE %s", "DELETE FROM %s s USING %s t WHERE %s", ""
	if e.d.JoinsFirst {
		update, drop, owner = "UPDATE %[1]s t, %[3]s s SET %[2]s WHERE %[4]s", "DELETE s FROM %s s, %s t WHERE %s", "t."
	}
	values := slices.DeleteFunc(slices.Clone(e.given), func(c Column) bool { return slices.Contains(e.Key, c.Name) })
	var statements []string
	if len(values) > 0 {
		set := List(values, func(c Column) string { return owner + Quote(c.Name) + " = " + c.in("s") })
		statements = append(statements, fmt.Sprintf(update, e.into, set, ScratchTable, e.sameKey()))
	}
	return ExecAll(e.ctx, e.s, append(statements, fmt.Sprintf(drop, ScratchTable, e.into, e.sameKey()),
		fmt.Sprintf("INSERT INTO %s (%s) %s SELECT %[2]s FROM %[4]s", e.into, Names(e.given), e.d.Overriding, ScratchTable))...)
}
