package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

// An sortOrder is a way to compare values in the plain encoding.
type sortOrder int

const (
	undefinedOrder sortOrder = iota
	signedOrder
	unsignedOrder
	floatOrder
	bytewiseOrder
	decimalOrder // signed
)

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

// compare takes values that are not NaN. Only bytewise ones may be empty.
func (o sortOrder) compare(a, b []byte) int {
	switch o {
	case signedOrder:
		shift := 64 - 8*len(a)
		return cmp.Compare(int64(littleEndianWord(a)<<shift), int64(littleEndianWord(b)<<shift))
	case unsignedOrder:
		return cmp.Compare(littleEndianWord(a), littleEndianWord(b))
	case floatOrder:
		return cmp.Compare(comparableFloat(a), comparableFloat(b))
	case decimalOrder:
		if len(a) == len(b) {
			return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
		}
		var x, y [4]int64
		fromBigEndian(x[:], a) // A bound that does not fit is dropped when it is converted.
		fromBigEndian(y[:], b)
		slices.Reverse(x[:])
		slices.Reverse(y[:])
		return cmp.Or(cmp.Compare(x[0], y[0]), slices.CompareFunc(x[:], y[:], func(p, q int64) int {
			return cmp.Compare(uint64(p), uint64(q))
		}))
	}
	return bytes.Compare(a, b)
}

func littleEndianWord(b []byte) uint64 {
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}

func comparableFloat(b []byte) float64 {
	switch len(b) {
	case 2:
		// Among halves that are numbers, the bits below the sign give the order.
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
