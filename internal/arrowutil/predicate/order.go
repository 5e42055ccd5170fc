package predicate

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// testBuilderOf returns the testBuilder for t, or nil if its values have no order.
func testBuilderOf(t connector.Type) testBuilder {
	switch t.Kind() {
	case connector.KindString:
		return &ordering[string]{keys: textKeys, nearest: nearestText, text: true}
	case connector.KindBytes:
		return &ordering[string]{keys: textKeys, nearest: nearestBytes}
	case connector.KindBool:
		return &ordering[int64]{keys: boolKeys, nearest: nearestBool}
	case connector.KindFloat64:
		return &ordering[int64]{keys: floatKeys, nearest: nearestFloat, nan: new(floatKey(math.NaN()))}
	case connector.KindInt64:
		return &ordering[int64]{keys: integerKeys, nearest: nearestInteger(0)}
	case connector.KindDecimal:
		if t.Precision() <= 18 {
			return &ordering[int64]{keys: integerKeys, nearest: nearestInteger(t.Scale())}
		}
		return &ordering[string]{keys: wideKeys, nearest: nearestWide(t)}
	case connector.KindDate, connector.KindTimestamp, connector.KindDatetime:
		return &ordering[int64]{keys: integerKeys, nearest: nearestTimestamp(t)}
	case connector.KindTime:
		return &ordering[int64]{keys: integerKeys, nearest: nearestTime(t)}
	}
	return nil
}

func textKeys(dst []string, arr arrow.Array) []string {
	if arr.Len() == 0 {
		return dst
	}
	offsets := arrow.GetOffsets[int32](arr.Data(), 1)
	var text string
	if buf := arr.Data().Buffers()[2]; buf != nil {
		text = asString(buf.Bytes())
	}
	for i := range arr.Len() {
		dst = append(dst, text[offsets[i]:offsets[i+1]])
	}
	return dst
}

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func boolKeys(dst []int64, arr arrow.Array) []int64 {
	bools := arr.(*array.Boolean)
	for i := range bools.Len() {
		dst = append(dst, int64(bit(bools.Value(i))))
	}
	return dst
}

// integerKeys is for every type whose values are stored as integers that fit 64 bits.
func integerKeys(dst []int64, arr arrow.Array) []int64 {
	if arr.Len() == 0 {
		return dst
	}
	if decimals, ok := arr.(*array.Decimal128); ok {
		for _, v := range decimals.Values() {
			dst = append(dst, int64(v.LowBits()))
		}
		return dst
	}
	if byteWidth(arr.DataType()) == 8 {
		return append(dst, arrow.GetValues[int64](arr.Data(), 1)...)
	}
	for _, v := range arrow.GetValues[int32](arr.Data(), 1) {
		dst = append(dst, int64(v))
	}
	return dst
}

func byteWidth(dt arrow.DataType) int { return dt.(arrow.FixedWidthDataType).Bytes() }

func floatKeys(dst []int64, arr arrow.Array) []int64 {
	for _, f := range arr.(*array.Float64).Values() {
		dst = append(dst, floatKey(f))
	}
	return dst
}

// floatKey turns sign and magnitude into two's complement, which makes -0 equal
// to 0. Every NaN gets the greatest key.
func floatKey(f float64) int64 {
	if math.IsNaN(f) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

// wideKeys writes decimals big-endian with the sign bit flipped, so that they
// sort as strings.
func wideKeys(dst []string, arr arrow.Array) []string {
	if arr.Len() == 0 {
		return dst
	}
	size := byteWidth(arr.DataType())
	values := arr.Data().Buffers()[1].Bytes()[arr.Data().Offset()*size:]
	keys := make([]byte, arr.Len()*size)
	for at := 0; at < len(keys); at += size {
		key := keys[at:][:size]
		for word := 0; word < size; word += 8 {
			binary.BigEndian.PutUint64(key[word:], binary.LittleEndian.Uint64(values[at+size-8-word:]))
		}
		key[0] ^= 0x80
		dst = append(dst, asString(key))
	}
	return dst
}
