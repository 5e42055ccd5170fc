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

// Arrow keeps a decimal as a little-endian integer of 4 to 32 bytes. Parquet stores it as an INT32,
// an INT64, or a big-endian byte array of any length.

const maxPrecision = 76 // the digits that 32 bytes hold

// These are the most digits that always fit in a signed integer of each size.
const maxInt32Digits, maxInt64Digits, maxInt128Digits = 9, 18, 38

// A decimalConverter converts the values of one decimal column between Arrow's layout and Parquet's.
type decimalConverter struct {
	arrowType arrow.DecimalType
	physical  meta.Type
	width     int // of a physical value, or 0 if values vary in length
}

func newDecimalConverter(column *leafColumn) decimalConverter {
	return decimalConverter{arrowType: column.arrowType.(arrow.DecimalType), physical: column.physical, width: column.width}
}

// toArrow fills out with the Arrow form of physical values.
func (c decimalConverter) toArrow(out []byte, in *encoding.Values) error {
	width := c.arrowType.BitWidth() / 8
	switch c.physical {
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

// signExtend widens each integer to the given number of 64-bit words.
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

// widenBigEndian is a faster fromBigEndian for many numbers of one width, up to 16 bytes. It loads
// whole words and shifts out the excess, so data must have spare bytes after its last number.
func widenBigEndian(out [][2]int64, data []byte, width int) {
	shift := uint(-8*width) & 63 // the bits of the top word that belong to the next number
	for i := range out {
		top := int64(binary.BigEndian.Uint64(data[i*width:])) >> shift
		if width <= 8 {
			out[i] = [2]int64{top, top >> 63}
		} else {
			out[i] = [2]int64{int64(binary.BigEndian.Uint64(data[(i+1)*width-8:])), top}
		}
	}
}

// fromBigEndian converts a signed big-endian number to little-endian words, and reports whether it fits.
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
	// The number fits if it has kept its sign, and the bytes that are left only repeat that sign.
	return out[len(out)-1]>>63 == sign && !slices.ContainsFunc(b, func(c byte) bool { return c != byte(sign) })
}

// decimalMapping returns the narrowest physical type that holds a decimal.
func decimalMapping(dt arrow.DecimalType) typeMapping {
	m := typeMapping{logical: meta.LogicalType{Decimal: &meta.DecimalType{Scale: dt.GetScale(), Precision: dt.GetPrecision()}}}
	switch digits := dt.GetPrecision(); {
	case digits <= maxInt32Digits:
		m.physical = meta.Int32
	case digits <= maxInt64Digits:
		m.physical = meta.Int64
	default:
		bitsWithSign := float64(digits)*math.Log2(10) + 1
		m.physical, m.typeLength = meta.FixedLenByteArray, int32(math.Ceil(bitsWithSign/8))
	}
	return m
}

// toFixedWidth fills out with the physical form of Arrow values. It checks both the precision and
// the width, because another writer's column may be wider or narrower than its precision needs.
func (c decimalConverter) toFixedWidth(out []byte, in *encoding.Values) error {
	if c.physical == meta.Int32 || c.physical == meta.Int64 {
		return c.toIntegers(out, in)
	}
	precision := c.arrowType.GetPrecision()
	for i, value := range in.All {
		if !largeDecimalFits(value, precision) || !toBigEndian(out[i*c.width:][:c.width], value) {
			return c.errTooManyDigits()
		}
	}
	return nil
}

func (c decimalConverter) toIntegers(out []byte, in *encoding.Values) error {
	limit := int64(math.MaxInt64)
	if precision := c.arrowType.GetPrecision(); precision <= maxInt64Digits {
		limit = int64(math.Pow10(int(precision))) - 1
	}
	for i, value := range in.All {
		n, ok := decimalAsInt64(value)
		switch {
		case !ok || n < -limit || n > limit:
			return c.errTooManyDigits()
		case c.width == 8:
			binary.LittleEndian.PutUint64(out[8*i:], uint64(n))
		case int64(int32(n)) != n:
			return c.errTooManyDigits()
		default:
			binary.LittleEndian.PutUint32(out[4*i:], uint32(n))
		}
	}
	return nil
}

// toByteArrays appends Arrow values to a BYTE_ARRAY column, each in as few bytes as hold it.
func (c decimalConverter) toByteArrays(out, in *encoding.Values) error {
	var buf [32]byte
	for _, value := range in.All {
		if !largeDecimalFits(value, c.arrowType.GetPrecision()) {
			return c.errTooManyDigits()
		}
		stored := buf[:significantBytes(value, 1)]
		toBigEndian(stored, value)
		if err := out.Append(stored); err != nil {
			return err
		}
	}
	return nil
}

func (c decimalConverter) errTooManyDigits() error {
	return connector.Errorf(connector.ErrInvalid, "a value has more digits than this column of %s holds", c.arrowType)
}

// toBigEndian converts a signed little-endian number into out, and reports whether it fits.
func toBigEndian(out, value []byte) bool {
	for i := copy(out, value); i < len(out); i++ {
		out[i] = byte(int8(value[len(value)-1]) >> 7)
	}
	slices.Reverse(out)
	return significantBytes(value, len(out)) <= len(out)
}

// significantBytes returns the length of a little-endian number without the bytes that only repeat
// its sign. It stops counting down at atLeast.
func significantBytes(value []byte, atLeast int) int {
	n := len(value)
	for n > atLeast && int8(value[n-1]) == int8(value[n-2])>>7 {
		n--
	}
	return n
}

// decimalAsInt64 returns the unscaled value of an Arrow decimal, and whether that fits in 64 bits.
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

// largeDecimalFits reports whether a 128-bit or 256-bit decimal has at most the given number of digits.
func largeDecimalFits(value []byte, digits int32) bool {
	if len(value) == 16 {
		n, limit := encoding.Cast[decimal128.Num](value)[0], decimal128.GetScaleMultiplier(int(digits))
		return n.Less(limit) && limit.Negate().Less(n)
	}
	n, limit := encoding.Cast[decimal256.Num](value)[0], decimal256.GetScaleMultiplier(int(digits))
	return n.Less(limit) && limit.Negate().Less(n)
}
