package structmap

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// sliceDecodeFunc reads lists into slices of elemType. Many slices share one allocation, so each
// has no spare capacity: appending to one cannot overwrite the next.
func sliceDecodeFunc(elemType reflect.Type, elemColumn *ColumnType) decodeFunc {
	decodeElements := newDecodeFunc(elemType, elemColumn)
	if decodeElements == nil {
		return nil
	}
	return func(arr arrow.Array, dst cells) *cellError {
		lists := arr.(array.ListLike)
		for row := 0; row < len(dst); {
			run := nextListRun(lists, dst, row)
			if bad := run.decode(elemType, decodeElements); bad != nil {
				return bad
			}
			row += len(run.dst)
		}
		return nil
	}
}

// A listRun is some consecutive lists whose elements are contiguous, and so can be decoded together.
type listRun struct {
	lists      array.ListLike
	firstRow   int
	dst        cells // one for each list
	start, end int64 // the range of the elements
}

// nextListRun returns the longest run that starts at firstRow.
func nextListRun(lists array.ListLike, dst cells, firstRow int) listRun {
	var start, end int64
	row := firstRow
	for ; row < len(dst); row++ {
		if dst[row] == nil {
			continue
		}
		from, to := lists.ValueOffsets(row)
		if start == end {
			start = from // The run has no elements yet.
		} else if from != end {
			break
		}
		end = to
	}
	return listRun{lists: lists, firstRow: firstRow, dst: dst[firstRow:row], start: start, end: end}
}

func (r listRun) decode(elemType reflect.Type, decodeElements decodeFunc) *cellError {
	values := array.NewSlice(r.lists.ListValues(), r.start, r.end)
	defer values.Release()
	storage := newArray(elemType, values.Len())
	elements := make(cells, values.Len()).pointAtElements(storage, elemType.Size())
	for i, cell := range r.dst {
		if cell == nil {
			continue
		}
		header := sliceHeader{data: storage} // An empty list is an empty slice, and not nil.
		if from, to := r.lists.ValueOffsets(r.firstRow + i); from < to {
			header = sliceHeader{data: elements[from-r.start], len: int(to - from), cap: int(to - from)}
		}
		*(*sliceHeader)(cell) = header
	}

	bad := decodeElements(values, elements)
	if bad == nil {
		return nil
	}
	// Find the list that has the bad element.
	for i, cell := range r.dst {
		if _, to := r.lists.ValueOffsets(r.firstRow + i); cell != nil && to > r.start+int64(bad.row) {
			return &cellError{r.firstRow + i, bad.reason}
		}
	}
	return nil
}
