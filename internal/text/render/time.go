package render

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/text/scalar"
)

const secondsPerDay = 86400

func secondDigits(arr arrow.Array) int {
	return 3 * int(arr.DataType().(arrow.TemporalWithUnit).TimeUnit())
}

func isZoned(arr *array.Timestamp) bool { return arr.DataType().(*arrow.TimestampType).TimeZone != "" }

func timestampFunc(arr *array.Timestamp) Func {
	ticks, digits, zoned := arr.Values(), secondDigits(arr), isZoned(arr)
	return func(dst []byte, row int) []byte {
		m := scalar.FromTicks(int64(ticks[row]), digits)
		m.Zoned = zoned
		return scalar.AppendTimestamp(dst, m)
	}
}

func timeOfDayFunc[T ~int32 | ~int64](arr arrow.Array, ticks []T) (Func, error) {
	digits := secondDigits(arr)
	day, _ := scalar.Timestamp{Seconds: secondsPerDay}.Ticks(digits)
	for row, t := range ticks {
		if uint64(t) >= uint64(day) && arr.IsValid(row) {
			return nil, fmt.Errorf("%d is not a time of day in %s", t, arr.DataType())
		}
	}
	return func(dst []byte, row int) []byte {
		return scalar.AppendTime(dst, scalar.FromTicks(int64(ticks[row]), digits))
	}, nil
}

func date64Func(arr *array.Date64) (Func, error) {
	const millisPerDay = 1000 * secondsPerDay
	for row, millis := range arr.Values() {
		if millis%millisPerDay != 0 && arr.IsValid(row) {
			return nil, fmt.Errorf("the date64 %d is not a whole day", millis)
		}
	}
	return func(dst []byte, row int) []byte { return scalar.AppendDate(dst, int64(arr.Value(row)/millisPerDay)) }, nil
}
