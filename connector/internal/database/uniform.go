package database

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/arrowutil/column"
)

// isUniform reports whether an array has several rows, all with the same value. It returns false for types
// where that is slow to find out.
func isUniform(arr arrow.Array) bool {
	width, content := contentOf(arr)
	if n := arr.Len(); n < 2 || width == 0 {
		return false
	} else if arr.NullN() > 0 {
		return arr.NullN() == n
	} else if len(content) != n*width || !bytes.Equal(content[width:], content[:len(content)-width]) {
		return false
	}
	if text, ok := arr.(*array.String); ok {
		offsets := text.ValueOffsets()
		for i, offset := range offsets {
			if int(offset-offsets[0]) != i*width {
				return false
			}
		}
	}
	return true
}

// contentOf returns the length of an array's first value and the bytes of all its values. The length is 0 for
// an unsupported type.
func contentOf(arr arrow.Array) (width int, content []byte) {
	if arr.Len() == 0 {
		return 0, nil
	} else if text, ok := arr.(*array.String); ok {
		return text.ValueLen(0), text.ValueBytes()
	}
	dt, ok := arr.DataType().(arrow.FixedWidthDataType)
	if data := arr.Data(); ok && dt.BitWidth() >= 8 && data.Buffers()[1] != nil {
		return dt.Bytes(), data.Buffers()[1].Bytes()[data.Offset()*dt.Bytes():][:arr.Len()*dt.Bytes()]
	}
	return 0, nil
}

// A repeater builds arrays that repeat one value. Successive arrays with the same value share their memory.
type repeater struct{ last arrow.Array }

// of returns an array that repeats the value of one n times. The caller releases it.
func (r *repeater) of(one arrow.Array, n int) arrow.Array {
	if r.last == nil || r.last.Len() < n || !startsWith(r.last, one) {
		r.last = column.Take(memory.DefaultAllocator, one, make([]int32, n))
	}
	return array.NewSlice(r.last, 0, int64(n))
}

func startsWith(arr, one arrow.Array) bool {
	width, content := contentOf(arr)
	_, value := contentOf(one)
	return arr.IsNull(0) == one.IsNull(0) && bytes.Equal(content[:width], value)
}
