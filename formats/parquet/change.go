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

// editedBatches yields the rows of a group after its changes, in batches to be released.
func (r *rewriter) editedBatches(v rowGroupChanges) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		first := int64(0)
		for batch, err := range r.readRowGroup(v.groupIndex, r.allFields) {
			var out arrow.RecordBatch
			if err == nil {
				out, err = r.applyChanges(batch, first, v.changes)
				first += batch.NumRows()
			}
			if !yield(out, err) || err != nil {
				return
			}
		}
	}
}

// applyChanges makes those changes that fall in a batch, which starts at the given row.
func (r *rewriter) applyChanges(batch arrow.RecordBatch, first int64, changes []batchChange) (arrow.RecordBatch, error) {
	columns := slices.Clone(batch.Columns())
	for _, arr := range columns {
		arr.Retain()
	}
	defer column.Release(columns)
	var deleted []int32
	for _, c := range changes {
		rows, from := c.within(first, batch.NumRows())
		if len(rows) == 0 {
			continue
		}
		if r.sampler.add(batch, rows); c.With == nil {
			deleted = append(deleted, rows...)
		} else if err := r.updateRows(columns, rows, c.With, from); err != nil {
			return nil, err
		}
	}
	out := array.NewRecordBatch(r.schema, columns, batch.NumRows())
	if deleted == nil {
		return out, nil
	}
	defer out.Release()
	return column.TakeBatch(r.edit.Allocator, out, rowsExcept(int(batch.NumRows()), deleted)), nil
}

// within returns the rows of c that are among n from first on, counted from
// there, and how many precede them.
func (c batchChange) within(first, n int64) (rows []int32, from int) {
	shift := c.firstRow - first
	from = sort.Search(len(c.Rows), func(i int) bool { return int64(c.Rows[i])+shift >= 0 })
	for _, row := range c.Rows[from:] {
		if int64(row)+shift >= n {
			break
		}
		rows = append(rows, int32(int64(row)+shift))
	}
	return rows, from
}

// rowsExcept counts to n, leaving out the given rows, which ascend.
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

// updateRows replaces some rows of columns by those of with, starting at from.
func (r *rewriter) updateRows(columns []arrow.Array, rows []int32, with arrow.RecordBatch, from int) error {
	n := columns[0].Len()
	picks := rowsExcept(n, nil)
	for i, row := range rows {
		picks[row] = int32(n + i)
	}
	for k, values := range with.Columns() {
		i, err := column.Find(r.schema, with.ColumnName(k))
		if err != nil {
			return err
		}
		values = array.NewSlice(values, int64(from), int64(from+len(rows)))
		both, err := concatenate(r.edit.Allocator, columns[i], values)
		if values.Release(); err != nil {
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
		return nil, connector.Errorf(connector.ErrInvalid, "rows cannot be put together: %v", err)
	}
	return all, nil
}

// A sampler gathers the first rows that change, for Edit.Sample.
type sampler struct {
	mem   memory.Allocator
	show  func(arrow.RecordBatch)
	parts []arrow.RecordBatch
	rows  int
}

func (s *sampler) add(batch arrow.RecordBatch, rows []int32) {
	if n := min(len(rows), formats.SampleRows-s.rows); n > 0 && s.show != nil {
		s.parts, s.rows = append(s.parts, column.TakeBatch(s.mem, batch, rows[:n])), s.rows+n
	}
}

// flush shows the rows as one batch.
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
