package connector

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A decoder stores each row of arr in its cell, unless that is nil. It may change
// dst. A nil decoder says that the Go type cannot hold the column.
type decoder func(arr arrow.Array, dst cells) *cellError

// decoderFor deals with NULL, so that valueDecoder need not.
func decoderFor(t reflect.Type, dt arrow.DataType) decoder {
	inner, pointer, valid := t, t.Kind() == reflect.Pointer, isSQLNull(t)
	if pointer {
		inner = t.Elem()
	} else if valid {
		inner = t.Field(0).Type
	}
	decode := valueDecoder(inner, dt)
	if decode == nil {
		return nil
	}
	if isScanner(t) && !nilable(t) {
		return scanningNulls(t, decode)
	}
	return func(arr arrow.Array, dst cells) *cellError {
		if row := skipNulls(arr, dst); row >= 0 && !pointer && !valid && !nilable(t) {
			return &cellError{row, nullReason}
		}
		if pointer {
			allocate(inner, dst)
		} else if valid {
			markValid(dst, t.Field(1).Offset)
		}
		return decode(arr, dst)
	}
}

// skipNulls clears the cells of NULLs, and returns the first such row, or -1.
func skipNulls(arr arrow.Array, dst cells) int {
	first := -1
	skip := func(row int) {
		if row < len(dst) && dst[row] != nil {
			if dst[row] = nil; uint(row) < uint(first) {
				first = row
			}
		}
	}
	if valid, offset := arr.NullBitmapBytes(), arr.Data().Offset(); len(valid) > 0 && arr.NullN() > 0 {
		for at := offset &^ 7; at < offset+len(dst); at += 8 {
			for nulls := ^valid[at>>3] >> max(offset-at, 0); nulls != 0; nulls &= nulls - 1 {
				skip(max(at-offset, 0) + bits.TrailingZeros8(nulls))
			}
		}
	}
	if dictionary, _ := arr.(*array.Dictionary); dictionary != nil || arr.DataType().ID() == arrow.NULL {
		for row, cell := range dst {
			if cell != nil && (dictionary == nil || dictionary.Dictionary().IsNull(dictionary.GetValueIndex(row))) {
				skip(row)
			}
		}
	}
	return first
}

// allocate points the pointer in each cell at a new t, which becomes the cell.
func allocate(t reflect.Type, dst cells) {
	slab, size := newSlab(t, len(dst)), int(t.Size())
	for i, cell := range dst {
		if cell != nil {
			target := unsafe.Add(slab, i*size)
			*(*unsafe.Pointer)(cell), dst.numbers()[i] = target, uintptr(target)
		}
	}
}

func newSlab(t reflect.Type, n int) unsafe.Pointer {
	return reflect.MakeSlice(reflect.SliceOf(t), n, n).UnsafePointer()
}

func markValid(dst cells, offset uintptr) {
	for _, cell := range dst {
		if cell != nil {
			*(*bool)(unsafe.Add(cell, offset)) = true
		}
	}
}

func valueDecoder(t reflect.Type, dt arrow.DataType) decoder {
	column, err := TypeOf(dt)
	kind := column.Kind()
	numeric := kind == KindInt64 || kind == KindFloat64 || kind == KindDecimal
	list, isList := dt.(arrow.ListLikeType)
	switch {
	case err != nil:
	case dt.ID() == arrow.NULL:
		return func(arrow.Array, cells) *cellError { return nil }
	case readsByScan(t, column):
		return scannerDecoder(t, column, dt)
	case isOpaque(t) && !unmarshalsItself(t):
	case t == timeType && (dt.ID() == arrow.DATE32 || dt.ID() == arrow.DATE64 || dt.ID() == arrow.TIMESTAMP):
		return decodeTimes
	case t == durationType && (dt.ID() == arrow.TIME32 || dt.ID() == arrow.TIME64):
		return decodeDurations
	case t == rawJSONType:
		return bytesDecoder(documentsOf)
	case t == timeType, (t == numberType || t == jsonNumberType) && !numeric: // These are not read from text.
	case implements(t, unmarshalerType) && kind != KindJSON && kind != KindBytes:
		return unmarshalDecoder(t, textOf, unmarshalText)
	case t.Kind() == reflect.String:
		return decodeStrings
	case isBytes(t) && (kind == KindBytes || kind == KindString || kind == KindJSON):
		return bytesDecoder(textOf)
	case t.Kind() == reflect.Slice && kind == KindArray && isList:
		return sliceDecoder(t.Elem(), decoderFor(t.Elem(), list.Elem()))
	case t.Kind() == reflect.Bool && dt.ID() == arrow.BOOL:
		return decodeBools
	case (isInt(t) || isUint(t) || isFloat(t)) && numeric:
		return numberDecoder(t)
	case kind == KindJSON, t == refType && kind == KindContentRef,
		kind == KindString && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map || t.Kind() == reflect.Slice):
		return unmarshalDecoder(t, documentsOf, unmarshalJSON)
	}
	return nil
}

// sliceDecoder cuts all the slices from one allocation, each with no spare capacity.
func sliceDecoder(elem reflect.Type, decode decoder) decoder {
	if decode == nil {
		return nil
	}
	return func(arr arrow.Array, dst cells) *cellError {
		lists := arr.(array.ListLike)
		// Rows that follow each other among the elements are decoded together.
		for first, last := 0, 0; first < len(dst); first = last {
			var start, end int64
			for ; last < len(dst); last++ {
				if dst[last] == nil {
					continue
				}
				from, to := lists.ValueOffsets(last)
				if start == end {
					start = from
				} else if from != end {
					break
				}
				end = to
			}
			if fault := decodeRun(lists, first, dst[first:last], start, end, elem, decode); fault != nil {
				return fault
			}
		}
		return nil
	}
}

// decodeRun decodes the lists from row first on, which hold elements start to end.
func decodeRun(lists array.ListLike, first int, dst cells, start, end int64, elem reflect.Type, decode decoder) *cellError {
	values := array.NewSlice(lists.ListValues(), start, end)
	defer values.Release()
	slab := newSlab(elem, values.Len())
	elements := make(cells, values.Len()).stride(slab, elem.Size())
	for i, cell := range dst {
		if cell == nil {
			continue
		}
		header := sliceHeader{data: slab}
		if from, to := lists.ValueOffsets(first + i); from < to {
			header = sliceHeader{elements[from-start], int(to - from), int(to - from)}
		}
		*(*sliceHeader)(cell) = header
	}
	fault := decode(values, elements)
	for i, cell := range dst {
		if _, to := lists.ValueOffsets(first + i); fault != nil && cell != nil && to > start+int64(fault.row) {
			return &cellError{first + i, fault.reason}
		}
	}
	return nil
}
