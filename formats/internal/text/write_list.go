package text

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// trimmed returns arr with only the elements of its own rows. A slice shares those
// of the whole array, and each job would check them all again.
func trimmed(arr *array.List) arrow.Array {
	rows, at := arr.Len(), arr.Data().Offset()
	if rows == 0 {
		arr.Retain()
		return arr
	}
	old := arr.Offsets()[at:][:rows+1]
	elements := array.NewSliceData(arr.ListValues().Data(), int64(old[0]), int64(old[rows]))
	defer elements.Release()
	buffer, offsets := pool.Buffer[int32](pool.Allocator, rows+1)
	defer buffer.Release()
	for i, offset := range old {
		offsets[i] = offset - old[0]
	}
	var valid *memory.Buffer
	if arr.NullN() > 0 {
		valid = memory.NewBufferBytes(make([]byte, (rows+7)/8))
		bitutil.CopyBitmap(arr.NullBitmapBytes(), at, rows, valid.Bytes(), 0)
	}
	data := array.NewData(arr.DataType(), rows, []*memory.Buffer{valid, buffer}, []arrow.ArrayData{elements}, arr.NullN(), 0)
	defer data.Release()
	return array.NewListData(data)
}
