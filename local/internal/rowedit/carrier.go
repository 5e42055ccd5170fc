package rowedit

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A carrier completes the new rows of a [Merge] when the table has columns that they lack.
// Each new row gets the values of the old row that it is paired with, which is the row that it
// replaces. A new row that replaces none gets NULLs.
//
// The carrier joins the old and the new rows through temporary files, so that it holds neither in memory:
//
//  1. spoolNewRows writes the new rows to a file, which reveals their keys.
//  2. spoolOldValues finds the paired old rows and writes their values to a [valueStore].
//  3. completedRows reads the new rows back, and adds those values to them.
//
// New rows are numbered from 0, in the order in which they are read.
type carrier struct {
	schema        Schema
	missingFields []int // the fields of the table that the new rows lack, in ascending order

	// Rows are paired by their key, or else by being equal in matchFields.
	matchFields []int          // nil if rows are paired by key
	groups      rowGroups      // the new rows, grouped by matchFields
	unpaired    []atomic.Int32 // by group, how many new rows countPairs has yet to count

	newRows       *spool
	batchEnds     []int // for each batch in newRows, one more than the number of its last row
	newRowCount   int
	values        *valueStore
	carriedCounts []int64 // for each of missingFields, how many values are carried over
}

func newCarrier(schema Schema, missingFields, matchFields []int) *carrier {
	return &carrier{schema: schema, missingFields: missingFields, matchFields: matchFields, carriedCounts: make([]int64, len(missingFields))}
}

func (c *carrier) close() {
	if c.newRows != nil {
		c.newRows.close()
	}
	if c.values != nil {
		c.values.close()
	}
}

// spoolNewRows reads rows to their end.
func (c *carrier) spoolNewRows(ctx context.Context, rows array.RecordReader) (err error) {
	if c.newRows, err = newSpool(rows.Schema()); err != nil {
		return err
	}
	for rows.Next() {
		batch := rows.RecordBatch()
		if batch.NumRows() == 0 {
			continue
		}
		c.newRowCount += int(batch.NumRows())
		c.batchEnds = append(c.batchEnds, c.newRowCount)
		if err := cmp.Or(context.Cause(ctx), c.newRows.write(batch)); err != nil {
			return err
		}
		if c.matchFields != nil {
			if err := c.groups.add(c.matchColumns(batch)); err != nil {
				return err
			}
		}
	}
	c.unpaired = make([]atomic.Int32, len(c.groups.sizes))
	for group, size := range c.groups.sizes {
		c.unpaired[group].Store(size)
	}
	return rows.Err()
}

// matchColumns returns the columns of a batch of old or new rows that hold matchFields.
func (c *carrier) matchColumns(batch arrow.RecordBatch) (columns []arrow.Array) {
	for _, field := range c.matchFields {
		columns = append(columns, columnNamed(batch, c.schema.stored.Field(field).Name))
	}
	return columns
}

// countPairs is the [pairCounter] for rows that are paired by matchFields. It counts each new
// row at most once over all calls, and is safe for concurrent use.
func (c *carrier) countPairs(batch arrow.RecordBatch, rows []int32) (count int, _ error) {
	groups, err := c.groups.find(c.matchColumns(batch), rows)
	for _, group := range groups {
		if group < 0 { // No new row equals this old row.
			continue
		}
		if remaining := c.unpaired[group].Add(-1); remaining >= 0 {
			count++
		}
	}
	return count, err
}

// spoolOldValues reads the old rows that candidates finds, in the table's order, and stores the
// values of the old rows that are paired with a new row.
func (c *carrier) spoolOldValues(ctx context.Context, table formats.Table, candidates *search) (err error) {
	var fields []arrow.Field
	for _, field := range c.missingFields {
		fields = append(fields, c.schema.stored.Field(field))
	}
	if c.values, err = newValueStore(fields, c.newRowCount); err != nil {
		return err
	}
	candidates = candidates.alsoReading(slices.Concat(c.matchFields, c.missingFields))
	return scanInOrder(ctx, table, candidates.request, func(batch arrow.RecordBatch) error {
		return c.spoolOldBatch(candidates, batch)
	})
}

func (c *carrier) spoolOldBatch(candidates *search, batch arrow.RecordBatch) error {
	var values []arrow.Array
	for _, field := range c.missingFields {
		values = append(values, candidates.columnOf(batch, field))
	}
	// The partner of an old row is a new row if pairing is by key, and otherwise a group of new rows.
	found, partners, err := candidates.find(batch)
	if err == nil && c.matchFields != nil {
		partners, err = c.groups.find(c.matchColumns(batch), found)
	}
	if err != nil {
		return err
	}
	var oldRows []int32
	newRows := array.NewInt32Builder(pool.Zeroed(pool.Allocator))
	defer newRows.Release()
	for i, oldRow := range found {
		// An old row with only NULLs does not use up a new row. So among equal rows those that
		// have values are paired first, and the fewest values are lost.
		hasValue := slices.ContainsFunc(values, func(arr arrow.Array) bool { return arr.IsValid(int(oldRow)) })
		if partners[i] < 0 || !hasValue {
			continue
		}
		newRow := partners[i]
		if c.matchFields != nil {
			newRow = c.groups.take(partners[i])
		}
		// If several old rows have one key, the first is used here, and the merge fails later.
		if newRow >= 0 && c.values.reserve(newRow) {
			oldRows = append(oldRows, oldRow)
			newRows.Append(newRow)
		}
	}
	if len(oldRows) == 0 {
		return nil
	}
	columns := []arrow.Array{newRows.NewArray()}
	for i, arr := range values {
		c.carriedCounts[i] += countNonNull(arr, oldRows)
		columns = append(columns, column.Take(pool.Allocator, arr, oldRows))
	}
	defer column.Release(columns)
	return c.values.write(columns)
}

// completedRows returns the new rows with all of the table's columns.
func (c *carrier) completedRows(ctx context.Context) (array.RecordReader, error) {
	if err := c.values.splitIntoWindows(ctx, c.batchEnds); err != nil {
		return nil, err
	}
	rows, err := c.newRows.read()
	if err != nil {
		return nil, err
	}
	nextRow := 0
	return mapBatches(rows, c.schema.stored, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		firstRow := nextRow
		nextRow += int(batch.NumRows())
		return c.completeBatch(batch, firstRow)
	}), nil
}

// completeBatch adds the carried values to the batch of new rows that starts at firstRow.
func (c *carrier) completeBatch(batch arrow.RecordBatch, firstRow int) (arrow.RecordBatch, error) {
	if err := c.values.seek(firstRow); err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, c.schema.stored.NumFields())
	defer column.Release(columns)
	for i, field := range c.schema.stored.Fields() {
		missing, isMissing := slices.BinarySearch(c.missingFields, i)
		if !isMissing {
			columns[i] = columnNamed(batch, field.Name)
			columns[i].Retain()
			continue
		}
		columns[i] = c.values.take(missing, firstRow, int(batch.NumRows()))
		if columns[i].NullN() > 0 && c.schema.isRequired(field) {
			return nil, missingColumnError(field.Name)
		}
	}
	return array.NewRecordBatch(c.schema.stored, columns, batch.NumRows()), nil
}
