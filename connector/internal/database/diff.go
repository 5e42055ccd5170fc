package database

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/runtime/fault"
)

var _ outbox.DiffTarget[change] = target{}

// Diff implements [outbox.DiffTarget]. It rehearses the item, and compares each shadow with the stored rows that it
// started from. It first copies those rows to temporary files, so that a slow reader keeps no transaction open.
func (t target) Diff(ctx context.Context, job outbox.Job[change]) iter.Seq2[effects.TableDiff, error] {
	return func(yield func(effects.TableDiff, error) bool) {
		var tables []*changedRows
		defer func() {
			for _, table := range tables {
				table.close()
			}
		}()
		if err := t.collectChangedRows(ctx, job, &tables); err != nil {
			yield(effects.TableDiff{}, err)
			return
		}
		for _, table := range tables {
			rows := table.compare(ctx)
			wantsMore := yield(effects.TableDiff{Table: table.source, Rows: rows}, nil)
			if rows.Release(); !wantsMore {
				return
			}
		}
	}
}

// collectChangedRows appends to tables an element for each table of the item. The caller closes them, even after an error.
func (t target) collectChangedRows(ctx context.Context, job outbox.Job[change], tables *[]*changedRows) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	names := mapSlice(job.State.recordedSteps(), func(step change) Name { return step.Name })
	return t.withSession(ctx, Previewing, func(s Session) error {
		rh, err := replayItem(ctx, s, job, names)
		if err != nil {
			return err
		}
		for _, name := range names {
			sh := rh.shadows[name]
			if sh.stored == nil && sh.table == nil { // The item creates the table and drops it again.
				continue
			}
			table := &changedRows{source: rh.dialect.sourceName(name)}
			*tables = append(*tables, table)
			if err := table.collect(sh, t.keyOf(rh.dialect, cmp.Or(sh.table, sh.stored))); err != nil {
				return err
			}
		}
		return nil
	})
}

// replayItem rehearses a prepared item, and fails with a conflict if Commit would find a table or its rows changed.
// Afterwards the tables in wanted have shadows that show the item's result.
func replayItem(ctx context.Context, s Session, job outbox.Job[change], wanted []Name) (*rehearsal, error) {
	rh, err := newRehearsal(ctx, s, job.State.steps())
	if err != nil {
		return nil, err
	}
	steps := stagedSteps(job)
	for i, step := range steps {
		st := rh.steps[i].stored
		if st.name != step.Name || !step.isPlannedFor(s, st) {
			return nil, changedSincePreview(rh.dialect, step.Name)
		}
		isWanted := slices.Contains(wanted, step.Name)
		if (isWanted || step.Shadowed) && rh.shadows[step.Name] == nil {
			rh.shadows[step.Name] = newShadow(rh.transaction, s, st)
		}
		if isWanted {
			rh.lastUse[step.Name] = len(steps)
		}
	}
	for _, step := range steps {
		if step.doesNothing() {
			continue
		}
		if err := rh.replay(step); err != nil {
			return nil, inStep(step.index, len(steps), err)
		}
	}
	return rh, nil
}

// replay compares the rows that a step affects with those that Preview saw, and writes the step to the shadows.
func (rh *rehearsal) replay(step stagedStep) error {
	e, err := rh.bind(step.index, step.change)
	if err != nil {
		return err
	}
	e.locateStaged(step.staged)
	for _, part := range e.withParts() {
		if part.comparesKeys() || e.isRehearsed && part.Use != "" {
			if err := part.loadStagedRows(); err != nil {
				return err
			}
		}
	}
	if err := (committer{e}).compareRows(""); err != nil || !e.isRehearsed {
		return err
	}
	sh := rh.shadows[e.Name]
	if e.AltersOnly && len(rh.steps) == 1 { // No row changes, so there is no need to copy any.
		sh.table, sh.isUnchanged = renamed(e.table, e.Renames), true
		return nil
	}
	if sh != nil && !sh.isOpen() && !e.discardsAllRows() { // The digests were of the table itself.
		if err := sh.open(); err != nil {
			return err
		}
		e.useTable(sh.rows)
		e.relations = nil
		for _, part := range e.withParts() {
			if _, err := part.rowMatcher().matchRows(""); err != nil {
				return err
			}
		}
	}
	if err := rh.findActions(e); err != nil {
		return err
	}
	return rh.perform(e)
}

// findActions follows the foreign keys that act on a change, if they may lead to a shadow.
func (rh *rehearsal) findActions(e *boundChange) error {
	if len(e.rowSets()) == 0 {
		return nil
	}
	if err := e.loadRelations(); err != nil {
		return err
	}
	mayReachShadow := func(key ForeignKey) bool { return key.acts() && (len(rh.steps) > 1 || key.Child == e.Name) }
	if !slices.ContainsFunc(e.relations.incoming, mayReachShadow) {
		return nil
	}
	_, err := e.lossCounter().followCascades(false)
	return err
}
