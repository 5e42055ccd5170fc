package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/column"
	"github.com/berthdata/berth/internal/pool"
)

// Stored returns the rows of the table that stay, with their validity as it now is.
func (v *Versions) Stored(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	all, err := v.sight(batch, false)
	if err != nil {
		return nil, err
	}
	oldEnd := ranker(batch.Column(v.fields.To))
	return v.validate(batch, func(row int) (rank, bool) {
		if all[row].key < 0 {
			return oldEnd(row), true
		}
		return v.end(all[row], -1)
	}), nil
}

// Pick returns the incoming rows that are versions, with their validity.
func (v *Versions) Pick(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	return v.validate(batch, func(int) (rank, bool) {
		v.picked++
		return v.end(*v.sightings.at(v.picked - 1), v.picked-1)
	}), nil
}

// validate keeps the rows that have an end, which may be null.
func (v *Versions) validate(batch arrow.RecordBatch, endOf func(row int) (rank, bool)) arrow.RecordBatch {
	ends := array.NewBuilder(memory.DefaultAllocator, batch.Column(v.fields.To).DataType())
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
	columns[v.fields.From], columns[v.fields.To], columns[v.fields.Current] = columns[v.fields.Order], ends.NewArray(), current.NewArray()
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
