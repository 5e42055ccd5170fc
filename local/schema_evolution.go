package local

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/plans"
)

// changeColumns applies the Alter and then the Evolve of an effect to a pinned table. It returns the
// altered table and a list of the changes. The new columns are committed by that table's next merge.
func changeColumns(ctx context.Context, original formats.Merger, table Table, e effects.ReplaceRows) (formats.Merger, []effects.ColumnChange, error) {
	requested, err := requestedAlterations(ctx, original, table, e)
	if err != nil {
		return nil, nil, err
	}
	altered, err := original.Altered(requested)
	if err != nil {
		return nil, nil, err
	}
	var evolved []formats.Alteration
	if e.Evolve && e.Rows != nil {
		if evolved, err = evolvingAlterations(ctx, altered, table, e.Rows.Schema()); err != nil {
			return nil, nil, err
		}
		if altered, err = altered.Altered(evolved); err != nil {
			return nil, nil, err
		}
	}
	if len(requested)+len(evolved) == 0 {
		return altered, nil, nil
	}
	before, beforeErr := connector.NestedColumnsOf(original.Layout().Schema)
	after, afterErr := connector.NestedColumnsOf(altered.Layout().Schema)
	return altered, plans.ColumnChanges(before, after), errors.Join(beforeErr, afterErr)
}

// requestedAlterations translates e.Alter. For each column that gets another type, it decides
// what becomes of the existing values.
func requestedAlterations(ctx context.Context, merger formats.Merger, table Table, e effects.ReplaceRows) (alterations []formats.Alteration, _ error) {
	schema, err := snapshotSchema(merger, table)
	if err != nil {
		return nil, err
	}
	for _, change := range e.Alter {
		alteration := formats.Alteration{Column: change.Name}
		if isDrop := change.To == (connector.Type{}); isDrop {
			if schema.IsConfigured(change.Name) {
				return nil, connector.Errorf(connector.ErrInvalid,
					"the column %q cannot be dropped, since the table's configuration names it in its key or columns; remove it there first", change.Name)
			}
			alterations = append(alterations, alteration)
			continue
		}
		if err := change.To.Validate(); err != nil {
			return nil, err
		}
		alteration.Type = change.To.Arrow()
		// If all rows are replaced, an old value survives only if it is carried over to a new row that lacks the column.
		newRowsLackColumn := e.Rows != nil && !e.Rows.Schema().HasField(change.Name)
		if e.All && !newRowsLackColumn {
			alteration.Values = formats.ReplacedValues
		} else if schema.Declared().HasField(change.Name) {
			hasValues, err := schema.HasValues(ctx, merger, nil, change.Name)
			if err != nil {
				return nil, err
			}
			if !hasValues {
				alteration.Values = formats.NoValues
			}
		}
		alterations = append(alterations, alteration)
	}
	return alterations, nil
}

// evolvingAlterations returns the alterations that a table needs to take rows of a schema. A column
// takes the type of the rows only if it holds nothing but NULLs, and is not configured.
func evolvingAlterations(ctx context.Context, merger formats.Merger, table Table, rows *arrow.Schema) ([]formats.Alteration, error) {
	schema, err := snapshotSchema(merger, table)
	if err != nil {
		return nil, err
	}
	isBlank := func(name string) (bool, error) {
		if schema.IsConfigured(name) {
			return false, nil
		}
		hasValues, err := schema.HasValues(ctx, merger, nil, name)
		return !hasValues, err
	}
	return merger.Evolution(rows, isBlank)
}
