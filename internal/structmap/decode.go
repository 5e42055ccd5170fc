package structmap

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A decodeFunc stores each row of arr in the Go value that its cell points to, and skips the rows
// whose cells are nil. It may overwrite dst.
//
// A function that builds a decodeFunc returns nil if the Go type cannot hold the column.
type decodeFunc func(arr arrow.Array, dst cells) *cellError

const nullReason = "the value is NULL; make the field a pointer or an sql.Null"

// newDecodeFunc returns the function that reads a column into values of type t. It handles NULLs,
// pointers and sql.Null, and leaves the remaining cells to the function for the inner type.
func newDecodeFunc(t reflect.Type, column *ColumnType) decodeFunc {
	inner := withoutNull(t)
	decode := valueDecodeFunc(inner, column)
	if decode == nil {
		return nil
	}
	if isScanner(t) && !isNilable(t) {
		return withScannedNulls(t, decode)
	}
	isPointer, hasValidFlag := t.Kind() == reflect.Pointer, isSQLNull(t)
	holdsNull := isPointer || hasValidFlag || isNilable(t)
	return func(arr arrow.Array, dst cells) *cellError {
		if firstNull := skipNulls(arr, dst); firstNull >= 0 && !holdsNull {
			return &cellError{firstNull, nullReason}
		}
		if isPointer {
			allocateTargets(inner, dst)
		} else if hasValidFlag {
			setValidFlags(dst, t.Field(1).Offset)
		}
		return decode(arr, dst)
	}
}

// valueDecodeFunc is newDecodeFunc for cells that are not NULL. The first case that applies wins.
func valueDecodeFunc(t reflect.Type, column *ColumnType) decodeFunc {
	kind, arrowID := column.Kind, column.Arrow.ID()
	_, isArrowList := column.Arrow.(arrow.ListLikeType)
	switch {
	case kind == "":
		return nil
	case arrowID == arrow.NULL:
		return func(arrow.Array, cells) *cellError { return nil }
	case t == dynamicValueType:
		return dynamicDecodeFunc(column)
	case readsByScan(t, kind):
		return scannerDecodeFunc(t, column)
	case isOpaque(t) && !unmarshalsItself(t):
		return nil
	case t == timeType && (arrowID == arrow.DATE32 || arrowID == arrow.DATE64 || arrowID == arrow.TIMESTAMP):
		return decodeTimes
	case t == durationType && (arrowID == arrow.TIME32 || arrowID == arrow.TIME64):
		return decodeDurations
	case t == rawJSONType:
		return bytesDecodeFunc(jsonFormatter(kind))
	case t == timeType, isNumberText(t) && !kind.isNumber():
		return nil // These are not parsed from text, although the next two cases would try.
	case implements(t, textUnmarshalerType) && kind != kindJSON && kind != kindBytes:
		return unmarshalDecodeFunc(t, textFormatter, unmarshalText)
	case t.Kind() == reflect.String:
		return decodeStrings
	case isBytes(t) && (kind == kindBytes || kind == kindString || kind == kindJSON):
		return bytesDecodeFunc(textFormatter)
	case t.Kind() == reflect.Slice && kind == kindArray && isArrowList:
		return sliceDecodeFunc(t.Elem(), column.Elem)
	case t.Kind() == reflect.Bool && arrowID == arrow.BOOL:
		return decodeBools
	case (isInt(t) || isUint(t) || isFloat(t)) && kind.isNumber():
		return numberDecodeFunc(t)
	case kind == kindJSON,
		kind == kindContentRef && isContentRef(t),
		kind == kindString && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map || t.Kind() == reflect.Slice):
		return unmarshalDecodeFunc(t, jsonFormatter(kind), unmarshalJSON)
	}
	return nil
}

// skipNulls sets to nil the cells whose rows are NULL. It returns the first row that it changed, or -1.
func skipNulls(arr arrow.Array, dst cells) int {
	first := -1
	skip := func(row int) {
		if row < len(dst) && dst[row] != nil {
			dst[row] = nil
			if uint(row) < uint(first) { // As an unsigned number, -1 is larger than any row.
				first = row
			}
		}
	}
	// Visit the zero bits of the validity bitmap, a byte at a time. The array may start mid-byte.
	if validity, offset := arr.NullBitmapBytes(), arr.Data().Offset(); len(validity) > 0 && arr.NullN() > 0 {
		for bit := offset &^ 7; bit < offset+len(dst); bit += 8 {
			firstRow := max(bit-offset, 0)
			for nulls := ^validity[bit>>3] >> max(offset-bit, 0); nulls != 0; nulls &= nulls - 1 {
				skip(firstRow + bits.TrailingZeros8(nulls))
			}
		}
	}
	// Two kinds of array have NULLs that are not in their bitmap.
	if dictionary, ok := arr.(*array.Dictionary); ok {
		for row, cell := range dst {
			if cell != nil && dictionary.Dictionary().IsNull(dictionary.GetValueIndex(row)) {
				skip(row)
			}
		}
	} else if arr.DataType().ID() == arrow.NULL {
		for row := range dst {
			skip(row)
		}
	}
	return first
}

// allocateTargets takes cells that are the addresses of pointers. It points each pointer at a new
// value of type t, and replaces the cell with the address of that value.
func allocateTargets(t reflect.Type, dst cells) {
	targets, size := newArray(t, len(dst)), int(t.Size())
	for i, cell := range dst {
		if cell != nil {
			target := unsafe.Add(targets, i*size)
			*(*unsafe.Pointer)(cell) = target
			dst.asIntegers()[i] = uintptr(target)
		}
	}
}

// setValidFlags sets the bool that lies offset bytes into each cell.
func setValidFlags(dst cells, offset uintptr) {
	for _, cell := range dst {
		if cell != nil {
			*(*bool)(unsafe.Add(cell, offset)) = true
		}
	}
}
