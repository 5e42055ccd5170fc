package encode

import (
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// checkNoJSONNull fails if rows start to end of arr have the JSON value null in a place where
// NULL is also written as null. That is so in every array, and in the column itself if inJSON is true.
func checkNoJSONNull(arr arrow.Array, start, end int, inJSON bool) error {
	switch arr := arr.(type) {
	case *extensions.JSONArray:
		if !inJSON {
			return nil
		}
		for row := start; row < end; row++ {
			if arr.IsValid(row) && strings.TrimSpace(arr.Storage().(array.StringLike).Value(row)) == "null" {
				return errors.New("the JSON value null cannot be distinguished from NULL in this format")
			}
		}
	case *array.Map: // It is also ListLike, but its entries are not checked.
	case array.ListLike:
		if id := arr.ListValues().DataType().ID(); id != arrow.EXTENSION && !arrow.IsListLike(id) {
			return nil
		}
		for row := start; row < end; row++ {
			first, last := arr.ValueOffsets(row)
			if err := checkNoJSONNull(arr.ListValues(), int(first), int(last), true); err != nil && arr.IsValid(row) {
				return err
			}
		}
	}
	return nil
}

// withOwnElements returns a list array that has only the elements of the rows of arr. A slice
// shares the elements of the whole array, and every job would otherwise check all of them.
// The caller must release the result.
func withOwnElements(arr *array.List) arrow.Array {
	rows, firstRow := arr.Len(), arr.Data().Offset()
	if rows == 0 {
		arr.Retain()
		return arr
	}
	oldOffsets := arr.Offsets()[firstRow:][:rows+1]
	elements := array.NewSliceData(arr.ListValues().Data(), int64(oldOffsets[0]), int64(oldOffsets[rows]))
	defer elements.Release()

	offsetBuffer, offsets := pool.Buffer[int32](pool.Allocator, rows+1)
	defer offsetBuffer.Release()
	for i, offset := range oldOffsets {
		offsets[i] = offset - oldOffsets[0]
	}

	var validity *memory.Buffer
	if arr.NullN() > 0 {
		validity = memory.NewBufferBytes(make([]byte, (rows+7)/8))
		bitutil.CopyBitmap(arr.NullBitmapBytes(), firstRow, rows, validity.Bytes(), 0)
	}
	data := array.NewData(arr.DataType(), rows, []*memory.Buffer{validity, offsetBuffer}, []arrow.ArrayData{elements}, arr.NullN(), 0)
	defer data.Release()
	return array.NewListData(data)
}
