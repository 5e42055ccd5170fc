package iceberg

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A sampler shows the first [formats.MaxSampleRows] rows that one search changes.
type sampler struct {
	show  func(arrow.RecordBatch) // may be nil
	shown int64
}

func (s *sampler) offer(rows arrow.RecordBatch) {
	if s.show == nil || s.shown == formats.MaxSampleRows {
		return
	}
	some := rows.NewSlice(0, min(formats.MaxSampleRows-s.shown, rows.NumRows()))
	defer some.Release()
	s.shown += some.NumRows()
	s.show(some)
}

// A sample is the first rows of a batch that one change affects, with their old values.
type sample struct {
	rows    arrow.RecordBatch
	sampler *sampler
}

// An editedBatch is a batch after its changes.
type editedBatch struct {
	rows    arrow.RecordBatch
	samples []sample
}

func (b editedBatch) release() {
	releaseBatch(b.rows)
	for _, s := range b.samples {
		s.rows.Release()
	}
}

// rewrittenRows is a batchSeq of the rows of the changed files, after their changes.
func (e *rowEditor) rewrittenRows(yield func(arrow.RecordBatch, error) bool) {
	selected := selectAll(e.columns)
	selected.withPositions, selected.BatchRows = true, e.batchRows
	for edited, err := range mapBatches(e.reader.data, e.filesToRead(), selected, e.applyChanges, editedBatch.release) {
		for _, s := range edited.samples {
			s.sampler.offer(s.rows)
		}
		more := true
		if edited.rows != nil || err != nil {
			more = yield(edited.rows, err)
		}
		edited.release()
		if !more || err != nil {
			return
		}
	}
}

// filesToRead leaves out a file that loses all its rows, unless some of them are needed as samples.
func (e *rowEditor) filesToRead() (tasks []*scanTask) {
	var changedRows int64
	for _, file := range e.files {
		if file.droppedRows < file.task.Count() || changedRows < formats.MaxSampleRows {
			tasks = append(tasks, file.task)
		}
		changedRows += file.report.Deleted + file.report.Updated
	}
	return tasks
}

// A rowUpdate gives new values to some rows of a batch.
type rowUpdate struct {
	rows   []int32
	values arrow.RecordBatch // one row for each of rows, with only the updated columns
}

// applyChanges applies the recorded changes that fall within a batch. It is called concurrently.
func (e *rowEditor) applyChanges(b fileBatch) (edited editedBatch, err error) {
	start, end := b.position(0), b.position(int32(b.rows.NumRows()-1))+1
	var deleted []int32
	var updates []rowUpdate
	for _, change := range e.byLocation[b.task.FilePath()].changes {
		from, to := change.countBefore(start), change.countBefore(end)
		if from == to {
			continue
		}
		rows := change.rowsIn(b, to-from)
		sampled := column.TakeBatch(pool.Allocator, b.rows, rows[:min(len(rows), formats.MaxSampleRows)])
		edited.samples = append(edited.samples, sample{rows: sampled, sampler: change.sampler})
		if !change.isUpdate {
			deleted = append(deleted, rows...)
			continue
		}
		var values arrow.RecordBatch
		if change.newValues != nil {
			values = change.newValues.NewSlice(int64(from), int64(to))
		} else if values, err = e.reloadValues(b.rows, rows); err != nil {
			return edited, err
		}
		defer values.Release()
		updates = append(updates, rowUpdate{rows: rows, values: values})
	}
	if deleted == nil && updates == nil {
		b.rows.Retain()
		return editedBatch{rows: b.rows}, nil
	}
	edited.rows, err = editBatch(b.rows, updates, deleted)
	return edited, err
}

// countBefore returns how many of the changed rows come before a position.
func (c rowChange) countBefore(position int64) int {
	if position == 0 {
		return 0
	}
	return int(c.positions.Rank(uint64(position - 1)))
}

// rowsIn returns the numbers of the changed rows within a batch, given how many there are.
func (c rowChange) rowsIn(b fileBatch, count int) []int32 {
	rows, row := make([]int32, count), int32(0)
	positions := c.positions.Iterator()
	positions.AdvanceIfNeeded(uint64(b.position(0)))
	for i := range rows {
		position := int64(positions.Next())
		for b.position(row) < position {
			row++
		}
		rows[i] = row
	}
	return rows
}

// editBatch returns a new batch that has the values of the updates, and lacks the deleted rows.
func editBatch(batch arrow.RecordBatch, updates []rowUpdate, deleted []int32) (arrow.RecordBatch, error) {
	n := int(batch.NumRows())
	kept := removeAt(sequence[int32](n), deleted)
	columns := make([]arrow.Array, batch.NumCols())
	defer column.Release(columns)
	for i, old := range batch.Columns() {
		// The new values are appended to the old ones, and indices says which value each row takes.
		parts, total := []arrow.Array{old}, n
		var indices []int32
		for _, u := range updates {
			for _, at := range u.values.Schema().FieldIndices(batch.ColumnName(i)) {
				if indices == nil {
					indices = sequence[int32](n)
				}
				for k, row := range u.rows {
					indices[row] = int32(total + k)
				}
				parts = append(parts, u.values.Column(at))
				total += len(u.rows)
			}
		}
		if indices == nil {
			columns[i] = column.Take(pool.Allocator, old, kept)
			continue
		}
		all, err := array.Concatenate(parts, pool.Zeroed(pool.Allocator))
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "column %q cannot take its new values: %v", batch.ColumnName(i), err)
		}
		columns[i] = column.Take(pool.Allocator, all, removeAt(indices, deleted))
		all.Release()
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(len(kept))), nil
}

// removeAt removes the elements at some positions, in place. No element may be negative.
func removeAt(indices, positions []int32) []int32 {
	for _, position := range positions {
		indices[position] = -1
	}
	return slices.DeleteFunc(indices, func(index int32) bool { return index < 0 })
}
