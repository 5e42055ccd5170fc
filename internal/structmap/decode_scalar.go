package structmap

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berthdata/berth/internal/text/scalar"
)

// storeEach puts value(row) into each cell. It is small enough to be inlined together with value.
func storeEach[V any](dst cells, value func(row int) V) {
	for row, cell := range dst {
		if cell != nil {
			*(*V)(cell) = value(row)
		}
	}
}

// storeAll is storeEach for values that need no conversion.
func storeAll[V any](dst cells, values []V) *cellError {
	storeEach(dst, func(row int) V { return values[row] })
	return nil
}

// storeChecked is storeEach for values that may not fit. It stops at the first that does not.
func storeChecked[V any](arr arrow.Array, dst cells, value func(row int) (_ V, fits bool)) *cellError {
	for row, cell := range dst {
		if cell == nil {
			continue
		}
		v, fits := value(row)
		if !fits {
			text := arr.ValueStr(row)
			if format, err := textFormatter(arr); err == nil {
				text = string(format(nil, row))
			}
			return &cellError{row, fmt.Sprintf("%.80s does not fit %T", text, v)}
		}
		*(*V)(cell) = v
	}
	return nil
}

// storeParsed converts numbers by way of their text. That is slow, but exact for any two types.
func storeParsed[V any](arr arrow.Array, dst cells, parse func(text []byte) (_ V, fits bool)) *cellError {
	format, err := textFormatter(arr)
	if err != nil {
		return &cellError{0, err.Error()}
	}
	var text []byte
	return storeChecked(arr, dst, func(row int) (V, bool) {
		text = format(text[:0], row)
		return parse(text)
	})
}

func decodeBools(arr arrow.Array, dst cells) *cellError {
	if len(dst) == 0 {
		return nil
	}
	bools := arr.(*array.Boolean)
	bits, offset := bools.Data().Buffers()[1].Bytes(), bools.Offset()
	storeEach(dst, func(row int) bool { return bitutil.BitIsSet(bits, offset+row) })
	return nil
}

func numberDecodeFunc(t reflect.Type) decodeFunc {
	byKind := [...]decodeFunc{
		reflect.Int:     decodeIntegers[int],
		reflect.Int8:    decodeIntegers[int8],
		reflect.Int16:   decodeIntegers[int16],
		reflect.Int32:   decodeIntegers[int32],
		reflect.Int64:   decodeIntegers[int64],
		reflect.Uint:    decodeIntegers[uint],
		reflect.Uint8:   decodeIntegers[uint8],
		reflect.Uint16:  decodeIntegers[uint16],
		reflect.Uint32:  decodeIntegers[uint32],
		reflect.Uint64:  decodeIntegers[uint64],
		reflect.Float32: decodeFloat32s,
		reflect.Float64: decodeFloat64s,
	}
	return byKind[t.Kind()]
}

func decodeIntegers[V integer](arr arrow.Array, dst cells) *cellError {
	switch typed := arr.(type) {
	case *array.Int64:
		values := typed.Values()
		if same, ok := any(values).([]V); ok {
			return storeAll(dst, same)
		}
		return storeChecked(arr, dst, func(row int) (V, bool) { return fromInt64[V](values[row]) })
	case *array.Int32:
		return storeChecked(arr, dst, func(row int) (V, bool) { return fromInt64[V](int64(typed.Value(row))) })
	case interface{ Value(int) float64 }:
		return storeChecked(arr, dst, func(row int) (V, bool) { return fromWholeFloat[V](typed.Value(row)) })
	case interface{ Value(int) float32 }:
		return storeChecked(arr, dst, func(row int) (V, bool) { return fromWholeFloat[V](float64(typed.Value(row))) })
	}
	return storeParsed(arr, dst, func(text []byte) (V, bool) {
		const maxDigits = 20 // of a uint64
		n, ok := scalar.ParseDecimal(text, '.', maxDigits, 0)
		v := V(n.LowBits())
		if v < 0 {
			return v, ok && n == decimal128.FromI64(int64(v))
		}
		return v, ok && n == decimal128.FromU64(uint64(v))
	})
}

// fromInt64 converts n, and reports whether that kept its bits and its sign.
func fromInt64[V integer](n int64) (_ V, fits bool) {
	v := V(n)
	return v, int64(v) == n && (v < 0) == (n < 0)
}

func fromWholeFloat[V integer](f float64) (_ V, fits bool) {
	v, fits := fromInt64[V](int64(f))
	return v, fits && f == math.Trunc(f) && -1<<63 <= f && f < 1<<63
}

// decodeFloat64s accepts an integer or a decimal only if the float64 prints with the same digits.
func decodeFloat64s(arr arrow.Array, dst cells) *cellError {
	if floats, ok := arr.(*array.Float64); ok {
		return storeAll(dst, floats.Values())
	}
	// With up to 15 digits, both operands of the division are exact, and the quotient prints as the decimal.
	if dt, ok := arr.DataType().(*arrow.Decimal128Type); ok && dt.Precision <= 15 {
		values, divisor := arr.(*array.Decimal128).Values(), math.Pow10(int(dt.Scale))
		storeEach(dst, func(row int) float64 { return float64(int64(values[row].LowBits())) / divisor })
		return nil
	}
	isFloatColumn := arrow.IsFloating(arr.DataType().ID())
	var printed []byte
	return storeParsed(arr, dst, func(text []byte) (float64, bool) {
		f, _, ok := scalar.ParseFloat(text, '.')
		printed = scalar.AppendFloatAsDecimal(printed[:0], f, 64)
		return f, ok && (isFloatColumn || sameDigits(printed, text))
	})
}

// sameDigits reports whether two numbers have the same significant digits. For numbers that are
// known to be close, that means that they are equal. It overwrites its arguments.
func sameDigits(a, b []byte) bool {
	significant := func(text []byte) []byte {
		mantissa, _, _ := bytes.Cut(text, []byte("e"))
		digits := slices.DeleteFunc(mantissa, func(c byte) bool { return c < '0' }) // the sign and the point
		return bytes.Trim(digits, "0")
	}
	return bytes.Equal(significant(a), significant(b))
}

// decodeFloat32s accepts a number that a float32 holds exactly, or that a float32 prints as, such as 0.1.
func decodeFloat32s(arr arrow.Array, dst cells) *cellError {
	if floats, ok := arr.(*array.Float32); ok {
		return storeAll(dst, floats.Values())
	}
	return storeParsed(arr, dst, func(text []byte) (float32, bool) {
		f, faithful, ok := scalar.ParseFloat(text, '.')
		narrowed := float32(f)
		if float64(narrowed) != f && !math.IsNaN(f) {
			shortest := strconv.AppendFloat(text[:0], float64(narrowed), 'g', -1, 32)
			printed, _, _ := scalar.ParseFloat(shortest, '.')
			ok = ok && printed == f
		}
		return narrowed, ok && faithful
	})
}

// decodeTimes has a separate loop for each unit, because dividing by a constant is much faster.
func decodeTimes(arr arrow.Array, dst cells) *cellError {
	if days, ok := arr.(*array.Date32); ok {
		storeEach(dst, func(row int) time.Time { return time.Unix(int64(days.Value(row))*secondsPerDay, 0).UTC() })
		return nil
	}
	ticks := arrow.GetValues[int64](arr.Data(), 1)
	unit := arrow.Millisecond // that of a Date64
	if dt, ok := arr.DataType().(*arrow.TimestampType); ok {
		unit = dt.Unit
	}
	switch unit {
	case arrow.Second:
		storeEach(dst, func(row int) time.Time { return time.Unix(ticks[row], 0).UTC() })
	case arrow.Millisecond:
		storeEach(dst, func(row int) time.Time { return time.UnixMilli(ticks[row]).UTC() })
	case arrow.Microsecond:
		storeEach(dst, func(row int) time.Time { return time.UnixMicro(ticks[row]).UTC() })
	case arrow.Nanosecond:
		storeEach(dst, func(row int) time.Time { return time.Unix(0, ticks[row]).UTC() })
	}
	return nil
}

func decodeDurations(arr arrow.Array, dst cells) *cellError {
	unit := arr.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier()
	switch arr := arr.(type) {
	case *array.Time32:
		storeEach(dst, func(row int) time.Duration { return time.Duration(arr.Value(row)) * unit })
	case *array.Time64:
		storeEach(dst, func(row int) time.Duration { return time.Duration(arr.Value(row)) * unit })
	}
	return nil
}
