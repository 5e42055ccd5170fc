package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// Arrow keeps a decimal as a little-endian integer of 4 to 32 bytes. Parquet
// keeps it as an INT32, an INT64, or big-endian bytes of any number.

const maxPrecision = 76

func (l *leafColumn) readDecimals(out []byte, in *encoding.Values) error {
	width := l.arrowType.(arrow.DecimalType).BitWidth() / 8
	switch l.physical {
	case meta.Int32:
		signExtend(out, encoding.Cast[int32](in.Data.Bytes()), width/8)
	case meta.Int64:
		signExtend(out, encoding.Cast[int64](in.Data.Bytes()), width/8)
	default:
		if width == 16 && 0 < in.Width && in.Width <= 16 {
			widenBigEndian(encoding.Cast[[2]int64](out), in.Data.Buf(), in.Width)
			return nil
		}
		for i, value := range in.All {
			if !fromBigEndian(encoding.Cast[int64](out[i*width:][:width]), value) {
				return corruptf("a decimal is empty, or too large for its precision")
			}
		}
	}
	return nil
}

func signExtend[T int32 | int64](out []byte, in []T, words int) {
	if words == 2 {
		pairs := encoding.Cast[[2]int64](out)[:len(in)]
		for i, n := range in {
			pairs[i] = [2]int64{int64(n), int64(n) >> 63}
		}
		return
	}
	for i, n := range in {
		wide := encoding.Cast[int64](out)[i*words:][:words]
		wide[0] = int64(n)
		for k := 1; k < words; k++ {
			wide[k] = int64(n) >> 63
		}
	}
}

// widenBigEndian is fromBigEndian for many numbers of at most 16 bytes. It loads
// whole words and shifts away what is too much, so data needs room at its end.
func widenBigEndian(out [][2]int64, data []byte, width int) {
	shift := uint(-8*width) & 63
	for i := range out {
		top := int64(binary.BigEndian.Uint64(data[i*width:])) >> shift
		if width <= 8 {
			out[i] = [2]int64{top, top >> 63}
		} else {
			out[i] = [2]int64{int64(binary.BigEndian.Uint64(data[(i+1)*width-8:])), top}
		}
	}
}

// fromBigEndian reports whether the number fits in out.
func fromBigEndian(out []int64, b []byte) bool {
	if len(b) == 0 {
		return false
	}
	sign := int64(int8(b[0])) >> 7
	for i := range out {
		if len(b) >= 8 {
			out[i], b = int64(binary.BigEndian.Uint64(b[len(b)-8:])), b[:len(b)-8]
			continue
		}
		word := sign
		for _, c := range b {
			word = word<<8 | int64(c)
		}
		out[i], b = word, nil
	}
	return out[len(out)-1]>>63 == sign && !slices.ContainsFunc(b, func(c byte) bool { return c != byte(sign) })
}

// decimalMapping returns the narrowest way to store a decimal.
func decimalMapping(dt arrow.DecimalType) typeMapping {
	p := typeMapping{logical: meta.LogicalType{Decimal: &meta.DecimalType{Scale: dt.GetScale(), Precision: dt.GetPrecision()}}}
	switch digits := dt.GetPrecision(); {
	case digits <= 9:
		p.physical = meta.Int32
	case digits <= 18:
		p.physical = meta.Int64
	default:
		p.physical, p.typeLength = meta.FixedLenByteArray, int32(math.Ceil((float64(digits)*math.Log2(10)+1)/8))
	}
	return p
}

// writeDecimals is the reverse of readDecimals. Another writer's column may be
// wider than its precision needs, or narrower.
func (l *leafColumn) writeDecimals(out []byte, in *encoding.Values) error {
	digits := l.arrowType.(arrow.DecimalType).GetPrecision()
	fits := true
	if l.isInteger() {
		limit := int64(math.MaxInt64)
		if digits <= 18 {
			limit = int64(math.Pow10(int(digits))) - 1
		}
		for i, value := range in.All {
			n, ok := decimalAsInt64(value)
			if fits = fits && ok && -limit <= n && n <= limit; l.width == 4 {
				fits = fits && int64(int32(n)) == n
				binary.LittleEndian.PutUint32(out[4*i:], uint32(n))
			} else {
				binary.LittleEndian.PutUint64(out[8*i:], uint64(n))
			}
		}
	} else {
		for i, value := range in.All {
			fits = fits && largeDecimalFits(value, digits) && toBigEndian(out[i*l.width:][:l.width], value)
		}
	}
	if !fits {
		return l.errDigits()
	}
	return nil
}

// writeVaryingDecimals gives each value as few bytes as hold it.
func (l *leafColumn) writeVaryingDecimals(out, in *encoding.Values) error {
	var buf [32]byte
	for _, value := range in.All {
		if !largeDecimalFits(value, l.arrowType.(arrow.DecimalType).GetPrecision()) {
			return l.errDigits()
		}
		stored := buf[:significantBytes(value, 1)]
		toBigEndian(stored, value)
		if err := out.Append(stored); err != nil {
			return err
		}
	}
	return nil
}

func (l *leafColumn) errDigits() error {
	return connector.Errorf(connector.ErrInvalid, "a value has more digits than this column of %s holds", l.arrowType)
}

// toBigEndian reports whether the little-endian number fits in out.
func toBigEndian(out, value []byte) bool {
	for i := copy(out, value); i < len(out); i++ {
		out[i] = byte(int8(value[len(value)-1]) >> 7)
	}
	slices.Reverse(out)
	return significantBytes(value, len(out)) <= len(out)
}

// significantBytes counts the bytes of a little-endian number, down to least, without
// those that only repeat its sign.
func significantBytes(value []byte, least int) int {
	n := len(value)
	for n > least && int8(value[n-1]) == int8(value[n-2])>>7 {
		n--
	}
	return n
}

func decimalAsInt64(value []byte) (n int64, ok bool) {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value))), true
	}
	words := encoding.Cast[int64](value)
	for _, word := range words[1:] {
		if word != words[0]>>63 {
			return 0, false
		}
	}
	return words[0], true
}

func largeDecimalFits(value []byte, digits int32) bool {
	if len(value) == 16 {
		n, limit := encoding.Cast[decimal128.Num](value)[0], decimal128.GetScaleMultiplier(int(digits))
		return n.Less(limit) && limit.Negate().Less(n)
	}
	n, limit := encoding.Cast[decimal256.Num](value)[0], decimal256.GetScaleMultiplier(int(digits))
	return n.Less(limit) && limit.Negate().Less(n)
}
