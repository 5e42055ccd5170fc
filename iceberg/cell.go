package iceberg

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Work that is done for every row, which is partitioning and applying equality deletes, uses cells
// in place of ice.Literals, because making a literal allocates.
//
// A cell is one primitive value in the form that the specification hashes for a bucket. That form
// stays the same when a type is promoted:
//
//	integers, dates and times   8 bytes, little-endian
//	float and double            the 8 bytes of a double, little-endian
//	decimal                     the unscaled value, big-endian, in the fewest bytes
//	boolean                     1 byte
//	all others                  their own bytes

// A cellReader appends the cell of a row to dst. If the row is NULL, it returns dst and false.
type cellReader func(dst []byte, row int) (cell []byte, valid bool)

func readNullCell(dst []byte, _ int) ([]byte, bool) { return dst, false }

// newCellReader reads the primitive field at the end of a path, given the array of the path's column.
func newCellReader(path fieldPath, arr arrow.Array) cellReader {
	var read cellReader
	if len(path) > 1 {
		i := indexOfFieldID(childrenOf(path.column().Type), path[1].ID)
		read = newCellReader(path[1:], arr.(*array.Struct).Field(i))
	} else {
		read = newPrimitiveCellReader(arr)
	}
	if arr.NullN() == 0 {
		return read
	}
	return func(dst []byte, row int) ([]byte, bool) {
		if arr.IsNull(row) {
			return dst, false
		}
		return read(dst, row)
	}
}

// newPrimitiveCellReader does not look at the validity bitmap.
func newPrimitiveCellReader(arr arrow.Array) cellReader {
	switch arr := arr.(type) {
	case *array.Null:
		return readNullCell
	case *array.String:
		return func(dst []byte, row int) ([]byte, bool) { return append(dst, arr.Value(row)...), true }
	case *array.Binary:
		return func(dst []byte, row int) ([]byte, bool) { return append(dst, arr.Value(row)...), true }
	case *array.Int32:
		return func(dst []byte, row int) ([]byte, bool) { return appendIntCell(dst, int64(arr.Value(row))), true }
	case *array.Date32:
		return func(dst []byte, row int) ([]byte, bool) { return appendIntCell(dst, int64(arr.Value(row))), true }
	case *array.Decimal128:
		return func(dst []byte, row int) ([]byte, bool) { return appendDecimalCell(dst, arr.Value(row)), true }
	case *array.Float32:
		return func(dst []byte, row int) ([]byte, bool) { return appendFloatCell(dst, float64(arr.Value(row))), true }
	case *array.Float64:
		return func(dst []byte, row int) ([]byte, bool) { return appendFloatCell(dst, arr.Value(row)), true }
	case *array.Boolean:
		return func(dst []byte, row int) ([]byte, bool) { return appendBoolCell(dst, arr.Value(row)), true }
	}
	// For 64-bit integers, fixed and uuid, the cell is the value as Arrow stores it.
	data, width := arr.Data(), arr.DataType().(arrow.FixedWidthDataType).BitWidth()/8
	return func(dst []byte, row int) ([]byte, bool) {
		start := (data.Offset() + row) * width
		return append(dst, data.Buffers()[1].Bytes()[start:start+width]...), true
	}
}

func appendBoolCell(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendIntCell(dst []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(n))
}

func cellInt(cell []byte) int64 { return int64(binary.LittleEndian.Uint64(cell)) }

// appendFloatCell gives every NaN the same bytes.
func appendFloatCell(dst []byte, f float64) []byte {
	const canonicalNaN = 0x7ff8 << 48
	if math.IsNaN(f) {
		return binary.LittleEndian.AppendUint64(dst, canonicalNaN)
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

// decimalBytes is the size of the largest decimal.
const decimalBytes = 16

func appendDecimalCell(dst []byte, n decimal128.Num) []byte {
	var wide [decimalBytes]byte
	binary.BigEndian.PutUint64(wide[:], uint64(n.HighBits()))
	binary.BigEndian.PutUint64(wide[8:], n.LowBits())
	return append(dst, trimSignBytes(wide[:])...)
}

func cellDecimal(cell []byte) decimal128.Num {
	var wide [decimalBytes]byte
	signExtend(wide[:], cell)
	return decimal128.New(int64(binary.BigEndian.Uint64(wide[:])), binary.BigEndian.Uint64(wide[8:]))
}

// signByte returns 0xff if the top bit of b is set, and otherwise 0.
func signByte(b byte) byte { return byte(int8(b) >> 7) }

// trimSignBytes returns the shortest form of a big-endian two's complement number.
func trimSignBytes(number []byte) []byte {
	for len(number) > 1 && number[0] == signByte(number[1]) {
		number = number[1:]
	}
	return number
}

// signExtend fills dst with a big-endian two's complement number that is no longer than dst.
func signExtend(dst, number []byte) {
	padding := len(dst) - len(number)
	for i := range padding {
		dst[i] = signByte(number[0])
	}
	copy(dst[padding:], number)
}

// appendKeyPart adds one value to a map key. Two keys are equal only if all their values are, and
// NULL equals NULL.
func appendKeyPart(key, value []byte, valid bool) []byte {
	if !valid {
		return append(key, 0)
	}
	return append(binary.AppendUvarint(key, uint64(len(value))+1), value...)
}
