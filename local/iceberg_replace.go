package local

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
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
	return p.onIceberg(ctx, table, func(ctx context.Context, at *icebergPlace) error {
		at.target.Checkpoint, at.target.Piecemeal = e.Checkpoint, true
		cond := journal.Condition{Versions: append(p.impliedVersions(e.Rows, at.path), e.IfVersion)}
		if err := at.checkVersions(cond); err != nil {
			return err
		}
		switch {
		case at.absent != nil && e.Rows == nil:
			return at.absent
		case at.absent == nil && !declared:
			return errUndeclared(at.path)
		case at.absent == nil:
			return at.exchange(ctx, item, e)
		}
		if err := at.replace(ctx, item, cond, e.Rows); err != nil || declared {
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

// exchange stages an effect on a table that exists.
func (at *icebergPlace) exchange(ctx context.Context, item *effects.Item, e effects.ReplaceRows) (err error) {
	if e.All && e.Rows != nil && !at.pinned.HasColumns(e.Rows.Schema()) {
		if err := at.replace(ctx, item, journal.Condition{}, e.Rows); err != nil {
			return err
		}
		at.noteReplaced(ctx, item)
		return nil
	}
	if e.Evolve && e.Rows != nil {
		if item.ColumnChanges, err = at.evolve(ctx, e.Rows); err != nil {
			return err
		}
	}
	bind := func(s shape, _ array.RecordReader) (*change, error) { return replacing(s, e) }
	return rowEffect{item: item, bind: bind}.stage(ctx, at, at.table, journal.Condition{})
}

// evolve pins the table with the columns that rows need.
func (at *icebergPlace) evolve(ctx context.Context, rows array.RecordReader) ([]effects.ColumnChange, error) {
	layout, _ := at.layout()
	s, err := shapeOf(layout, at.table)
	if err != nil {
		return nil, err
	}
	at.pinned, err = at.pinned.Evolved(rows.Schema(), func(column string) (bool, error) {
		if s.isKey(column) || slices.Contains(s.required, column) {
			return false, nil
		}
		values, err := s.searchWhere(connector.Not(connector.IsNull(column)))
		if err != nil {
			return false, err
		}
		value, err := values.first(ctx, at.pinned)
		return value == "", err
	})
	if err != nil {
		return nil, err
	}
	before, err := connector.NestedColumnsOf(layout.Schema)
	after, failure := connector.NestedColumnsOf(at.pinned.Layout().Schema)
	return plans.ColumnChanges(before, after), errors.Join(err, failure)
}

func replacing(s shape, e effects.ReplaceRows) (c *change, err error) {
	var doomed *search
	if e.Where != nil {
		if doomed, err = s.searchWhere(e.Where); err != nil {
			return nil, err
		}
	}
	if c = new(change); e.Rows != nil {
		if c, err = appending(s, e.Rows); err != nil {
			return nil, err
		}
	}
	c.search, c.clears = doomed, e.All
	return c, nil
}
