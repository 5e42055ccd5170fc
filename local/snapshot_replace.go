package local

import (
	"context"
	"slices"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/journal"
)

func (p *preview) replaceRows(ctx context.Context, e effects.ReplaceRows) error {
	if err := plans.CheckReplace(e); err != nil {
		return err
	}
	table, declared, err := p.checkpointed(ctx, e.Table)
	if err != nil {
		return err
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table, Checkpoint: len(e.Checkpoint)}
	if e.Where != nil {
		item.Where = e.Where.String()
	}
	item.Key = slices.Clone(e.Key)
	return p.onSnapshot(ctx, table, func(ctx context.Context, at *snapshotPlace) error {
		merger, err := ability[formats.Merger](at.pinned, table, keepCheckpoint)
		if err != nil {
			return err
		}
		at.target.Checkpoint, at.target.SmallFiles = e.Checkpoint, true
		cond := journal.Condition{Versions: append(p.impliedVersions(e.Rows, at.path), e.IfVersion)}
		if err := at.checkVersions(cond); err != nil {
			return err
		}
		switch {
		case at.absent != nil && e.Rows == nil:
			return at.absent
		case at.absent == nil && !declared:
			return errUndeclared(at.format, at.path)
		case at.absent == nil:
			return at.exchange(ctx, merger, item, e)
		}
		if err := at.redefine(ctx, item, e); err != nil || declared {
			return err
		}
		declaration, err := declarationOf(e.Table, table)
		if err != nil {
			return err
		}
		p.draft.Attach([]journal.Attachment{declaration})
		return p.draft.List(declaration.Name)
	})
}

// redefine stages the rows of an effect as all that the table has, in their own columns.
func (at *snapshotPlace) redefine(ctx context.Context, item *effects.Item, e effects.ReplaceRows) error {
	if len(e.Key) == 0 {
		return at.replace(ctx, item, journal.Condition{}, e.Rows)
	}
	keyed := at.table
	keyed.Key = e.Key
	rows, err := fitRows(e.Rows, keyed) // It refuses a key that is NULL or repeated.
	if err != nil {
		return err
	}
	defer rows.Release()
	return at.replace(ctx, item, journal.Condition{}, rows)
}

// exchange stages an effect on a table that exists.
func (at *snapshotPlace) exchange(ctx context.Context, merger formats.Merger, item *effects.Item, e effects.ReplaceRows) (err error) {
	if e.All && !e.KeepColumns && e.Rows != nil && !merger.HasColumns(e.Rows.Schema()) {
		if err := at.redefine(ctx, item, e); err != nil {
			return err
		}
		at.noteReplaced(ctx, item)
		return nil
	}
	if e.All && !e.KeepColumns && e.Rows != nil {
		e.Alter = nil // The table already has the columns that it is to have.
	}
	if merger, item.ColumnChanges, err = at.changeColumns(ctx, merger, e); err != nil {
		return err
	}
	at.pinned = merger
	s, err := at.shape()
	if err != nil {
		return err
	}
	m := &snapshotMerge{shape: s, effect: e, table: merger}
	defer m.release()
	if err := m.bind(ctx); err != nil {
		return err
	}
	result, err := at.commit(ctx, item, journal.Condition{}, func(to formats.Commit) (formats.CommitResult, error) {
		return merger.Merge(ctx, to, m.merge(ctx))
	})
	if err != nil {
		return err
	}
	m.report(item, result)
	return m.checkTableKey(ctx)
}

func (at *snapshotPlace) shape() (shape, error) {
	layout, _ := at.layout() // The table exists.
	return shapeOf(layout, at.table)
}
