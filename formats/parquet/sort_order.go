package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
)

// A sortOrder is a way to compare plain-encoded values, as the min and max statistics do.
type sortOrder int

const (
	undefinedOrder sortOrder = iota // the column has no usable min or max
	signedOrder                     // little-endian signed integers
	unsignedOrder                   // little-endian unsigned integers
	floatOrder                      // floats of 2, 4 or 8 bytes
	bytewiseOrder                   // unsigned bytes, compared lexicographically
	decimalOrder                    // big-endian signed integers
)

// sortOrder returns the order that the specification defines for the type of l.
func (l *leafColumn) sortOrder() sortOrder {
	switch id := l.arrowType.ID(); {
	case l.isInt96() || id == arrow.NULL || l.hasUnknownAnnotation:
		return undefinedOrder
	case arrow.IsFloating(id) || id == arrow.FLOAT16:
		return floatOrder
	case arrow.IsUnsignedInteger(id):
		return unsignedOrder
	case !l.isByteArray():
		return signedOrder
	case arrow.IsDecimal(id):
		return decimalOrder
	}
	return bytewiseOrder
}

// compare returns -1, 0 or 1. Neither value may be NaN, and only bytewiseOrder accepts empty values.
func (o sortOrder) compare(a, b []byte) int {
	switch o {
	case signedOrder:
		shift := 64 - 8*len(a) // This moves the sign bit to the top of the word.
		return cmp.Compare(int64(littleEndianWord(a)<<shift), int64(littleEndianWord(b)<<shift))
	case unsignedOrder:
		return cmp.Compare(littleEndianWord(a), littleEndianWord(b))
	case floatOrder:
		return cmp.Compare(comparableFloat(a), comparableFloat(b))
	case decimalOrder:
		return compareDecimals(a, b)
	}
	return bytes.Compare(a, b)
}

func compareDecimals(a, b []byte) int {
	if len(a) == len(b) {
		return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
	}
	// A bound that does not fit in 256 bits is dropped later, when it is converted to Arrow.
	var x, y [4]int64
	fromBigEndian(x[:], a)
	fromBigEndian(y[:], b)
	return cmp.Or(
		cmp.Compare(x[3], y[3]), // Only the top word has a sign.
		cmp.Compare(uint64(x[2]), uint64(y[2])),
		cmp.Compare(uint64(x[1]), uint64(y[1])),
		cmp.Compare(uint64(x[0]), uint64(y[0])),
	)
}

func littleEndianWord(b []byte) uint64 {
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}

// comparableFloat returns the value of a float of 4 or 8 bytes. For a float of 2 bytes it returns a
// number that is not its value, but sorts in the same order.
func comparableFloat(b []byte) float64 {
	switch len(b) {
	case 2:
		// Apart from NaN, the bits below the sign sort by magnitude.
		half := float16.FromLEBytes(b)
		if half.IsNaN() {
			return math.NaN()
		}
		return math.Copysign(float64(half.Uint16()&0x7fff), float64(int16(half.Uint16())))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(b))
}

func isNaN(b []byte) bool { return math.IsNaN(comparableFloat(b)) }

// extremes returns the indexes of the least and the greatest value. v must not be empty.
func (o sortOrder) extremes(v *encoding.Values) (least, greatest int) {
	switch data := v.Data.Bytes(); {
	case o == signedOrder && v.Width == 1:
		return extremes(data)
	case o == signedOrder && v.Width == 4:
		return extremes(encoding.Cast[int32](data))
	case o == signedOrder && v.Width == 8:
		return extremes(encoding.Cast[int64](data))
	case o == floatOrder && v.Width == 4:
		return extremes(encoding.Cast[float32](data))
	case o == floatOrder && v.Width == 8:
		return extremes(encoding.Cast[float64](data))
	}
	low, high := v.At(0), v.At(0)
	for i, value := range v.All {
		if o == bytewiseOrder && len(value) > 0 && len(low) > 0 && low[0] < value[0] && value[0] < high[0] {
			continue // The first byte shows that most strings are neither.
		}
		if o.compare(value, high) > 0 {
			greatest, high = i, value
		} else if o.compare(value, low) < 0 {
			least, low = i, value
		}
	}
	return least, greatest
}

func extremes[T uint8 | int32 | int64 | float32 | float64](values []T) (least, greatest int) {
	low, high := values[0], values[0]
	for i, value := range values {
		if value > high {
			greatest, high = i, value
		} else if value < low {
			least, low = i, value
		}
	}
	return least, greatest
}
