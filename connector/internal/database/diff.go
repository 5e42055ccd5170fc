package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
		closeTables := func() {
			for _, table := range tables {
				table.close()
			}
			tables = nil
		}
		defer closeTables()
		cascaded := job.State.cascadedTables()
		err := t.collectChangedRows(ctx, job, cascaded, &tables)
		// The user may lack the privilege to read all columns of those tables, or they may share rows with others as
		// partitions. The notes still name them.
		if len(cascaded) > 0 && (errors.Is(err, connector.ErrInvalid) || errors.Is(err, connector.ErrUnsupported)) {
			closeTables()
			err = t.collectChangedRows(ctx, job, nil, &tables)
		}
		if err != nil {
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

// cascadedTables returns the tables in which foreign keys change rows, other than those that the item's effects name.
func (c change) cascadedTables() (names []Name) {
	for _, step := range c.steps() {
		for _, count := range step.Cascaded {
			isNamed := slices.ContainsFunc(c.steps(), func(other change) bool { return other.Name == count.Table })
			if !isNamed && !slices.Contains(names, count.Table) {
				names = append(names, count.Table)
			}
		}
	}
	return names
}

// cascadeNotes returns a note for each other table to which foreign keys carry the item's changes to a table. The
// diff has the rows of the tables in shown.
func (c change) cascadeNotes(d Dialect, table Name, shown []Name) (notes []string) {
	for _, step := range c.steps() {
		for _, count := range step.Cascaded {
			if step.Name != table || count.Table == table {
				continue
			}
			verb := "change"
			if count.Deleted {
				verb = "delete"
			}
			note := fmt.Sprintf("foreign keys also %s %s of %q", verb, plural(count.Rows, "row"), d.sourceName(count.Table))
			if !slices.Contains(shown, count.Table) {
				note += ", which the diff cannot show"
			}
			notes = append(notes, note)
		}
	}
	return notes
}

// collectChangedRows appends to tables an element for each table of the item, and then for each of the cascaded ones.
// The caller closes them, even after an error.
func (t target) collectChangedRows(ctx context.Context, job outbox.Job[change], cascaded []Name, tables *[]*changedRows) (err error) {
	defer fault.Recover(connector.ErrInvalid, &err)
	names := mapSlice(job.State.recordedSteps(), func(step change) Name { return step.Name })
	return t.withSession(ctx, Previewing, func(s Session) error {
		rh, err := replayItem(ctx, s, job, names, cascaded)
		if err != nil {
			return err
		}
		shown := slices.Concat(names, cascaded)
		for _, name := range shown {
			sh := rh.shadows[name]
			if sh.stored == nil && sh.table == nil { // The item creates the table and drops it again.
				continue
			}
			if slices.Contains(cascaded, name) && !sh.isOpen() { // No foreign key leads there any more.
				continue
			}
			table := &changedRows{source: rh.dialect.sourceName(name), notes: job.State.cascadeNotes(rh.dialect, name, shown)}
			*tables = append(*tables, table)
			if err := table.collect(sh, t.keyOf(rh.dialect, cmp.Or(sh.table, sh.stored))); err != nil {
				return err
			}
		}
		return nil
	})
}

// replayItem rehearses a prepared item, and fails with a conflict if Commit would find a table or its rows changed.
// Afterwards the tables in wanted and in cascaded have shadows that show the item's result.
func replayItem(ctx context.Context, s Session, job outbox.Job[change], wanted, cascaded []Name) (*rehearsal, error) {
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
	if err := rh.shadowCascaded(s, cascaded); err != nil {
		return nil, err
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

// shadowCascaded gives each of the tables a shadow that follows the actions of its foreign keys up to the last step.
func (rh *rehearsal) shadowCascaded(s Session, tables []Name) error {
	if len(tables) == 0 {
		return nil
	}
	for _, name := range tables {
		rh.lastUse[name] = len(rh.steps)
		if rh.shadows[name] != nil {
			continue
		}
		st, err := readTableState(rh.ctx, s, name)
		if err != nil {
			return err
		}
		rh.shadows[name] = newShadow(rh.transaction, s, st)
	}
	return rh.checkPartitions(s)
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
	dropsColumn := slices.ContainsFunc(e.Alter, func(step columnStep) bool { return step.Action == Drop })
	if e.AltersOnly && len(rh.steps) == 1 && !dropsColumn { // No row changes, so there is no need to copy any.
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
	mayReachShadow := func(key ForeignKey) bool { return key.acts() && (len(rh.steps) > 1 || rh.shadows[key.Child] != nil) }
	if !slices.ContainsFunc(e.relations.incoming, mayReachShadow) {
		return nil
	}
	return e.lossCounter().recheckCascades(false)
}
