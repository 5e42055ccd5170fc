package iceberg

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/column"
	"github.com/berthdata/berth/internal/pool"
)

// An edited is a piece after its hits, and the first of its rows that they changed.
type edited struct{ rows, sample arrow.RecordBatch }

func (x edited) release() { release(x.rows); release(x.sample) }

// copied yields what is left of the changed files.
func (e *editor) copied(yield func(arrow.RecordBatch, error) bool) {
	unsampled := int64(formats.SampleRows)
	for x, err := range pieces(e.fetcher, e.toCopy(), e.everything(true), e.apply, edited.release) {
		if x.sample != nil && e.Sample != nil && unsampled > 0 {
			some := x.sample.NewSlice(0, min(unsampled, x.sample.NumRows()))
			unsampled -= some.NumRows()
			e.Sample(some)
			some.Release()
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
	for i, t := range e.changed {
		counts := e.result.Changed[i]
		if counts.Deleted < t.rows || seen < formats.SampleRows {
			tasks = append(tasks, t)
		}
		seen += counts.Deleted + counts.Updated
	}
	return tasks
}

func (d *draft) everything(numbered bool) *selection {
	s := selectionOf(d.schema.Fields, formats.Request{Fields: upTo[int](len(d.schema.Fields)), Allocator: pool.Allocator})
	s.numbered = numbered
	return s
}

func (e *editor) apply(p piece) (x edited, err error) {
	n := int(p.batch.NumRows())
	first, last := p.position(0), p.position(int32(n-1))
	picks := upTo[int32](n) // for each row, where its new values are among those of the piece and of updates
	var changed, gone []int32
	var updates []arrow.RecordBatch
	total, row := n, int32(0)
	for _, h := range e.hits[p.task] {
		from, to := h.before(first), h.before(last+1)
		if from == to {
			continue
		}
		positions := h.positions.Iterator()
		positions.AdvanceIfNeeded(uint64(first))
		for i := range to - from {
			for position := int64(positions.Next()); p.position(row) < position; {
				row++
			}
			if changed = append(changed, row); h.with == nil {
				gone = append(gone, row)
			} else {
				picks[row] = int32(total + i)
			}
		}
		if h.with != nil {
			updates, total = append(updates, h.with.NewSlice(int64(from), int64(to))), total+to-from
			defer updates[len(updates)-1].Release()
		}
	}
	if changed == nil {
		p.batch.Retain()
		return edited{rows: p.batch}, nil
	}
	x.sample = column.TakeBatch(pool.Allocator, p.batch, changed[:min(len(changed), formats.SampleRows)])
	x.rows, err = assemble(p.batch, updates, without(upTo[int32](n), gone), without(picks, gone))
	return x, err
}

// before returns how many rows of h precede a position.
func (h hit) before(position int64) int {
	if position == 0 {
		return 0
	}
	return int(h.positions.Rank(uint64(position - 1)))
}

// without drops the elements at some ascending places.
func without(rows, places []int32) []int32 {
	for _, place := range places {
		rows[place] = -1
	}
	return slices.DeleteFunc(rows, func(row int32) bool { return row < 0 })
}

// assemble takes the kept rows of batch. For a column that the updates have, it
// takes picks from that column followed by theirs.
func assemble(batch arrow.RecordBatch, updates []arrow.RecordBatch, kept, picks []int32) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, batch.NumCols())
	defer column.Release(columns)
	for i, arr := range batch.Columns() {
		parts := []arrow.Array{arr}
		for _, u := range updates {
			for _, at := range u.Schema().FieldIndices(batch.ColumnName(i)) {
				parts = append(parts, u.Column(at))
			}
		}
		if len(parts) == 1 {
			columns[i] = column.Take(pool.Allocator, arr, kept)
			continue
		} else if len(parts) != 1+len(updates) {
			return nil, connector.Errorf(connector.ErrInvalid, "the updates of one edit must all have the same columns")
		}
		all, err := array.Concatenate(parts, pool.Zeroed(pool.Allocator))
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "column %q cannot take its new values: %v", batch.ColumnName(i), err)
		}
		columns[i] = column.Take(pool.Allocator, all, picks)
		all.Release()
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(len(kept))), nil
}
