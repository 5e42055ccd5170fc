package local

import (
	"context"
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/iceberg"
	"github.com/berthdata/berth/internal/plans"
)

// changeColumns pins the table as Alter and then Evolve leave it, and returns how its columns differ.
func (at *icebergPlace) changeColumns(ctx context.Context, e effects.ReplaceRows) ([]effects.ColumnChange, error) {
	original := at.pinned
	changes, err := at.alterations(ctx, e)
	if err == nil {
		at.pinned, err = at.pinned.Altered(changes)
	}
	if err == nil && e.Evolve && e.Rows != nil {
		err = at.evolve(ctx, e)
	}
	if err != nil || at.pinned == original {
		return nil, err
	}
	before, err := connector.NestedColumnsOf(original.Layout().Schema)
	after, failure := connector.NestedColumnsOf(at.pinned.Layout().Schema)
	return plans.ColumnChanges(before, after), errors.Join(err, failure)
}

// alterations translates Alter, and decides for each retyped column what becomes of its values.
func (at *icebergPlace) alterations(ctx context.Context, e effects.ReplaceRows) (changes []iceberg.Alteration, _ error) {
	s, err := at.shape()
	if err != nil {
		return nil, err
	}
	for _, c := range e.Alter {
		change := iceberg.Alteration{Column: c.Name}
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
			change.Values = iceberg.ReplacedValues
		} else if s.native.HasField(c.Name) {
			if filled, err := s.hasValues(ctx, at.pinned, nil, c.Name); err != nil {
				return nil, err
			} else if !filled {
				change.Values = iceberg.NoValues
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// evolve pins the table with the columns that the rows of an effect need.
func (at *icebergPlace) evolve(ctx context.Context, e effects.ReplaceRows) error {
	s, err := at.shape()
	if err != nil {
		return err
	}
	changes, err := at.pinned.Evolution(e.Rows.Schema(), func(column string) (bool, error) {
		if s.isKey(column) || slices.Contains(s.required, column) {
			return false, nil
		}
		filled, err := s.hasValues(ctx, at.pinned, nil, column)
		return !filled, err
	})
	if err == nil {
		at.pinned, err = at.pinned.Altered(changes)
	}
	return err
}

// hasValues tells whether one of some columns is not NULL in a row that matches where, which may be nil.
func (s shape) hasValues(ctx context.Context, table *iceberg.Table, where connector.Filter, columns ...string) (bool, error) {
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
