package arrowtest

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

// The years 1 to 9999, in days since 1970.
const firstDay, lastDay, secondsPerDay = -719162, 2932896, 86400

var (
	texts = []string{
		"", " ", "a", "ab", "NULL", "NA", " x ", "=1+1", "007", "1.5", "true", "2024-02-29", `"`, `a"b`, "a,b", "a;b", "'", `\`, "%", "_",
		"\t", "\n", "\r\n", "\r", "top\n5,bottom", "\x00", "\x1b[0m", "é", "e\u0301", "日本語", "😀", "\u2028", "\ufeff", strings.Repeat("long ", 20),
	}
	documents = []string{`{}`, `[]`, `1`, `-1.50`, `true`, `"a\"b"`, `{"a":[1,null,{"b":"é"}],"c":70000000000000000001}`}
	floats    = []float64{
		0, math.Copysign(0, -1), 1, -1, 0.1, 2.5, 19.99, 1e21, 1e-7, 1 << 53, 1 << 63,
		math.MaxFloat64, math.SmallestNonzeroFloat64, math.NaN(), math.Inf(1), math.Inf(-1),
	}
)

// appendValue adds a value, or with the given chance a NULL.
func (r *Random) appendValue(b array.Builder, nullChance float64) {
	if r.Float64() < nullChance || b.Type().ID() == arrow.NULL {
		b.AppendNull()
		return
	}
	switch b := b.(type) {
	case *array.MapBuilder:
		b.Append(true)
		for i := range r.IntN(4) {
			r.appendFromText(b.KeyBuilder(), strconv.Itoa(i))
			r.appendValue(b.ItemBuilder(), 0.2)
		}
	case *array.FixedSizeListBuilder:
		b.Append(true)
		for range b.Type().(*arrow.FixedSizeListType).Len() {
			r.appendValue(b.ValueBuilder(), 0.2)
		}
	case array.VarLenListLikeBuilder:
		n := r.IntN(4)
		b.AppendWithSize(true, n)
		for range n {
			r.appendValue(b.ValueBuilder(), 0.2)
		}
	case *array.StructBuilder:
		b.Append(true)
		for i := range b.NumField() {
			r.appendValue(b.FieldBuilder(i), 0.2)
		}
	case *extensions.UUIDBuilder:
		b.AppendBytes([16]byte(r.bytes(16)))
	case *array.ExtensionBuilder:
		b.StorageBuilder().(*array.StringBuilder).Append(Pick(r, documents...))
	case *array.BinaryDictionaryBuilder:
		if err := b.AppendString(r.text()); err != nil {
			r.t.Fatal(err)
		}
	case *array.FixedSizeBinaryBuilder:
		b.Append(r.bytes(b.Type().(*arrow.FixedSizeBinaryType).ByteWidth))
	case interface{ Append(string) }:
		b.Append(r.text())
	case interface{ Append([]byte) }:
		b.Append(r.bytes(r.IntN(20)))
	default:
		r.appendFixed(b)
	}
}

func (r *Random) appendFixed(b array.Builder) {
	switch b := b.(type) {
	case *array.BooleanBuilder:
		b.Append(Pick(r, false, true))
	case *array.Uint64Builder:
		b.Append(uint64(r.integer(math.MinInt64, math.MaxInt64)))
	case *array.Float16Builder:
		b.Append(float16.New(float32(r.IntN(2000)-1000) / 8))
	case *array.Float32Builder:
		b.Append(float32(r.float(math.MaxFloat32)))
	case *array.Float64Builder:
		b.Append(r.float(math.MaxFloat64))
	case *array.Decimal32Builder:
		b.Append(decimal.Decimal32(r.unscaledDecimal(b.Type()).Int64()))
	case *array.Decimal64Builder:
		b.Append(decimal.Decimal64(r.unscaledDecimal(b.Type()).Int64()))
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(r.unscaledDecimal(b.Type())))
	case *array.Decimal256Builder:
		b.Append(decimal256.FromBigInt(r.unscaledDecimal(b.Type())))
	case *array.Date32Builder:
		b.Append(arrow.Date32(r.integer(firstDay, lastDay)))
	case *array.Date64Builder:
		b.Append(arrow.Date64(r.integer(firstDay, lastDay) * secondsPerDay * 1000))
	case *array.Time32Builder:
		b.Append(arrow.Time32(r.integer(0, secondsPerDay*perSecond(b.Type())-1)))
	case *array.Time64Builder:
		b.Append(arrow.Time64(r.integer(0, secondsPerDay*perSecond(b.Type())-1)))
	case *array.TimestampBuilder:
		if per := perSecond(b.Type()); per < 1e9 {
			b.Append(arrow.Timestamp(r.integer(firstDay*secondsPerDay*per, (lastDay+1)*secondsPerDay*per-1)))
		} else {
			b.Append(arrow.Timestamp(r.integer(math.MinInt64, math.MaxInt64)))
		}
	default:
		high := int64(math.MaxInt64) >> (64 - b.Type().(arrow.FixedWidthDataType).BitWidth())
		low := -high - 1
		if arrow.IsUnsignedInteger(b.Type().ID()) {
			low, high = 0, 2*high+1
		}
		r.appendFromText(b, fmt.Sprint(r.integer(low, high)))
	}
}

func (r *Random) appendFromText(b array.Builder, text string) {
	if err := b.AppendValueFromString(text); err != nil {
		r.t.Fatal(err)
	}
}

func perSecond(dt arrow.DataType) int64 {
	return 1e9 / int64(dt.(arrow.TemporalWithUnit).TimeUnit().Multiplier())
}

// integer favours the ends of its range and the values around zero.
func (r *Random) integer(low, high int64) int64 {
	anywhere := low + int64(r.Uint64N(uint64(high-low)))
	return Pick(r, low, high, max(low, r.Int64N(7)-3), max(low, r.Int64N(7)-3), anywhere, anywhere, anywhere>>r.IntN(64))
}

func (r *Random) float(limit float64) float64 {
	for {
		f := Pick(r, Pick(r, floats...), float64(r.IntN(20000)-10000)/100, math.Float64frombits(r.Uint64()))
		if !r.Finite || math.Abs(f) <= limit {
			return f
		}
	}
}

func (r *Random) unscaledDecimal(dt arrow.DataType) *big.Int {
	precision := int(dt.(arrow.DecimalType).GetPrecision())
	digits := r.bytes(1 + r.IntN(precision))
	for i, d := range digits {
		digits[i] = '0' + d%10
	}
	n, _ := new(big.Int).SetString(Pick(r, "", "-")+Pick(r, "0", "1", strings.Repeat("9", precision), string(digits), string(digits)), 10)
	return n
}

func (r *Random) text() string { return Pick(r, texts...) + Pick(r, "", "", Pick(r, texts...)) }

func (r *Random) bytes(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}
