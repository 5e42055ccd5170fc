package column

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const day = 24 * time.Hour

// timeKernel converts between temporal types. A value without a time zone is taken as UTC. The reverse is
// refused, since an instant has no single date or wall-clock time.
func timeKernel(from, to arrow.DataType) kernel {
	if hasTimeZone(from) && !hasTimeZone(to) {
		return nil
	}
	if from.ID() == to.ID() && unitOf(from) == unitOf(to) {
		return relabelKernel(to)
	}
	if from.(arrow.FixedWidthDataType).BitWidth() == 32 {
		return rescaleKernel[int32](from, to)
	}
	return rescaleKernel[int64](from, to)
}

// rescaleKernel converts between time units. A value fits if converting it back gives the same value.
func rescaleKernel[S int32 | int64](from, to arrow.DataType) kernel {
	multiplier, divisor := int64(max(unitOf(from)/unitOf(to), 1)), int64(max(unitOf(to)/unitOf(from), 1))
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		values := valuesOf[S](in, 1)
		return convertEachTick(mem, in, to, func(row int) (int64, bool) {
			v := int64(values[row])
			out := v * multiplier / divisor
			return out, out*divisor/multiplier == v
		})
	}
}

// convertEachTick is convertEach for a temporal type of either width.
func convertEachTick(mem memory.Allocator, in arrow.ArrayData, to arrow.DataType, value func(row int) (int64, bool)) (arrow.ArrayData, error) {
	switch to.ID() {
	case arrow.DATE32, arrow.TIME32:
		return convertEach(mem, in, to, func(row int) (int32, bool) {
			v, ok := value(row)
			return int32(v), ok && int64(int32(v)) == v
		})
	case arrow.DATE64:
		return convertEach(mem, in, to, func(row int) (int64, bool) {
			v, ok := value(row)
			return v, ok && v%day.Milliseconds() == 0
		})
	}
	return convertEach(mem, in, to, value)
}

// unitOf returns the unit of a temporal type.
func unitOf(dt arrow.DataType) time.Duration {
	switch dt.ID() {
	case arrow.DATE32:
		return day
	case arrow.DATE64:
		return time.Millisecond
	}
	return dt.(arrow.TemporalWithUnit).TimeUnit().Multiplier()
}

func hasTimeZone(dt arrow.DataType) bool {
	ts, ok := dt.(*arrow.TimestampType)
	return ok && ts.TimeZone != ""
}
