package predicate

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
)

// domainOf returns the domain of t, or nil if its values have no order.
func domainOf(t connector.Type) domain {
	switch t.Kind() {
	case connector.KindString:
		return &order[string]{keys: textKeys, nearest: nearestText, text: true}
	case connector.KindBytes:
		return &order[string]{keys: textKeys, nearest: nearestBytes}
	case connector.KindBool:
		return &order[int64]{keys: boolKeys, nearest: nearestBool}
	case connector.KindFloat64:
		return &order[int64]{keys: floatKeys, nearest: nearestFloat, nan: new(floatKey(math.NaN()))}
	case connector.KindInt64:
		return &order[int64]{keys: integerKeys, nearest: nearestInteger(0)}
	case connector.KindDecimal:
		if t.Precision() <= 18 {
			return &order[int64]{keys: integerKeys, nearest: nearestInteger(t.Scale())}
		}
		return &order[string]{keys: wideKeys, nearest: nearestWide(t)}
	case connector.KindDate, connector.KindTimestamp, connector.KindDatetime:
		return &order[int64]{keys: integerKeys, nearest: nearestTimestamp(t)}
	case connector.KindTime:
		return &order[int64]{keys: integerKeys, nearest: nearestTime(t)}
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
		text = view(buf.Bytes())
	}
	for i := range arr.Len() {
		dst = append(dst, text[offsets[i]:offsets[i+1]])
	}
	return dst
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func boolKeys(dst []int64, arr arrow.Array) []int64 {
	bools := arr.(*array.Boolean)
	for i := range bools.Len() {
		dst = append(dst, int64(bit(bools.Value(i))))
	}
	return dst
}

// integerKeys serves every type that is an integer of at most 64 bits inside.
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
	if width(arr.DataType()) == 8 {
		return append(dst, arrow.GetValues[int64](arr.Data(), 1)...)
	}
	for _, v := range arrow.GetValues[int32](arr.Data(), 1) {
		dst = append(dst, int64(v))
	}
	return dst
}

func width(dt arrow.DataType) int { return dt.(arrow.FixedWidthDataType).Bytes() }

func floatKeys(dst []int64, arr arrow.Array) []int64 {
	for _, f := range arr.(*array.Float64).Values() {
		dst = append(dst, floatKey(f))
	}
	return dst
}

// floatKey turns sign and magnitude into two's complement, which makes -0 equal
// to 0, and puts every NaN on top.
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
	size := width(arr.DataType())
	values := arr.Data().Buffers()[1].Bytes()[arr.Data().Offset()*size:]
	keys := make([]byte, arr.Len()*size)
	for at := 0; at < len(keys); at += size {
		key := keys[at:][:size]
		for word := 0; word < size; word += 8 {
			binary.BigEndian.PutUint64(key[word:], binary.LittleEndian.Uint64(values[at+size-8-word:]))
		}
		key[0] ^= 0x80
		dst = append(dst, view(key))
	}
	return dst
}
