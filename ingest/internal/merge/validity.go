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
func (v *Versions) Revised(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	keys, err := v.find(batch)
	if err != nil {
		return nil, err
	}
	placeOf, oldEnd := v.layout.places(batch), ranker(batch.Column(v.layout.To))
	return v.withValidity(batch, func(row int) (rank, bool) {
		if keys[row] < 0 {
			return null, false
		}
		end, isVersion := v.storedEnd(keys[row], placeOf(row))
		return end, isVersion && end != oldEnd(row)
	}), nil
}

// Removed returns the stored rows that are no longer versions: those that were
// withdrawn, and those that now only repeat the version before them.
func (v *Versions) Removed(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	keys, err := v.find(batch)
	if err != nil {
		return nil, err
	}
	placeOf := v.layout.places(batch)
	return rowsWhere(batch, func(row int) bool {
		if keys[row] < 0 {
			return false
		}
		_, isVersion := v.storedEnd(keys[row], placeOf(row))
		return !isVersion
	}), nil
}

// Pick returns the incoming rows that are versions, with their validity.
func (v *Versions) Pick(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return v.withValidity(batch, func(int) (rank, bool) {
		v.picked++
		return v.end(*v.sightings.at(v.picked - 1), v.picked-1)
	}), nil
}

// withValidity returns the rows that endOf accepts, with their From, To and Current set.
func (v *Versions) withValidity(batch arrow.RecordBatch, endOf func(row int) (rank, bool)) arrow.RecordBatch {
	ends := array.NewBuilder(memory.DefaultAllocator, batch.Column(v.layout.To).DataType())
	current := array.NewBooleanBuilder(memory.DefaultAllocator)
	rows := []int32{}
	for row := range int(batch.NumRows()) {
		if end, ok := endOf(row); ok {
			rows = append(rows, int32(row))
			appendRank(ends, end)
			current.Append(end == null)
		}
	}
	kept := column.TakeBatch(pool.Allocator, batch, rows)
	defer kept.Release()
	columns := slices.Clone(kept.Columns())
	columns[v.layout.From], columns[v.layout.To], columns[v.layout.Current] = columns[v.layout.Order], ends.NewArray(), current.NewArray()
	return array.NewRecordBatch(batch.Schema(), columns, kept.NumRows())
}

func appendRank(to array.Builder, r rank) {
	if r == null {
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
