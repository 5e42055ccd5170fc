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

// An edited is a piece after its hits, and the first rows that each of them changed.
type edited struct {
	rows    arrow.RecordBatch
	samples []sample
}

func (x edited) release() {
	release(x.rows)
	for _, s := range x.samples {
		s.rows.Release()
	}
}

type sample struct {
	rows    arrow.RecordBatch
	sampler *sampler
}

// A sampler shows the first [formats.SampleRows] rows that one search has changed.
type sampler struct {
	show  func(arrow.RecordBatch) // may be nil
	shown int64
}

func (s *sampler) offer(rows arrow.RecordBatch) {
	if s.show == nil || s.shown == formats.SampleRows {
		return
	}
	some := rows.NewSlice(0, min(formats.SampleRows-s.shown, rows.NumRows()))
	defer some.Release()
	s.shown += some.NumRows()
	s.show(some)
}

// copied yields what is left of the changed files.
func (e *editor) copied(yield func(arrow.RecordBatch, error) bool) {
	for x, err := range pieces(e.fetcher, e.toCopy(), e.everything(true), e.apply, edited.release) {
		for _, s := range x.samples {
			s.sampler.offer(s.rows)
		}
		more := x.rows == nil && err == nil || yield(x.rows, err)
		if x.release(); !more || err != nil {
			return
		}
	}
}

// toCopy leaves out the files that lose every row, once there are samples enough.
func (e *editor) toCopy() (tasks []*task) {
	var seen int64
	for _, file := range e.changed {
		if file.removed < file.rows || seen < formats.SampleRows {
			tasks = append(tasks, file.task)
		}
		seen += file.counts.Deleted + file.counts.Updated
	}
	return tasks
}

func (d *draft) everything(numbered bool) *selection {
	s := selectionOf(d.schema.Fields, formats.Request{Fields: upTo[int](len(d.schema.Fields)), Allocator: pool.Allocator})
	s.numbered = numbered
	return s
}

// An update gives new values to some rows of a piece.
type update struct {
	rows   []int32
	values arrow.RecordBatch // one row for each of rows
}

// apply returns a piece as its hits leave it.
func (e *editor) apply(p piece) (x edited, err error) {
	n := int(p.batch.NumRows())
	first, last := p.position(0), p.position(int32(n-1))
	var gone []int32
	var updates []update
	for _, h := range e.byLocation[p.task.location].hits {
		from, to := h.before(first), h.before(last+1)
		if from == to {
			continue
		}
		rows := h.rowsIn(p, to-from)
		x.samples = append(x.samples, sample{column.TakeBatch(pool.Allocator, p.batch, rows[:min(len(rows), formats.SampleRows)]), h.sampler})
		if h.with == nil {
			gone = append(gone, rows...)
			continue
		}
		values := h.with.NewSlice(int64(from), int64(to))
		defer values.Release()
		updates = append(updates, update{rows, values})
	}
	if gone == nil && updates == nil {
		p.batch.Retain()
		return edited{rows: p.batch}, nil
	}
	x.rows, err = assemble(p.batch, updates, gone)
	return x, err
}

// rowsIn returns the rows of a piece that h changes, given how many they are.
func (h hit) rowsIn(p piece, count int) []int32 {
	rows, row := make([]int32, count), int32(0)
	positions := h.positions.Iterator()
	positions.AdvanceIfNeeded(uint64(p.position(0)))
	for i := range rows {
		for position := int64(positions.Next()); p.position(row) < position; {
			row++
		}
		rows[i] = row
	}
	return rows
}

// before returns how many rows of h precede a position.
func (h hit) before(position int64) int {
	if position == 0 {
		return 0
	}
	return int(h.positions.Rank(uint64(position - 1)))
}

// without drops the elements at some places.
func without(rows, places []int32) []int32 {
	for _, place := range places {
		rows[place] = -1
	}
	return slices.DeleteFunc(rows, func(row int32) bool { return row < 0 })
}

// assemble returns batch without the rows that are gone, and with the values of the updates.
func assemble(batch arrow.RecordBatch, updates []update, gone []int32) (arrow.RecordBatch, error) {
	n := int(batch.NumRows())
	kept := without(upTo[int32](n), gone)
	columns := make([]arrow.Array, batch.NumCols())
	defer column.Release(columns)
	for i, arr := range batch.Columns() {
		parts, total := []arrow.Array{arr}, n
		var picks []int32 // for each row, where its value is among those of parts
		for _, u := range updates {
			for _, at := range u.values.Schema().FieldIndices(batch.ColumnName(i)) {
				if picks == nil {
					picks = upTo[int32](n)
				}
				for k, row := range u.rows {
					picks[row] = int32(total + k)
				}
				parts, total = append(parts, u.values.Column(at)), total+len(u.rows)
			}
		}
		if picks == nil {
			columns[i] = column.Take(pool.Allocator, arr, kept)
			continue
		}
		all, err := array.Concatenate(parts, pool.Zeroed(pool.Allocator))
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "column %q cannot take its new values: %v", batch.ColumnName(i), err)
		}
		columns[i] = column.Take(pool.Allocator, all, without(picks, gone))
		all.Release()
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(len(kept))), nil
}
