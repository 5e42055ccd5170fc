package structmap

import (
	"math"
	"reflect"
	"slices"
	"sort"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
)

// An encodeFunc makes an array of the Go values that the cells point to, with a NULL for each nil
// cell. It may overwrite src. The caller releases the array.
//
// A function that builds an encodeFunc returns nil if the Go type cannot be written to the column.
type encodeFunc func(src cells) (arrow.ArrayData, *cellError)

// newEncodeFunc returns the function that writes values of type t to a column. It turns each way
// of saying NULL in Go into a nil cell, and leaves the rest to the function for the inner type.
func newEncodeFunc(t reflect.Type, column *ColumnType, depth int) encodeFunc {
	switch {
	case depth > maxGoDepth:
		return nil
	case t.Kind() == reflect.Pointer:
		dereference := func(cell unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(cell) }
		return withMappedCells(dereference, newEncodeFunc(t.Elem(), column, depth+1))
	case isSQLNull(t):
		validOffset := t.Field(1).Offset
		unlessInvalid := func(cell unsafe.Pointer) unsafe.Pointer {
			if *(*bool)(unsafe.Add(cell, validOffset)) {
				return cell
			}
			return nil
		}
		return withMappedCells(unlessInvalid, newEncodeFunc(t.Field(0).Type, column, depth+1))
	case isNilable(t):
		// The first word of a slice, a map or an interface is nil only if the value is.
		unlessNil := func(cell unsafe.Pointer) unsafe.Pointer {
			if *(*unsafe.Pointer)(cell) != nil {
				return cell
			}
			return nil
		}
		return withMappedCells(unlessNil, valueEncodeFunc(t, column))
	}
	return valueEncodeFunc(t, column)
}

// withMappedCells replaces each cell that is not nil with mapCell(cell), and then calls encode.
func withMappedCells(mapCell func(unsafe.Pointer) unsafe.Pointer, encode encodeFunc) encodeFunc {
	if encode == nil {
		return nil
	}
	return func(src cells) (arrow.ArrayData, *cellError) {
		for i, cell := range src {
			if cell != nil {
				src[i] = mapCell(cell)
			}
		}
		return encode(src)
	}
}

// valueEncodeFunc is newEncodeFunc for cells whose NULLs are nil already. The first case that applies wins.
func valueEncodeFunc(t reflect.Type, column *ColumnType) encodeFunc {
	switch kind := column.Kind; {
	case writesByValue(t, kind):
		return valuerEncodeFunc(t, column)
	case kind == kindString && t == durationType:
		return textEncodeFunc(column, appendDuration)
	case kind == kindString, kind == kindBytes:
		return textEncodeFunc(column, textAppender(t))
	case kind == kindJSON:
		return textEncodeFunc(column, jsonAppender(t))
	case kind == kindDecimal:
		return decimalEncodeFunc(column, textAppender(t))
	case kind == kindInt64 && (isInt(t) || isUint(t)):
		return integerEncodeFunc(t, column)
	case kind == kindFloat64 && t.Kind() == reflect.Float64:
		return copyEncodeFunc[float64](column)
	case kind == kindFloat64 && t.Kind() == reflect.Float32:
		return convertEncodeFunc(column, func(f *float32) (float64, bool) { return float64(*f), true })
	case kind == kindBool && t.Kind() == reflect.Bool:
		return encodeBools
	case kind == kindTime && t == durationType:
		return durationEncodeFunc(column)
	case kind.hasDate() && t == timeType:
		return timeEncodeFunc(column)
	case kind == kindContentRef && isContentRef(t):
		return contentRefEncodeFunc(t, column)
	case kind == kindArray && t.Kind() == reflect.Slice:
		return listEncodeFunc(t.Elem(), column)
	}
	return nil
}

// newArrayData returns an array that is NULL where src is nil. It takes ownership of the buffers,
// which do not include the validity bitmap, and of the children.
func newArrayData(dt arrow.DataType, src cells, buffers []*memory.Buffer, children ...arrow.ArrayData) arrow.ArrayData {
	var validity *memory.Buffer
	nulls := 0
	if slices.Contains(src, nil) {
		validity = packBits(src, func(cell unsafe.Pointer) bool { return cell != nil })
		nulls = len(src) - bitutil.CountSetBits(validity.Bytes(), 0, len(src))
	}
	data := array.NewData(dt, len(src), append([]*memory.Buffer{validity}, buffers...), children, nulls, 0)
	for _, buf := range buffers {
		buf.Release()
	}
	for _, child := range children {
		child.Release()
	}
	return data
}

// packBits returns a bitmap with bit(cell) for each cell. It is small enough to be inlined together
// with bit. It compiles to code that does not branch on the result, which may be unpredictable.
func packBits(src cells, bit func(unsafe.Pointer) bool) *memory.Buffer {
	bits := make([]byte, (len(src)+7)/8)
	for i, cell := range src {
		var one byte
		if bit(cell) {
			one = 1
		}
		bits[i>>3] |= one << (i & 7)
	}
	return memory.NewBufferBytes(bits)
}

func encodeBools(src cells) (arrow.ArrayData, *cellError) {
	values := packBits(src, func(cell unsafe.Pointer) bool { return cell != nil && *(*bool)(cell) })
	return newArrayData(arrow.FixedWidthTypes.Boolean, src, []*memory.Buffer{values}), nil
}

// contentRefEncodeFunc writes a connector.ContentRef as an Arrow struct of its string fields.
func contentRefEncodeFunc(t reflect.Type, column *ColumnType) encodeFunc {
	stringColumn := &ColumnType{Kind: kindString, Arrow: arrow.BinaryTypes.String}
	var fieldEncoders []encodeFunc
	for field := range t.Fields() {
		fieldEncoders = append(fieldEncoders, textEncodeFunc(stringColumn, func(dst []byte, ref unsafe.Pointer) ([]byte, error) {
			return append(dst, *(*string)(unsafe.Add(ref, field.Offset))...), nil
		}))
	}
	return func(src cells) (arrow.ArrayData, *cellError) {
		var children []arrow.ArrayData
		for _, encode := range fieldEncoders {
			child, bad := encode(src)
			if bad != nil {
				return nil, bad
			}
			children = append(children, child)
		}
		return newArrayData(column.Arrow, src, nil, children...), nil
	}
}

// listEncodeFunc collects the addresses of the elements of all the slices, and encodes them as one array.
func listEncodeFunc(elemType reflect.Type, column *ColumnType) encodeFunc {
	encodeElements := newEncodeFunc(elemType, column.Elem, 0)
	if encodeElements == nil {
		return nil
	}
	elemSize := int(elemType.Size())
	var elements cells // reused for each batch
	return func(src cells) (arrow.ArrayData, *cellError) {
		offsetsBuffer, offsets := pool.Buffer[int32](pool.Allocator, len(src)+1)
		offsets[0], elements = 0, elements[:0]
		for row, cell := range src {
			if cell != nil {
				slice := (*sliceHeader)(cell)
				for i := range slice.len {
					elements = append(elements, unsafe.Add(slice.data, i*elemSize))
				}
			}
			if len(elements) > math.MaxInt32 {
				return nil, &cellError{row, "the lists of one batch have more than 2^31 elements"}
			}
			offsets[row+1] = int32(len(elements))
		}
		child, bad := encodeElements(elements)
		if bad != nil {
			badList := sort.Search(len(src), func(row int) bool { return int(offsets[row+1]) > bad.row })
			return nil, &cellError{badList, bad.reason}
		}
		return newArrayData(column.Arrow, src, []*memory.Buffer{offsetsBuffer}, child), nil
	}
}
