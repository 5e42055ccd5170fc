package rowedit

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Update returns the Change that sets columns in the rows that an effect selects. Of the effect's Rows
// it keeps in memory the Match columns, and the new values only as long as they are few.
func Update(table Schema, effect effects.UpdateRows) (_ *Change, err error) {
	c := &Change{table: table}
	if c.updates, err = newAssignments(table, effect.Set); err != nil {
		return nil, err
	}
	switch {
	case effect.All:
		c.search = table.searchAll()
	case effect.Where != nil:
		c.search, err = table.searchWhere(effect.Where)
	default:
		err = c.readUpdateRows(effect)
	}
	if err != nil {
		return nil, err
	}
	c.search.request.BatchRows = c.updates.batchRows()
	return c, nil
}

// readUpdateRows reads the Rows of an update, which give the Change both its search and its new values.
func (c *Change) readUpdateRows(effect effects.UpdateRows) error {
	match := effect.Match
	if len(match) == 0 {
		match = c.table.key
	}
	fromRows := slices.DeleteFunc(slices.Clone(effect.Set), func(a effects.Assignment) bool { return a.From == "" })
	given, err := c.table.requestTypes(effect.Rows, match, fromRows)
	if err != nil {
		return err
	}
	matches, err := newMatchSet(c.table, given.Schema(), match)
	if err != nil {
		return err
	}
	given.Retain()
	values, err := renameColumns(observeBatches(given, given.Schema(), matches.add), fromRows)
	if err != nil {
		return err
	}
	defer values.Release()
	converted, err := c.table.convert(values)
	if err != nil {
		return err
	}
	defer converted.Release()
	if c.updates.perRow, err = storeRows(converted); err != nil {
		return err
	}
	c.owned = append(c.owned, c.updates.perRow)
	c.search = matches.search()
	return nil
}

// requestTypes has the columns of rows parsed as the table's types, as [plans.RequestColumns] does for
// the ones that assignments read, and [plans.RequestKeys] for those in match. The caller reads the result in place of rows.
func (s Schema) requestTypes(rows array.RecordReader, match []string, assignments []effects.Assignment) (array.RecordReader, error) {
	var matched, assigned connector.Columns // They have the names of the rows' columns, and the types of the table's.
	var declared []string
	for _, c := range s.columns() {
		isDeclared := slices.Contains(s.required, c.Name)
		if slices.Contains(match, c.Name) && rows.Schema().HasField(c.Name) {
			matched = append(matched, c)
			if isDeclared {
				declared = append(declared, c.Name)
			}
		}
		if i := slices.IndexFunc(assignments, func(a effects.Assignment) bool { return a.Column == c.Name }); i >= 0 {
			assigned = append(assigned, connector.Column{Name: assignments[i].From, Type: c.Type})
			if isDeclared {
				declared = append(declared, assignments[i].From)
			}
		}
	}
	all := slices.Concat(matched, assigned)
	// A column can be parsed in only one way. If it is needed in two types, it is parsed as neither, unless
	// one of them is a string.
	parsed := slices.DeleteFunc(assigned, func(c connector.Column) bool {
		return slices.ContainsFunc(all, func(other connector.Column) bool { return other.Name == c.Name && other.Type != c.Type })
	})
	if _, err := plans.RequestColumns(rows, parsed, declared); err != nil {
		return nil, err
	}
	return plans.RequestKeys(rows, all, declared)
}

// renameColumns returns the columns of rows that assignments read, under the names of the columns that
// they set. It takes over the caller's reference to rows, even if it fails.
func renameColumns(rows array.RecordReader, assignments []effects.Assignment) (array.RecordReader, error) {
	sources := make([]int, len(assignments))
	fields := make([]arrow.Field, len(assignments))
	for i, assignment := range assignments {
		var err error
		if sources[i], err = column.Find(rows.Schema(), assignment.From); err != nil {
			rows.Release()
			return nil, err
		}
		fields[i] = arrow.Field{Name: assignment.Column, Type: rows.Schema().Field(sources[i]).Type, Nullable: true}
	}
	schema := arrow.NewSchema(fields, nil)
	return mapBatches(rows, schema, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		columns := make([]arrow.Array, len(sources))
		for i, source := range sources {
			columns[i] = batch.Column(source)
		}
		return array.NewRecordBatch(schema, columns, batch.NumRows()), nil
	}), nil
}

// Sets reports whether the Change gives new values to a column of existing rows.
func (c *Change) Sets(name string) bool { return c.updates != nil && c.updates.columns.HasField(name) }

// An updateView shows some fields of the rows that an update selects, as they are before it and after it.
type updateView struct {
	updates   *assignments
	selection *search // It requests the fields that are shown, and those that select the rows.
	fields    []int
	schema    *arrow.Schema // of fields
}

func (c *Change) view(fields []int) updateView {
	shown := make([]arrow.Field, len(fields))
	for i, field := range fields {
		shown[i] = c.table.stored.Field(field)
	}
	return updateView{updates: c.updates, selection: c.search.alsoReading(fields), fields: fields, schema: arrow.NewSchema(shown, nil)}
}

// rowsOf returns the selected rows of a batch that v.selection has requested, or nil if there are none.
// The caller releases both results.
func (v updateView) rowsOf(batch arrow.RecordBatch) (before, after arrow.RecordBatch, _ error) {
	rows, givenRows, err := v.selection.find(batch)
	if len(rows) == 0 || err != nil {
		return nil, nil, err
	}
	values, err := v.updates.valuesFor(len(rows), givenRows)
	if err != nil {
		return nil, nil, err
	}
	defer values.Release()
	oldColumns, newColumns := make([]arrow.Array, len(v.fields)), make([]arrow.Array, len(v.fields))
	defer column.Release(oldColumns)
	for i, field := range v.fields {
		oldColumns[i] = column.Take(pool.Allocator, v.selection.columnOf(batch, field), rows)
		newColumns[i] = oldColumns[i]
		if name := v.schema.Field(i).Name; values.Schema().HasField(name) {
			newColumns[i] = columnNamed(values, name)
		}
	}
	count := int64(len(rows))
	return array.NewRecordBatch(v.schema, oldColumns, count), array.NewRecordBatch(v.schema, newColumns, count), nil
}

// scan calls use for each batch of table in which rows are selected. Its arguments are valid only during that call.
func (v updateView) scan(ctx context.Context, table formats.Table, use func(before, after arrow.RecordBatch) error) error {
	return scanInOrder(ctx, table, v.selection.request, func(batch arrow.RecordBatch) error {
		before, after, err := v.rowsOf(batch)
		if after == nil {
			return err
		}
		defer before.Release()
		defer after.Release()
		return use(before, after)
	})
}

// checkUpdatedKeys fails if an update gives a row a key that is NULL, or that another row has afterwards.
func (c *Change) checkUpdatedKeys(ctx context.Context, table formats.Table) error {
	updatedKeys, err := newKeySet(c.table)
	if err != nil {
		return err
	}
	err = c.view(updatedKeys.fields).scan(ctx, table, func(_, after arrow.RecordBatch) error {
		if err := updatedKeys.add(after); err != nil {
			return fmt.Errorf("a key must stay unique and not NULL, but among the updated rows, %w", err)
		}
		return nil
	})
	if err != nil || updatedKeys.count == 0 {
		return err
	}
	key, err := updatedKeys.search().except(c.search).firstMatch(ctx, table)
	if key != "" {
		return connector.Errorf(connector.ErrInvalid, "an updated row would have the same key as %s, which is not updated", key)
	}
	return err
}
