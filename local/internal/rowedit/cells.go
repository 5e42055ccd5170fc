package rowedit

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A cellEncoding turns cells into bytes that are the same only for equal values of one type. NULL
// equals NULL, and NaN equals NaN. No cell's bytes are a prefix of another's, so a row is encoded by
// appending its cells. The type must pass [isEncodable].
type cellEncoding struct {
	signedZeros bool // -0 differs from 0; otherwise they are equal, as in a filter
}

// exactCells is the encoding that a [cellDecoder] reverses.
var exactCells = cellEncoding{signedZeros: true}

// The first byte of each cell.
const (
	nullCell = iota
	validCell
)

// isEncodable reports whether a [cellEncoding] takes a type. It takes the Arrow type of every
// [connector.Type], and every type that a table format stores.
func isEncodable(dt arrow.DataType) bool {
	switch dt := dt.(type) {
	case arrow.ExtensionType:
		return isEncodable(dt.StorageType())
	case *arrow.StructType, *arrow.ListType, *arrow.MapType:
		fields := dt.(arrow.NestedType).Fields()
		return !slices.ContainsFunc(fields, func(field arrow.Field) bool { return !isEncodable(field.Type) })
	case *arrow.DictionaryType:
		return false
	case *arrow.StringType, *arrow.BinaryType, arrow.FixedWidthDataType:
		return true
	}
	return false
}

func (e cellEncoding) appendRow(dst []byte, columns []arrow.Array, row int) []byte {
	for _, arr := range columns {
		dst = e.appendCell(dst, arr, row)
	}
	return dst
}

func (e cellEncoding) appendCell(dst []byte, arr arrow.Array, row int) []byte {
	if extension, ok := arr.(array.ExtensionArray); ok {
		arr = extension.Storage()
	}
	if arr.IsNull(row) {
		return append(dst, nullCell)
	}
	dst = append(dst, validCell)
	switch arr := arr.(type) {
	case *array.String:
		return append(binary.AppendUvarint(dst, uint64(len(arr.Value(row)))), arr.Value(row)...)
	case *array.Binary:
		return append(binary.AppendUvarint(dst, uint64(len(arr.Value(row)))), arr.Value(row)...)
	case *array.Boolean:
		if arr.Value(row) {
			return append(dst, 1)
		}
		return append(dst, 0)
	case *array.Float32:
		return binary.NativeEndian.AppendUint32(dst, math.Float32bits(float32(e.canonical(float64(arr.Value(row))))))
	case *array.Float64:
		return binary.NativeEndian.AppendUint64(dst, math.Float64bits(e.canonical(arr.Value(row))))
	case *array.Struct:
		for i := range arr.NumField() {
			dst = e.appendCell(dst, arr.Field(i), row)
		}
		return dst
	case array.ListLike:
		start, end := arr.ValueOffsets(row)
		dst = binary.AppendUvarint(dst, uint64(end-start))
		for i := start; i < end; i++ {
			dst = e.appendCell(dst, arr.ListValues(), int(i))
		}
		return dst
	}
	// Every other type has a fixed width. Arrow keeps its values in buffer 1, after the validity bitmap.
	data, width := arr.Data(), arr.DataType().(arrow.FixedWidthDataType).Bytes()
	start := (data.Offset() + row) * width
	return append(dst, data.Buffers()[1].Bytes()[start:start+width]...)
}

// canonical returns the same bits for all the floats that are equal.
func (e cellEncoding) canonical(v float64) float64 {
	switch {
	case math.IsNaN(v):
		return math.NaN()
	case v == 0 && !e.signedZeros:
		return 0
	}
	return v
}

// A cellDecoder builds an array from cells that [exactCells] has encoded. The array is on the Go heap.
// The caller must keep the encoded cells under 2 GiB in all, which is what Arrow's offsets can address.
type cellDecoder struct {
	typ     arrow.DataType
	storage arrow.DataType // differs from typ only for an extension type

	length, nulls int
	validity      []byte
	offsets       []int32 // of a string, a binary, a list or a map
	values        []byte
	children      []*cellDecoder
}

func newCellDecoder(dt arrow.DataType) *cellDecoder {
	d := &cellDecoder{typ: dt, storage: dt, offsets: []int32{0}}
	if extension, ok := dt.(arrow.ExtensionType); ok {
		d.storage = extension.StorageType()
	}
	if nested, ok := d.storage.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			d.children = append(d.children, newCellDecoder(field.Type))
		}
	}
	return d
}

// add decodes the cell at the start of src, and returns the bytes after it.
func (d *cellDecoder) add(src []byte) []byte {
	if src[0] == nullCell {
		d.addNull()
		return src[1:]
	}
	src = src[1:]
	switch dt := d.storage.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		size, n := binary.Uvarint(src)
		d.values, src = append(d.values, src[n:][:size]...), src[n:][size:]
		d.offsets = append(d.offsets, int32(len(d.values)))
	case *arrow.BooleanType:
		d.values, src = appendBit(d.values, d.length, src[0] == 1), src[1:]
	case *arrow.StructType:
		for _, field := range d.children {
			src = field.add(src)
		}
	case arrow.ListLikeType:
		count, n := binary.Uvarint(src)
		src = src[n:]
		for range count {
			src = d.children[0].add(src)
		}
		d.offsets = append(d.offsets, int32(d.children[0].length))
	case arrow.FixedWidthDataType:
		d.values, src = append(d.values, src[:dt.Bytes()]...), src[dt.Bytes():]
	}
	d.validity = appendBit(d.validity, d.length, true)
	d.length++
	return src
}

func (d *cellDecoder) addNull() {
	switch dt := d.storage.(type) {
	case *arrow.StringType, *arrow.BinaryType, arrow.ListLikeType:
		d.offsets = append(d.offsets, d.offsets[d.length])
	case *arrow.BooleanType:
		d.values = appendBit(d.values, d.length, false)
	case *arrow.StructType:
		for _, field := range d.children {
			field.addNull()
		}
	case arrow.FixedWidthDataType:
		d.values = append(d.values, make([]byte, dt.Bytes())...)
	}
	d.validity = appendBit(d.validity, d.length, false)
	d.length++
	d.nulls++
}

// data returns the cells that were added. The garbage collector frees it, so it needs no release.
func (d *cellDecoder) data() arrow.ArrayData {
	buffers := []*memory.Buffer{memory.NewBufferBytes(d.validity)}
	offsets, values := memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(d.offsets)), memory.NewBufferBytes(d.values)
	switch d.storage.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		buffers = append(buffers, offsets, values)
	case arrow.ListLikeType:
		buffers = append(buffers, offsets)
	case arrow.FixedWidthDataType:
		buffers = append(buffers, values)
	}
	var children []arrow.ArrayData
	for _, child := range d.children {
		children = append(children, child.data())
	}
	return array.NewData(d.typ, d.length, buffers, children, d.nulls, 0)
}

// appendBit adds a bit to a bitmap that has length bits.
func appendBit(bitmap []byte, length int, bit bool) []byte {
	if length%8 == 0 {
		bitmap = append(bitmap, 0)
	}
	bitutil.SetBitTo(bitmap, length, bit)
	return bitmap
}
