package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// A bulkFunc formats consecutive rows of an array as [Text] would, starting at the row first. It appends their
// text to the tile, and sets one span in cells for each row. It does not look at which rows are NULL. Its result
// has a bit set for each row that it did not format.
type bulkFunc func(t *tile, cells []span, first int, w wrap) (declined uint64)

// bulkOf returns the bulk formatter for arr, or nil if its type has none.
func bulkOf(arr arrow.Array) bulkFunc {
	if arr.NullN() == arr.Len() { // An array of only NULLs may have no buffers.
		return nil
	}
	switch arr := arr.(type) {
	case *array.Boolean:
		return bulkBools(arr.Data().Buffers()[1].Bytes(), arr.Data().Offset())
	case *array.String:
		return bulkStrings(arr.ValueBytes(), arr.ValueOffsets())
	case *array.List:
		return bulkLists(arr)
	}
	return bulkVector(arr)
}

func bulkBools(bitmap []byte, offset int) bulkFunc {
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

func bulkStrings(data []byte, offsets []int32) bulkFunc {
	return func(t *tile, cells []span, first int, w wrap) uint64 {
		ends := offsets[first+1:][:len(cells)]
		start, text := offsets[first], data[offsets[first]-offsets[0]:ends[len(ends)-1]-offsets[0]]
		shift := len(t.text) - int(start)
		t.text = append(pool.Grow(t.text, len(text)), text...)
		for i, end := range ends {
			if end < start { // The offsets are corrupt, and the vector code would read out of bounds.
				return firstBits(len(cells))
			}
			cells[i], start = spanOf(int(start)+shift, int(end-start), w), end
		}
		return 0
	}
}
