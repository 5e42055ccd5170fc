package duck

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

// admit returns arr in the type of a carrier, for the caller to release.
func admit(arr arrow.Array, carrier arrow.DataType) (arrow.Array, error) {
	arr, err := column.Convert(pool.Allocator, arr, carrier)
	if err != nil {
		return nil, err
	}
	if err := checkText(arr); err != nil {
		arr.Release()
		return nil, connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return arr, nil
}

// checkText refuses strings that are not UTF-8, which DuckDB takes on trust.
func checkText(arr arrow.Array) (err error) {
	switch arr := arr.(type) {
	case *array.String:
		_, err = render.Strings(arr)
	case array.ExtensionArray:
		err = checkText(arr.Storage())
	case array.ListLike:
		err = checkText(arr.ListValues())
	case *array.Struct:
		for i := 0; i < arr.NumField() && err == nil; i++ {
			err = checkText(arr.Field(i))
		}
	}
	return err
}

// encode writes n rows of a carrier's data, from the row first on, to a vector.
func encode(v api.Vector, data arrow.ArrayData, first, n int) {
	if n == 0 {
		return
	}
	at, buffers := data.Offset()+first, data.Buffers()
	switch dt := data.DataType().(type) {
	case *arrow.BooleanType:
		encodeBools(dataOf[bool](v, n), buffers[1].Bytes(), at)
	case *arrow.StringType, *arrow.BinaryType, arrow.ExtensionType:
		var text []byte
		if buffers[2] != nil {
			text = buffers[2].Bytes()
		}
		encodeStrings(v, arrow.GetData[int32](buffers[1].Bytes())[at:at+n+1], text)
	case *arrow.Decimal128Type:
		encodeDecimals(v, cast[wide](buffers[1].Bytes())[at:at+n], dt.Precision)
	case *arrow.ListType, *arrow.MapType: // Both lay a map out as a list of structs.
		encodeLists(v, arrow.GetData[int32](buffers[1].Bytes())[at:at+n+1], data.Children()[0])
	case *arrow.StructType:
		for i, child := range data.Children() {
			encode(api.StructVectorGetChild(v, api.IdxT(i)), child, at, n)
		}
	case arrow.FixedWidthDataType:
		copy(dataOf[byte](v, n*dt.Bytes()), buffers[1].Bytes()[at*dt.Bytes():])
	}
	if data.NullN() != 0 && buffers[0] != nil {
		encodeNulls(v, data.DataType(), buffers[0].Bytes(), at, n)
	}
}

func cast[T any](b []byte) []T {
	var t T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(t)))
}

// encodeNulls adds NULLs to those of a vector. The fields of a NULL struct must be NULL too.
func encodeNulls(v api.Vector, dt arrow.DataType, valid []byte, at, n int) {
	mask := bitmap(writableValidity(v), n)
	bitutil.BitmapAnd(mask, valid, 0, int64(at), mask, 0, int64(n))
	if record, ok := dt.(*arrow.StructType); ok {
		for i, f := range record.Fields() {
			encodeNulls(api.StructVectorGetChild(v, api.IdxT(i)), f.Type, valid, at, n)
		}
	}
}

func encodeBools(to []bool, bits []byte, at int) {
	for i := range to {
		to[i] = bitutil.BitIsSet(bits, at+i)
	}
}

// encodeDecimals keeps of each value as many bytes as DuckDB does for its precision.
func encodeDecimals(v api.Vector, values []wide, precision int32) {
	switch n := len(values); {
	case precision <= 4:
		narrow(dataOf[int16](v, n), values)
	case precision <= 9:
		narrow(dataOf[int32](v, n), values)
	case precision <= 18:
		narrow(dataOf[int64](v, n), values)
	default:
		copy(dataOf[wide](v, n), values)
	}
}

func narrow[T int16 | int32 | int64](to []T, from []wide) {
	for i := range to {
		to[i] = T(from[i].low)
	}
}

func encodeLists(v api.Vector, offsets []int32, elements arrow.ArrayData) {
	first, count := int(offsets[0]), int(offsets[len(offsets)-1]-offsets[0])
	spans := dataOf[span](v, len(offsets)-1)
	for i := range spans {
		spans[i] = span{uint64(offsets[i] - offsets[0]), uint64(offsets[i+1] - offsets[i])}
	}
	if api.ListVectorReserve(v, api.IdxT(count)) != api.StateSuccess || api.ListVectorSetSize(v, api.IdxT(count)) != api.StateSuccess {
		panic("DuckDB has no room for the elements of a list")
	}
	encode(api.ListVectorGetChild(v), elements, first, count)
}

// encodeStrings makes one call of DuckDB in place of one for each string: it hands
// over the text of all as a single string, which the vector then owns, and points
// the long ones into that.
func encodeStrings(v api.Vector, offsets []int32, text []byte) {
	cells := dataOf[cell](v, len(offsets)-1)
	if !inlineStrings(cells, offsets, text) {
		return
	}
	kept := cells[0]
	api.UnsafeVectorAssignStringElementLen(v, 0, text[offsets[0]:offsets[len(cells)]])
	base := cells[0].address - uintptr(offsets[0])
	cells[0] = kept
	for i := range cells {
		if cells[i].length > inlineBytes {
			cells[i].address = base + uintptr(offsets[i])
		}
	}
}

// inlineMasks keep the first so many bytes of a cell's prefix and address.
var inlineMasks = func() (masks [inlineBytes + 1]struct {
	prefix uint32
	rest   uint64
}) {
	for n := range masks {
		masks[n].prefix, masks[n].rest = uint32(uint64(1)<<(8*min(n, 4))-1), uint64(1)<<(8*max(n-4, 0))-1
	}
	return masks
}()

// inlineStrings writes the length and first 12 bytes of each string, and tells whether
// any is longer. It loads 12 bytes whatever the length and masks them, with no branch on it.
func inlineStrings(cells []cell, offsets []int32, text []byte) (long bool) {
	var longest int32
	for i := range cells {
		start, length := int(offsets[i]), offsets[i+1]-offsets[i]
		longest = max(longest, length)
		var head [inlineBytes]byte
		from := &head
		if start+inlineBytes <= len(text) {
			from = (*[inlineBytes]byte)(text[start:])
		} else {
			copy(head[:], text[start:])
		}
		mask, c := &inlineMasks[min(length, inlineBytes)], &cells[i]
		c.length = uint32(length)
		binary.LittleEndian.PutUint32(c.prefix[:], binary.LittleEndian.Uint32(from[:4])&mask.prefix)
		c.address = uintptr(binary.LittleEndian.Uint64(from[4:]) & mask.rest)
	}
	return longest > inlineBytes
}
