package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A bulk formats consecutive rows of an array, starting at first, as [Text] would: one row for each element of
// cells. It ignores NULLs. It returns a bit for each cell that it could not format.
type bulk func(t *tile, cells []span, first int, w wrap) (left uint64)

// bulkOf returns the bulk formatter for arr, or nil if its type has none.
func bulkOf(arr arrow.Array) bulk {
	if arr.NullN() == arr.Len() { // It may lack its buffers.
		return nil
	}
	switch arr := arr.(type) {
	case *array.Boolean:
		return truths(arr.Data().Buffers()[1].Bytes(), arr.Data().Offset())
	case *array.String:
		return verbatim(arr.ValueBytes(), arr.ValueOffsets())
	case *array.List:
		return listed(arr)
	}
	return numeric(arr)
}

func truths(bitmap []byte, offset int) bulk {
	return func(t *tile, cells []span, first int, _ wrap) uint64 {
		words := [2]span{spanOf(len(t.text), len("false"), bare), spanOf(len(t.text)+len("false"), len("true"), bare)}
		t.text = append(t.text, "falsetrue"...)
		set := bitsAt(bitmap, offset+first)
		for i := range cells {
			cells[i], set = words[set&1], set>>1
		}
		return 0
	}
}

func verbatim(data []byte, offsets []int32) bulk {
	return func(t *tile, cells []span, first int, w wrap) uint64 {
		ends := offsets[first+1:][:len(cells)]
		start, text := offsets[first], data[offsets[first]-offsets[0]:ends[len(ends)-1]-offsets[0]]
		shift := len(t.text) - int(start)
		t.text = append(pool.Grow(t.text, len(text)), text...)
		for i, end := range ends {
			if end < start { // The vector code would trust such offsets.
				return firstBits(len(cells))
			}
			cells[i], start = spanOf(int(start)+shift, int(end-start), w), end
		}
		return 0
	}
}
