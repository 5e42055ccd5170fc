package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A rowRange is the half-open interval [from, to) of rows.
type rowRange struct{ from, to int }

func (r rowRange) len() int { return r.to - r.from }

// rowRanges are in ascending order, and do not overlap.
type rowRanges []rowRange

// len returns the number of rows in all the ranges.
func (ranges rowRanges) len() (n int) {
	for _, r := range ranges {
		n += r.len()
	}
	return n
}

// add appends a later range. If fewer than minGap rows lie before it, it extends the last range instead.
func (ranges rowRanges) add(r rowRange, minGap int) rowRanges {
	if n := len(ranges); n > 0 && r.from-ranges[n-1].to < minGap {
		ranges[n-1].to = r.to
		return ranges
	}
	return append(ranges, r)
}

// take returns the rows of arr that lie in the ranges. The caller releases the result.
func (ranges rowRanges) take(mem memory.Allocator, arr arrow.Array) arrow.Array {
	if len(ranges) == 1 {
		return array.NewSlice(arr, int64(ranges[0].from), int64(ranges[0].to))
	}
	rows := make([]int32, 0, ranges.len())
	for _, r := range ranges {
		for row := r.from; row < r.to; row++ {
			rows = append(rows, int32(row))
		}
	}
	return column.Take(mem, arr, rows)
}
