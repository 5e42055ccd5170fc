package rowedit

import (
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/arrowutil/keys"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Append returns the Change that adds rows to the end of a table. It streams the rows, and
// keeps only their keys.
func Append(table Schema, given array.RecordReader) (_ *Change, err error) {
	c := new(Change)
	if len(table.key) > 0 {
		if c.newKeys, err = newKeySet(table); err != nil {
			return nil, err
		}
	}
	rows, err := table.cast(given)
	if err != nil {
		return nil, err
	}
	if err := table.checkRequiredColumns(rows.Schema()); err != nil {
		rows.Release()
		return nil, err
	}
	c.owned = append(c.owned, rows)
	c.newRows = func() (array.RecordReader, error) {
		rows.Retain()
		return mapBatches(rows, table.stored, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
			if c.newKeys != nil {
				if err := c.newKeys.add(batch); err != nil {
					return nil, err
				}
			}
			return table.fillMissingColumns(batch), nil
		}), nil
	}
	return c, nil
}

// Upsert returns the Change that updates the rows whose keys the table has, and appends the
// others. It reads all the rows into memory, since the table needs them in its own order.
func Upsert(table Schema, given array.RecordReader) (*Change, error) {
	wantedKeys, err := newKeySet(table)
	if err != nil {
		return nil, err
	}
	rows, err := table.cast(given)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	all, err := readAll(rows)
	if err != nil {
		return nil, err
	}
	if err := wantedKeys.add(all); err != nil {
		all.Release()
		return nil, err
	}
	c := changeByKeys(wantedKeys)
	values := SelectColumns(all, func(name string) bool { return !table.isKey(name) })
	c.updates = &assignments{columns: values.Schema(), perRow: memoryStore{values}}
	c.owned = append(c.owned, all, values)
	c.newRows = func() (array.RecordReader, error) { return unmatchedRows(table, all, c.matched) }
	return c, nil
}

// unmatchedRows returns the rows of an upsert whose keys the table lacks, with all of the table's columns.
func unmatchedRows(table Schema, all arrow.RecordBatch, matched []atomic.Bool) (array.RecordReader, error) {
	var unmatched []int32
	for row := range matched {
		if !matched[row].Load() {
			unmatched = append(unmatched, int32(row))
		}
	}
	if len(unmatched) == 0 {
		return array.NewRecordReader(table.stored, nil)
	}
	if err := table.checkRequiredColumns(all.Schema()); err != nil {
		return nil, err
	}
	taken := column.TakeBatch(pool.Allocator, all, unmatched)
	defer taken.Release()
	complete := table.fillMissingColumns(taken)
	defer complete.Release()
	return array.NewRecordReader(table.stored, []arrow.RecordBatch{complete})
}

// DeleteKeys returns the Change that deletes the rows with the given keys. It refuses a key
// that is NULL or repeated, and ignores a key that the table's types cannot hold.
func DeleteKeys(table Schema, given array.RecordReader) (*Change, error) {
	keyColumns := slices.DeleteFunc(table.columns(), func(c connector.Column) bool { return !table.isKey(c.Name) })
	given, err := plans.RequestKeys(given, keyColumns, table.required)
	if err != nil {
		return nil, err
	}
	if err := plans.CheckKeyTypes(given.Schema(), table.declared, table.key); err != nil {
		return nil, err
	}
	wantedKeys, err := newKeySet(table)
	if err != nil {
		return nil, err
	}
	unconvertedKeys, err := keys.New(given.Schema(), table.key) // It also checks the keys that wantedKeys ignores.
	if err != nil {
		return nil, err
	}
	for given.Next() {
		if err := unconvertedKeys.Add(given.RecordBatch()); err != nil {
			return nil, err
		}
		batch := reorderColumns(given.RecordBatch(), wantedKeys.columns)
		err := wantedKeys.addConvertible(batch)
		batch.Release()
		if err != nil {
			return nil, err
		}
	}
	if err := given.Err(); err != nil {
		return nil, err
	}
	return changeByKeys(wantedKeys), nil
}

// DeleteWhere returns the Change that deletes the rows for which filter is true.
func DeleteWhere(table Schema, filter connector.Filter) (*Change, error) {
	matching, err := table.searchWhere(filter)
	if err != nil {
		return nil, err
	}
	return &Change{search: matching}, nil
}

// DeleteAll returns the Change that deletes every row.
func DeleteAll(table Schema) *Change { return &Change{search: table.searchAll()} }

// DeletesAll reports whether the Change is one that [DeleteAll] has returned.
func (c *Change) DeletesAll() bool { return c.IsDelete() && c.search.isAll }

// DeleteMatching returns the Change that deletes the rows which equal one of the given rows in the columns of match.
func DeleteMatching(table Schema, given array.RecordReader, match []string) (*Change, error) {
	given, err := table.requestTypes(given, match, nil)
	if err != nil {
		return nil, err
	}
	matches, err := newMatchSet(table, given.Schema(), match)
	if err != nil {
		return nil, err
	}
	matches.allowRepeats = true
	for given.Next() {
		if err := matches.add(given.RecordBatch()); err != nil {
			return nil, err
		}
	}
	if err := given.Err(); err != nil {
		return nil, err
	}
	return &Change{search: matches.search()}, nil
}

func changeByKeys(wantedKeys *keySet) *Change {
	return &Change{search: wantedKeys.search(), matched: make([]atomic.Bool, wantedKeys.count)}
}
