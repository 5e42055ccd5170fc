package connector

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

// store puts the value of each row into its cell, until one does not fit.
func store[V any](arr arrow.Array, dst cells, value func(row int) (V, bool)) *cellError {
	for row, cell := range dst {
		if cell == nil {
			continue
		}
		v, ok := value(row)
		if !ok {
			text := arr.ValueStr(row)
			if f, err := textOf(arr); err == nil {
				text = string(f(nil, row))
			}
			return &cellError{row, fmt.Sprintf("%.80s does not fit %T", text, v)}
		}
		*(*V)(cell) = v
	}
	return nil
}

// storeAll is store for values that need no conversion.
func storeAll[V any](dst cells, values []V) *cellError {
	storeEach(dst, func(row int) V { return values[row] })
	return nil
}

// storeParsed is the exact, slower way between any two kinds of number.
func storeParsed[V any](arr arrow.Array, dst cells, parse func(text []byte) (V, bool)) *cellError {
	text, err := textOf(arr)
	if err != nil {
		return &cellError{0, err.Error()}
	}
	var scratch []byte
	return store(arr, dst, func(row int) (V, bool) {
		scratch = text(scratch[:0], row)
		return parse(scratch)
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

func numberDecoder(t reflect.Type) decoder {
	return [...]decoder{
		reflect.Int: decodeIntegers[int], reflect.Int8: decodeIntegers[int8], reflect.Int16: decodeIntegers[int16],
		reflect.Int32: decodeIntegers[int32], reflect.Int64: decodeIntegers[int64],
		reflect.Uint: decodeIntegers[uint], reflect.Uint8: decodeIntegers[uint8], reflect.Uint16: decodeIntegers[uint16],
		reflect.Uint32: decodeIntegers[uint32], reflect.Uint64: decodeIntegers[uint64],
		reflect.Float32: decodeFloat32s, reflect.Float64: decodeFloat64s,
	}[t.Kind()]
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

func narrow[V integer](v int64) (V, bool) { return V(v), int64(V(v)) == v && V(v) < 0 == (v < 0) }

func decodeIntegers[V integer](arr arrow.Array, dst cells) *cellError {
	switch arr := arr.(type) {
	case *array.Int64:
		values := arr.Values()
		if same, ok := any(values).([]V); ok {
			return storeAll(dst, same)
		}
		return store(arr, dst, func(row int) (V, bool) { return narrow[V](values[row]) })
	case *array.Int32:
		return store(arr, dst, func(row int) (V, bool) { return narrow[V](int64(arr.Value(row))) })
	case interface{ Value(int) float64 }:
		return store(arr.(arrow.Array), dst, func(row int) (V, bool) { return whole[V](arr.Value(row)) })
	case interface{ Value(int) float32 }:
		return store(arr.(arrow.Array), dst, func(row int) (V, bool) { return whole[V](float64(arr.Value(row))) })
	}
	return storeParsed(arr, dst, func(text []byte) (V, bool) {
		n, ok := scalar.ParseDecimal(text, '.', 20, 0)
		v := V(n.LowBits())
		return v, ok && (v < 0 && n == decimal128.FromI64(int64(v)) || v >= 0 && n == decimal128.FromU64(uint64(v)))
	})
}

func whole[V integer](f float64) (V, bool) {
	v, ok := narrow[V](int64(f))
	return v, ok && f == math.Trunc(f) && -1<<63 <= f && f < 1<<63
}

func decodeFloat64s(arr arrow.Array, dst cells) *cellError {
	if arr, ok := arr.(*array.Float64); ok {
		return storeAll(dst, arr.Values())
	}
	// Up to 15 digits, both operands are exact, and the quotient prints as the decimal.
	if dt, ok := arr.DataType().(*arrow.Decimal128Type); ok && dt.Precision <= 15 {
		values, unit := arr.(*array.Decimal128).Values(), math.Pow10(int(dt.Scale))
		return store(arr, dst, func(row int) (float64, bool) { return float64(int64(values[row].LowBits())) / unit, true })
	}
	var printed []byte
	return storeParsed(arr, dst, func(text []byte) (float64, bool) {
		f, _, ok := scalar.ParseFloat(text, '.')
		printed = appendDigits(printed[:0], f, 64)
		return f, ok && (arrow.IsFloating(arr.DataType().ID()) || sameDigits(printed, text))
	})
}

// sameDigits tells whether two numbers that are nearly equal are equal.
func sameDigits(a, b []byte) bool {
	significant := func(text []byte) []byte {
		text, _, _ = bytes.Cut(text, []byte("e"))
		return bytes.Trim(slices.DeleteFunc(text, func(c byte) bool { return c < '0' }), "0")
	}
	return bytes.Equal(significant(a), significant(b))
}

// decodeFloat32s accepts a number that a float32 is, or prints as.
func decodeFloat32s(arr arrow.Array, dst cells) *cellError {
	if arr, ok := arr.(*array.Float32); ok {
		return storeAll(dst, arr.Values())
	}
	return storeParsed(arr, dst, func(text []byte) (float32, bool) {
		f, faithful, ok := scalar.ParseFloat(text, '.')
		if float64(float32(f)) != f && !math.IsNaN(f) {
			printed, _, _ := scalar.ParseFloat(strconv.AppendFloat(text[:0], float64(float32(f)), 'g', -1, 32), '.')
			ok = ok && printed == f
		}
		return float32(f), ok && faithful
	})
}

// storeEach is store for values that always fit. It is small enough to be inlined with value.
func storeEach[V any](dst cells, value func(row int) V) {
	for row, cell := range dst {
		if cell != nil {
			*(*V)(cell) = value(row)
		}
	}
}

const secondsPerDay = 24 * 60 * 60

// decodeTimes has a loop for each unit, since a constant divisor costs a multiplication.
func decodeTimes(arr arrow.Array, dst cells) *cellError {
	if days, ok := arr.(*array.Date32); ok {
		storeEach(dst, func(row int) time.Time { return time.Unix(int64(days.Value(row))*secondsPerDay, 0).UTC() })
		return nil
	}
	ticks, unit := arrow.GetValues[int64](arr.Data(), 1), arrow.Millisecond // That is the unit of a Date64.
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
