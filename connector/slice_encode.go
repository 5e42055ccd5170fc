package connector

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

// An encoder makes an array of the values in src, which it may change. A nil
// encoder says that the Go type cannot be written to the column.
type encoder func(src cells) (arrow.ArrayData, *cellError)

// encoderFor turns each way to say NULL into a nil cell.
func encoderFor(t reflect.Type, column Type, depth int) encoder {
	switch {
	case depth > maxGoDepth:
		return nil
	case t.Kind() == reflect.Pointer:
		return following(encoderFor(t.Elem(), column, depth+1), func(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) })
	case isSQLNull(t):
		valid := t.Field(1).Offset
		return following(encoderFor(t.Field(0).Type, column, depth+1), func(p unsafe.Pointer) unsafe.Pointer {
			if *(*bool)(unsafe.Add(p, valid)) {
				return p
			}
			return nil
		})
	case nilable(t): // The first word of a slice, map or interface is nil only if the value is.
		return following(valueEncoder(t, column), func(p unsafe.Pointer) unsafe.Pointer {
			if *(*unsafe.Pointer)(p) != nil {
				return p
			}
			return nil
		})
	}
	return valueEncoder(t, column)
}

func following(encode encoder, follow func(unsafe.Pointer) unsafe.Pointer) encoder {
	if encode == nil {
		return nil
	}
	return func(src cells) (arrow.ArrayData, *cellError) {
		for i, cell := range src {
			if cell != nil {
				src[i] = follow(cell)
			}
		}
		return encode(src)
	}
}

func valueEncoder(t reflect.Type, column Type) encoder {
	switch kind := column.Kind(); {
	case writesByValue(t, column):
		return valuerEncoder(t, column)
	case kind == KindString && t == durationType:
		return textEncoder(column, formatDuration)
	case kind == KindString, kind == KindBytes:
		return textEncoder(column, speller(t))
	case kind == KindJSON:
		return textEncoder(column, documentSpeller(t))
	case kind == KindDecimal:
		return decimalEncoder(column, speller(t))
	case kind == KindInt64 && (isInt(t) || isUint(t)):
		return integerEncoder(t)
	case kind == KindFloat64 && t.Kind() == reflect.Float64:
		return copying[float64](column)
	case kind == KindFloat64 && t.Kind() == reflect.Float32:
		return converting(column, func(f *float32) (float64, bool) { return float64(*f), true })
	case kind == KindBool && t.Kind() == reflect.Bool:
		return encodeBools
	case kind == KindTime && t == durationType:
		return durationEncoder(column)
	case (kind == KindDate || kind == KindTimestamp || kind == KindDatetime) && t == timeType:
		return timeEncoder(column)
	case kind == KindContentRef && t == refType:
		return encodeRefs
	case kind == KindArray && t.Kind() == reflect.Slice:
		return listEncoder(column, int(t.Elem().Size()), encoderFor(t.Elem(), column.Elem(), 0))
	}
	return nil
}

// assemble gives up buffers and children for an array that is NULL where src is nil.
func assemble(column Type, src cells, buffers []*memory.Buffer, children ...arrow.ArrayData) arrow.ArrayData {
	var valid *memory.Buffer
	nulls := 0
	if slices.Contains(src, nil) {
		valid = packBits(src, func(cell unsafe.Pointer) bool { return cell != nil })
		nulls = len(src) - bitutil.CountSetBits(valid.Bytes(), 0, len(src))
	}
	data := array.NewData(column.Arrow(), len(src), append([]*memory.Buffer{valid}, buffers...), children, nulls, 0)
	for _, buf := range buffers {
		buf.Release()
	}
	for _, child := range children {
		child.Release()
	}
	return data
}

// packBits returns a bitmap. It is small enough to be inlined with bit, and does
// not branch on the answer, which may well be random.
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
	return assemble(Bool, src, []*memory.Buffer{values}), nil
}

func encodeRefs(src cells) (arrow.ArrayData, *cellError) {
	var children []arrow.ArrayData
	for field := range refType.Fields() {
		child, fault := textEncoder(String, func(dst []byte, ref unsafe.Pointer) ([]byte, error) {
			return append(dst, *(*string)(unsafe.Add(ref, field.Offset))...), nil
		})(src)
		if fault != nil {
			return nil, fault
		}
		children = append(children, child)
	}
	return assemble(Content, src, nil, children...), nil
}

func listEncoder(column Type, size int, encode encoder) encoder {
	if encode == nil {
		return nil
	}
	var elements cells
	return func(src cells) (arrow.ArrayData, *cellError) {
		buf, offsets := pool.Buffer[int32](pool.Allocator, len(src)+1)
		offsets[0], elements = 0, elements[:0]
		for row, cell := range src {
			for i := 0; cell != nil && i < (*sliceHeader)(cell).len; i++ {
				elements = append(elements, unsafe.Add((*sliceHeader)(cell).data, i*size))
			}
			if offsets[row+1] = int32(len(elements)); len(elements) > math.MaxInt32 {
				return nil, &cellError{row, "the lists of one batch have more than 2^31 elements"}
			}
		}
		child, fault := encode(elements)
		if fault != nil {
			return nil, &cellError{sort.Search(len(src), func(row int) bool { return int(offsets[row+1]) > fault.row }), fault.reason}
		}
		return assemble(column, src, []*memory.Buffer{buf}, child), nil
	}
}
