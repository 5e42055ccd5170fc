package structmap

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/scalar"
)

// copyEncodeFunc encodes values that have the same representation in Go and in Arrow.
func copyEncodeFunc[V int64 | float64](column *ColumnType) encodeFunc {
	return func(src cells) (arrow.ArrayData, *cellError) {
		buf, values := pool.Buffer[V](pool.Allocator, len(src))
		for row, cell := range src {
			values[row] = 0 // Pooled memory is not zeroed.
			if cell != nil {
				values[row] = *(*V)(cell)
			}
		}
		return newArrayData(column.Arrow, src, []*memory.Buffer{buf}), nil
	}
}

// convertEncodeFunc encodes each From as a fixed-width To. It stops at the first that does not fit.
func convertEncodeFunc[From, To any](column *ColumnType, convert func(*From) (_ To, fits bool)) encodeFunc {
	return func(src cells) (arrow.ArrayData, *cellError) {
		buf, values := pool.Buffer[To](pool.Allocator, len(src))
		for row, cell := range src {
			var fits bool
			if cell == nil {
				values[row] = *new(To) // Pooled memory is not zeroed.
			} else if values[row], fits = convert((*From)(cell)); !fits {
				return nil, &cellError{row, fmt.Sprintf("%v does not fit %s", *(*From)(cell), column)}
			}
		}
		return newArrayData(column.Arrow, src, []*memory.Buffer{buf}), nil
	}
}

func integerEncodeFunc(t reflect.Type, column *ColumnType) encodeFunc {
	byKind := [...]func(*ColumnType) encodeFunc{
		reflect.Int:    toInt64EncodeFunc[int],
		reflect.Int8:   toInt64EncodeFunc[int8],
		reflect.Int16:  toInt64EncodeFunc[int16],
		reflect.Int32:  toInt64EncodeFunc[int32],
		reflect.Int64:  copyEncodeFunc[int64],
		reflect.Uint:   toInt64EncodeFunc[uint],
		reflect.Uint8:  toInt64EncodeFunc[uint8],
		reflect.Uint16: toInt64EncodeFunc[uint16],
		reflect.Uint32: toInt64EncodeFunc[uint32],
		reflect.Uint64: toInt64EncodeFunc[uint64],
	}
	return byKind[t.Kind()](column)
}

func toInt64EncodeFunc[From integer](column *ColumnType) encodeFunc {
	return convertEncodeFunc(column, func(v *From) (int64, bool) {
		n := int64(*v)
		return n, (*v < 0) == (n < 0) // Only an unsigned value of 2^63 or more changes its sign.
	})
}

func decimalEncodeFunc(column *ColumnType, appendText appender) encodeFunc {
	precision, scale := column.Precision, column.Scale
	switch {
	case appendText == nil:
		return nil
	case precision > decimal128.MaxPrecision:
		return parseEncodeFunc(column, appendText, func(text []byte) (decimal256.Num, bool) {
			return scalar.ParseDecimal256(text, '.', precision, scale)
		})
	}
	return parseEncodeFunc(column, appendText, func(text []byte) (decimal128.Num, bool) {
		return scalar.ParseDecimal(text, '.', precision, scale)
	})
}

// parseEncodeFunc encodes values by formatting each as text, and parsing that.
func parseEncodeFunc[To any](column *ColumnType, appendText appender, parse func(text []byte) (_ To, fits bool)) encodeFunc {
	// These are from the latest cell, which is the bad one after a failure.
	var text []byte
	var appendErr error
	encode := convertEncodeFunc(column, func(cell *struct{}) (To, bool) {
		text, appendErr = appendText(text[:0], unsafe.Pointer(cell))
		v, fits := parse(text)
		return v, fits && appendErr == nil
	})
	return func(src cells) (arrow.ArrayData, *cellError) {
		data, bad := encode(src)
		if bad != nil && appendErr != nil {
			bad.reason = appendErr.Error()
		} else if bad != nil {
			bad.reason = fmt.Sprintf("%.80q does not fit %s", text, column)
		}
		return data, bad
	}
}

// durationEncodeFunc writes a time.Duration as a time of day.
func durationEncodeFunc(column *ColumnType) encodeFunc {
	unit := column.Arrow.(arrow.TemporalWithUnit).TimeUnit().Multiplier()
	fits := func(d time.Duration) bool { return 0 <= d && d < 24*time.Hour && (column.truncates || d%unit == 0) }
	if unit == time.Millisecond {
		return convertEncodeFunc(column, func(d *time.Duration) (int32, bool) { return int32(*d / unit), fits(*d) })
	}
	return convertEncodeFunc(column, func(d *time.Duration) (int64, bool) { return int64(*d / unit), fits(*d) })
}

// timeEncodeFunc writes a time.Time as a timestamp, which is its instant, or as a date or
// datetime, which is what a clock shows in its own location.
func timeEncodeFunc(column *ColumnType) encodeFunc {
	if column.Kind == kindDate {
		return convertEncodeFunc(column, func(t *time.Time) (int32, bool) {
			seconds := wallClockSeconds(t)
			days := int32(seconds / secondsPerDay)
			isMidnight := int64(days)*secondsPerDay == seconds && t.Nanosecond() == 0
			return days, isMidnight
		})
	}
	digits := cmp.Or(column.Scale, defaultSecondDigits)
	nanosPerTick := int32(math.Pow10(9 - digits))
	isDatetime := column.Kind == kindDatetime
	return convertEncodeFunc(column, func(t *time.Time) (int64, bool) {
		timestamp := scalar.Timestamp{Seconds: t.Unix(), Nanos: int32(t.Nanosecond())}
		if isDatetime {
			timestamp.Seconds = wallClockSeconds(t)
		}
		if column.truncates {
			timestamp.Nanos -= timestamp.Nanos % nanosPerTick
		}
		return timestamp.Ticks(digits)
	})
}

// wallClockSeconds returns the Unix time that t would have if its location were replaced with UTC.
func wallClockSeconds(t *time.Time) int64 {
	if t.Location() == time.UTC {
		return t.Unix()
	}
	_, offset := t.Zone()
	return t.Unix() + int64(offset)
}
