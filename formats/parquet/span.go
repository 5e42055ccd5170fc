package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A rowRange is a range of rows or values.
type rowRange struct{ from, to int }

func (s rowRange) len() int { return s.to - s.from }

// rowRanges ascend, and do not overlap.
type rowRanges []rowRange

func (all rowRanges) len() (n int) {
	for _, s := range all {
		n += s.len()
	}
	return n
}

// add adds a later span, as a part of the last if fewer than gap rows lie between.
func (all rowRanges) add(s rowRange, gap int) rowRanges {
	if n := len(all); n > 0 && s.from-all[n-1].to < gap {
		all[n-1].to = s.to
		return all
	}
	return append(all, s)
}

// take returns those rows of arr.
func (all rowRanges) take(mem memory.Allocator, arr arrow.Array) arrow.Array {
	if len(all) == 1 {
		return array.NewSlice(arr, int64(all[0].from), int64(all[0].to))
	}
	rows := make([]int32, 0, all.len())
	for _, s := range all {
		for row := s.from; row < s.to; row++ {
			rows = append(rows, int32(row))
		}
	}
	return column.Take(mem, arr, rows)
}
