package local

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
)

// changeColumns returns the table as Alter and then Evolve leave it, and how its columns differ from the original's.
func (at *snapshotPlace) changeColumns(ctx context.Context, original formats.Merger, e effects.ReplaceRows) (formats.Merger, []effects.ColumnChange, error) {
	requested, err := at.alterations(ctx, e)
	if err != nil {
		return nil, nil, err
	}
	table, err := original.Altered(requested)
	if err != nil {
		return nil, nil, err
	}
	var evolved []formats.Alteration
	if e.Evolve && e.Rows != nil {
		if evolved, err = at.evolution(ctx, table, e.Rows.Schema()); err != nil {
			return nil, nil, err
		}
		if table, err = table.Altered(evolved); err != nil {
			return nil, nil, err
		}
	}
	if len(requested)+len(evolved) == 0 {
		return table, nil, nil
	}
	before, beforeErr := connector.NestedColumnsOf(original.Layout().Schema)
	after, afterErr := connector.NestedColumnsOf(table.Layout().Schema)
	return table, plans.ColumnChanges(before, after), errors.Join(beforeErr, afterErr)
}

// alterations translates Alter, and decides for each retyped column what becomes of its values.
func (at *snapshotPlace) alterations(ctx context.Context, e effects.ReplaceRows) (changes []formats.Alteration, _ error) {
	s, err := at.shape()
	if err != nil {
		return nil, err
	}
	for _, c := range e.Alter {
		change := formats.Alteration{Column: c.Name}
		if c.To == (connector.Type{}) {
			if s.isKey(c.Name) || slices.Contains(s.required, c.Name) {
				return nil, connector.Errorf(connector.ErrInvalid, "the column %q cannot be dropped, since the table's entry declares it; remove it there first", c.Name)
			}
			changes = append(changes, change)
			continue
		}
		if err := c.To.Validate(); err != nil {
			return nil, err
		}
		change.Type = c.To.Arrow()
		if e.All && (e.Rows == nil || e.Rows.Schema().HasField(c.Name)) {
			change.Values = formats.ReplacedValues
		} else if s.native.HasField(c.Name) {
			if filled, err := s.hasValues(ctx, at.pinned, nil, c.Name); err != nil {
				return nil, err
			} else if !filled {
				change.Values = formats.NoValues
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// evolution returns the alterations that table needs to take rows with a schema.
func (at *snapshotPlace) evolution(ctx context.Context, table formats.Merger, rows *arrow.Schema) ([]formats.Alteration, error) {
	s, err := shapeOf(declaredLayout(table, at.table), at.table)
	if err != nil {
		return nil, err
	}
	return table.Evolution(rows, func(column string) (bool, error) {
		if s.isKey(column) || slices.Contains(s.required, column) {
			return false, nil
		}
		filled, err := s.hasValues(ctx, table, nil, column)
		return !filled, err
	})
}

// hasValues tells whether one of some columns is not NULL in a row that matches where, which may be nil.
func (s shape) hasValues(ctx context.Context, table formats.Table, where connector.Filter, columns ...string) (bool, error) {
	var filled connector.Disjunction
	for _, name := range columns {
		filled = append(filled, connector.Not(connector.IsNull(name)))
	}
	filter := connector.Conjunction{filled}
	if where != nil {
		filter = append(filter, where)
	}
	values, err := s.searchWhere(filter)
	if err != nil {
		return false, err
	}
	row, err := values.first(ctx, table)
	return row != "", err
}
