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

// toCarrier converts an array to a carrier type (see [Carrier]), and checks that its strings are UTF-8.
// The caller releases the result.
func toCarrier(arr arrow.Array, carrier arrow.DataType) (arrow.Array, error) {
	arr, err := column.Convert(pool.Allocator, arr, carrier)
	if err != nil {
		return nil, err
	}
	if err := checkUTF8(arr); err != nil {
		arr.Release()
		return nil, connector.Errorf(connector.ErrInvalid, "%w", err)
	}
	return arr, nil
}

// checkUTF8 refuses strings that are not UTF-8. DuckDB assumes that they are, without checking.
func checkUTF8(arr arrow.Array) (err error) {
	switch arr := arr.(type) {
	case *array.String:
		_, err = render.Strings(arr)
	case array.ExtensionArray:
		err = checkUTF8(arr.Storage())
	case array.ListLike:
		err = checkUTF8(arr.ListValues())
	case *array.Struct:
		for i := 0; i < arr.NumField() && err == nil; i++ {
			err = checkUTF8(arr.Field(i))
		}
	}
	return err
}

// encode copies n rows of an array, starting at the row first, into a vector. The array must have a carrier type.
func encode(v api.Vector, data arrow.ArrayData, first, n int) {
	if n == 0 {
		return
	}
	offset, buffers := data.Offset()+first, data.Buffers()
	switch dt := data.DataType().(type) {
	case *arrow.BooleanType:
		encodeBools(dataOf[bool](v, n), buffers[1].Bytes(), offset)
	case *arrow.StringType, *arrow.BinaryType, arrow.ExtensionType: // An extension type here is JSON, which is stored as strings.
		var text []byte
		if buffers[2] != nil {
			text = buffers[2].Bytes()
		}
		encodeStrings(v, arrow.GetData[int32](buffers[1].Bytes())[offset:offset+n+1], text)
	case *arrow.Decimal128Type:
		encodeDecimals(v, viewAs[int128](buffers[1].Bytes())[offset:offset+n], dt.Precision)
	case *arrow.ListType, *arrow.MapType: // Both DuckDB and Arrow store a map as a list of structs.
		encodeLists(v, arrow.GetData[int32](buffers[1].Bytes())[offset:offset+n+1], data.Children()[0])
	case *arrow.StructType:
		for i, child := range data.Children() {
			encode(api.StructVectorGetChild(v, api.IdxT(i)), child, offset, n)
		}
	case arrow.FixedWidthDataType:
		copy(dataOf[byte](v, n*dt.Bytes()), buffers[1].Bytes()[offset*dt.Bytes():])
	}
	if data.NullN() != 0 && buffers[0] != nil {
		encodeNulls(v, data.DataType(), buffers[0].Bytes(), offset, n)
	}
}

// viewAs reinterprets bytes as a slice of T, without copying them.
func viewAs[T any](b []byte) []T {
	var t T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(t)))
}

// encodeNulls marks as NULL the rows that are not set in an Arrow validity bitmap. DuckDB
// requires the fields of a NULL struct to be NULL too.
func encodeNulls(v api.Vector, dt arrow.DataType, valid []byte, offset, n int) {
	mask := bitmap(writableValidity(v), n)
	bitutil.BitmapAnd(mask, valid, 0, int64(offset), mask, 0, int64(n))
	if structType, ok := dt.(*arrow.StructType); ok {
		for i, f := range structType.Fields() {
			encodeNulls(api.StructVectorGetChild(v, api.IdxT(i)), f.Type, valid, offset, n)
		}
	}
}

func encodeBools(to []bool, bits []byte, offset int) {
	for i := range to {
		to[i] = bitutil.BitIsSet(bits, offset+i)
	}
}

// encodeDecimals stores each value in the integer type that DuckDB uses for its precision.
func encodeDecimals(v api.Vector, values []int128, precision int32) {
	switch n := len(values); {
	case precision <= 4:
		narrow(dataOf[int16](v, n), values)
	case precision <= 9:
		narrow(dataOf[int32](v, n), values)
	case precision <= 18:
		narrow(dataOf[int64](v, n), values)
	default:
		copy(dataOf[int128](v, n), values)
	}
}

func narrow[T int16 | int32 | int64](to []T, from []int128) {
	for i := range to {
		to[i] = T(from[i].low)
	}
}

func encodeLists(v api.Vector, offsets []int32, elements arrow.ArrayData) {
	first, count := int(offsets[0]), int(offsets[len(offsets)-1]-offsets[0])
	entries := dataOf[listEntry](v, len(offsets)-1)
	for i := range entries {
		entries[i] = listEntry{uint64(offsets[i] - offsets[0]), uint64(offsets[i+1] - offsets[i])}
	}
	if api.ListVectorReserve(v, api.IdxT(count)) != api.StateSuccess || api.ListVectorSetSize(v, api.IdxT(count)) != api.StateSuccess {
		panic("DuckDB has no room for the elements of a list")
	}
	encode(api.ListVectorGetChild(v), elements, first, count)
}

// encodeStrings copies strings into a vector with at most one call into C, in place of one for
// each string. It hands over all their text as a single string, which the vector then owns,
// and points the long strings into that copy.
func encodeStrings(v api.Vector, offsets []int32, text []byte) {
	values := dataOf[vectorString](v, len(offsets)-1)
	if !inlineStrings(values, offsets, text) {
		return
	}
	first := values[0] // DuckDB overwrites it with the combined string.
	api.UnsafeVectorAssignStringElementLen(v, 0, text[offsets[0]:offsets[len(values)]])
	base := values[0].address - uintptr(offsets[0])
	values[0] = first
	for i := range values {
		if values[i].length > inlineBytes {
			values[i].address = base + uintptr(offsets[i])
		}
	}
}

// inlineMasks[n] keeps the first n bytes of the prefix and address fields of a [vectorString].
var inlineMasks = func() (masks [inlineBytes + 1]struct {
	prefix uint32
	rest   uint64
}) {
	for n := range masks {
		masks[n].prefix, masks[n].rest = uint32(uint64(1)<<(8*min(n, 4))-1), uint64(1)<<(8*max(n-4, 0))-1
	}
	return masks
}()

// inlineStrings writes the length and the first 12 bytes of each string, and reports whether any
// string is longer. To avoid a branch on the length, it always loads 12 bytes and masks them.
func inlineStrings(values []vectorString, offsets []int32, text []byte) (hasLong bool) {
	var longest int32
	for i := range values {
		start, length := int(offsets[i]), offsets[i+1]-offsets[i]
		longest = max(longest, length)
		var head [inlineBytes]byte
		from := &head
		if start+inlineBytes <= len(text) {
			from = (*[inlineBytes]byte)(text[start:])
		} else {
			copy(head[:], text[start:])
		}
		mask, c := &inlineMasks[min(length, inlineBytes)], &values[i]
		c.length = uint32(length)
		binary.LittleEndian.PutUint32(c.prefix[:], binary.LittleEndian.Uint32(from[:4])&mask.prefix)
		c.address = uintptr(binary.LittleEndian.Uint64(from[4:]) & mask.rest)
	}
	return longest > inlineBytes
}
