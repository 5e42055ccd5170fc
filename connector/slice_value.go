package connector

import (
	"cmp"
	"fmt"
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

// copying encodes values that have the same form in Go and in Arrow.
func copying[V int64 | float64](column Type) encoder {
	return func(src cells) (arrow.ArrayData, *cellError) {
		buf, values := pool.Buffer[V](pool.Allocator, len(src))
		for row, cell := range src {
			if values[row] = 0; cell != nil {
				values[row] = *(*V)(cell)
			}
		}
		return assemble(column, src, []*memory.Buffer{buf}), nil
	}
}

// converting encodes each S as a fixed-width V, until one does not fit.
func converting[S, V any](column Type, convert func(*S) (V, bool)) encoder {
	return func(src cells) (arrow.ArrayData, *cellError) {
		buf, values := pool.Buffer[V](pool.Allocator, len(src))
		for row, cell := range src {
			var ok bool
			if cell == nil {
				values[row] = *new(V)
			} else if values[row], ok = convert((*S)(cell)); !ok {
				return nil, &cellError{row, fmt.Sprintf("%v does not fit %s", *(*S)(cell), column)}
			}
		}
		return assemble(column, src, []*memory.Buffer{buf}), nil
	}
}

func integerEncoder(t reflect.Type) encoder {
	return [...]func() encoder{
		reflect.Int: widening[int], reflect.Int8: widening[int8], reflect.Int16: widening[int16],
		reflect.Int32: widening[int32], reflect.Int64: func() encoder { return copying[int64](Int64) },
		reflect.Uint: widening[uint], reflect.Uint8: widening[uint8], reflect.Uint16: widening[uint16],
		reflect.Uint32: widening[uint32], reflect.Uint64: widening[uint64],
	}[t.Kind()]()
}

func widening[S integer]() encoder {
	return converting(Int64, func(v *S) (int64, bool) { return int64(*v), *v < 0 == (int64(*v) < 0) })
}

func decimalEncoder(column Type, spell spellFunc) encoder {
	switch {
	case spell == nil:
		return nil
	case column.precision > decimal128.MaxPrecision:
		return parsing(column, spell, func(text []byte) (decimal256.Num, bool) {
			return scalar.ParseDecimal256(text, '.', column.precision, column.scale)
		})
	}
	return parsing(column, spell, func(text []byte) (decimal128.Num, bool) {
		return scalar.ParseDecimal(text, '.', column.precision, column.scale)
	})
}

// parsing encodes values by way of their text.
func parsing[V any](column Type, spell spellFunc, parse func(text []byte) (V, bool)) encoder {
	var text []byte
	var err error
	encode := converting(column, func(cell *struct{}) (V, bool) {
		text, err = spell(text[:0], unsafe.Pointer(cell))
		v, ok := parse(text)
		return v, ok && err == nil
	})
	return func(src cells) (arrow.ArrayData, *cellError) {
		data, fault := encode(src)
		if fault != nil {
			fault.reason = cmp.Or(err, fmt.Errorf("%.80q does not fit %s", text, column)).Error()
		}
		return data, fault
	}
}

func durationEncoder(column Type) encoder {
	unit := column.Arrow().(arrow.TemporalWithUnit).TimeUnit().Multiplier()
	fits := func(d time.Duration) bool { return 0 <= d && d < 24*time.Hour && d%unit == 0 }
	if unit == time.Millisecond {
		return converting(column, func(d *time.Duration) (int32, bool) { return int32(*d / unit), fits(*d) })
	}
	return converting(column, func(d *time.Duration) (int64, bool) { return int64(*d / unit), fits(*d) })
}

func timeEncoder(column Type) encoder {
	if column.kind == KindDate {
		return converting(column, func(t *time.Time) (int32, bool) {
			seconds := wallClock(t)
			days := int32(seconds / secondsPerDay)
			return days, int64(days)*secondsPerDay == seconds && t.Nanosecond() == 0
		})
	}
	digits := cmp.Or(column.scale, 6)
	return converting(column, func(t *time.Time) (int64, bool) {
		m := scalar.Moment{Seconds: t.Unix(), Nanos: int32(t.Nanosecond())}
		if column.kind == KindDatetime {
			m.Seconds = wallClock(t)
		}
		return m.Ticks(digits)
	})
}

// wallClock returns the seconds since 1970 at which UTC shows what t shows.
func wallClock(t *time.Time) int64 {
	if t.Location() == time.UTC {
		return t.Unix()
	}
	_, offset := t.Zone()
	return t.Unix() + int64(offset)
}
