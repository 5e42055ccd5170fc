package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// Revised returns the stored versions whose end has changed, with their new validity.
func (h *History) Revised(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	keys, err := h.find(batch)
	if err != nil {
		return nil, err
	}
	orderOf, oldEnd := h.layout.rowOrders(batch), ranksOf(batch.Column(h.layout.To))
	return h.withValidity(batch, func(row int) (rank, bool) {
		if keys[row] < 0 {
			return nullRank, false
		}
		end, isVersion := h.storedEnd(keys[row], orderOf(row))
		return end, isVersion && end != oldEnd(row)
	}), nil
}

// Removed returns the stored rows that are no longer versions: those that were
// withdrawn, and those that now only repeat the version before them.
func (h *History) Removed(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	keys, err := h.find(batch)
	if err != nil {
		return nil, err
	}
	orderOf := h.layout.rowOrders(batch)
	return rowsWhere(batch, func(row int) bool {
		if keys[row] < 0 {
			return false
		}
		_, isVersion := h.storedEnd(keys[row], orderOf(row))
		return !isVersion
	}), nil
}

// NewVersions returns the incoming rows that are versions, with their validity. It must be given the same
// rows as AddIncoming was, in the same order.
func (h *History) NewVersions(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return h.withValidity(batch, func(int) (rank, bool) {
		position := h.emitted
		h.emitted++
		return h.end(*h.occurrences.at(position), position)
	}), nil
}

// withValidity returns the rows that endOf accepts, with their From, To and Current set.
func (h *History) withValidity(batch arrow.RecordBatch, endOf func(row int) (rank, bool)) arrow.RecordBatch {
	ends := array.NewBuilder(memory.DefaultAllocator, batch.Column(h.layout.To).DataType())
	current := array.NewBooleanBuilder(memory.DefaultAllocator)
	rows := []int32{}
	for row := range int(batch.NumRows()) {
		if end, ok := endOf(row); ok {
			rows = append(rows, int32(row))
			appendRank(ends, end)
			current.Append(end == nullRank)
		}
	}
	kept := column.TakeBatch(pool.Allocator, batch, rows)
	defer kept.Release()
	columns := slices.Clone(kept.Columns())
	columns[h.layout.From] = columns[h.layout.Order]
	columns[h.layout.To] = ends.NewArray()
	columns[h.layout.Current] = current.NewArray()
	return array.NewRecordBatch(batch.Schema(), columns, kept.NumRows())
}

func appendRank(to array.Builder, r rank) {
	if r == nullRank {
		to.AppendNull()
		return
	}
	switch b := to.(type) {
	case *array.Int64Builder:
		b.Append(r.number)
	case *array.Date32Builder:
		b.Append(arrow.Date32(r.number))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(r.number))
	}
}
