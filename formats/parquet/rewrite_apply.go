package parquet

import (
	"iter"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// editedBatches yields the rows of a row group with its changes applied. The caller releases the batches.
func (r *rewriter) editedBatches(changed rowGroupChanges) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		firstRow := int64(0)
		for batch, err := range r.readRowGroup(changed.groupIndex, r.allFields) {
			var edited arrow.RecordBatch
			if err == nil {
				edited, err = r.applyChanges(batch, firstRow, changed.changes)
				firstRow += batch.NumRows()
			}
			if !yield(edited, err) || err != nil {
				return
			}
		}
	}
}

// applyChanges returns a new batch with the changes that fall within batch. firstRow is the position
// of batch in its row group.
func (r *rewriter) applyChanges(batch arrow.RecordBatch, firstRow int64, changes []batchChange) (arrow.RecordBatch, error) {
	columns := slices.Clone(batch.Columns())
	for _, arr := range columns {
		arr.Retain()
	}
	defer column.Release(columns)
	var deleted []int32
	for _, change := range changes {
		rows, firstReplacement := change.within(firstRow, batch.NumRows())
		if len(rows) == 0 {
			continue
		}
		r.sampler.add(batch, rows)
		if !change.isUpdate {
			deleted = append(deleted, rows...)
			continue
		}
		var err error
		replacements := change.NewValues
		if replacements == nil {
			if replacements, err = r.edit.NewValuesOf(batch, rows); err != nil {
				return nil, err
			}
			defer replacements.Release()
			firstReplacement = 0
		}
		if err := r.updateRows(columns, rows, replacements, firstReplacement); err != nil {
			return nil, err
		}
	}
	updated := array.NewRecordBatch(r.schema, columns, batch.NumRows())
	if deleted == nil {
		return updated, nil
	}
	defer updated.Release()
	return column.TakeBatch(r.edit.Allocator, updated, rowsExcept(int(batch.NumRows()), deleted)), nil
}

// within returns the changed rows that lie among the numRows rows from firstRow on, counted from
// firstRow. It also returns how many changed rows come before them. The batches that are rewritten
// need not line up with those that were matched, because they have different columns.
func (c batchChange) within(firstRow, numRows int64) (rows []int32, before int) {
	shift := c.firstRow - firstRow
	before = sort.Search(len(c.Rows), func(i int) bool { return int64(c.Rows[i])+shift >= 0 })
	for _, row := range c.Rows[before:] {
		if int64(row)+shift >= numRows {
			break
		}
		rows = append(rows, int32(int64(row)+shift))
	}
	return rows, before
}

// rowsExcept returns the numbers from 0 to n-1 that are not in except, which must be ascending.
func rowsExcept(n int, except []int32) []int32 {
	rows := make([]int32, 0, n)
	for row := range int32(n) {
		if len(except) > 0 && except[0] == row {
			except = except[1:]
		} else {
			rows = append(rows, row)
		}
	}
	return rows
}

// updateRows replaces the given rows of columns with consecutive rows of replacements, starting at
// the index from. It appends the new values to each column, and then picks the old or the new value for each row.
func (r *rewriter) updateRows(columns []arrow.Array, rows []int32, replacements arrow.RecordBatch, from int) error {
	n := columns[0].Len()
	picks := rowsExcept(n, nil)
	for i, row := range rows {
		picks[row] = int32(n + i)
	}
	for k, values := range replacements.Columns() {
		i, err := column.Find(r.schema, replacements.ColumnName(k))
		if err != nil {
			return err
		}
		values = array.NewSlice(values, int64(from), int64(from+len(rows)))
		both, err := concatenate(r.edit.Allocator, columns[i], values)
		values.Release()
		if err != nil {
			return err
		}
		columns[i].Release()
		columns[i] = column.Take(r.edit.Allocator, both, picks)
		both.Release()
	}
	return nil
}

func concatenate(mem memory.Allocator, arrays ...arrow.Array) (arrow.Array, error) {
	all, err := array.Concatenate(arrays, pool.Zeroed(mem))
	if err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "the changed rows cannot be concatenated: %v", err)
	}
	return all, nil
}

// A sampler collects the first rows that change, as they were before the change, for Edit.Sample.
type sampler struct {
	mem   memory.Allocator
	show  func(arrow.RecordBatch)
	parts []arrow.RecordBatch
	rows  int
}

func (s *sampler) add(batch arrow.RecordBatch, rows []int32) {
	if n := min(len(rows), formats.MaxSampleRows-s.rows); n > 0 && s.show != nil {
		s.parts = append(s.parts, column.TakeBatch(s.mem, batch, rows[:n]))
		s.rows += n
	}
}

// flush passes the collected rows to Edit.Sample as one batch.
func (s *sampler) flush() (err error) {
	if s.rows == 0 {
		return nil
	}
	columns := make([]arrow.Array, s.parts[0].NumCols())
	defer column.Release(columns)
	for i := range columns {
		var arrays []arrow.Array
		for _, part := range s.parts {
			arrays = append(arrays, part.Column(i))
		}
		if columns[i], err = concatenate(s.mem, arrays...); err != nil {
			return err
		}
	}
	batch := array.NewRecordBatch(s.parts[0].Schema(), columns, int64(s.rows))
	defer batch.Release()
	s.show(batch)
	return nil
}

func (s *sampler) release() { releaseBatches(s.parts) }
