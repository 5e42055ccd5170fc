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
	if zoned(from) && !zoned(to) {
		return nil
	}
	if from.ID() == to.ID() && tick(from) == tick(to) {
		return relabel(to)
	}
	if from.(arrow.FixedWidthDataType).BitWidth() == 32 {
		return rescale[int32](from, to)
	}
	return rescale[int64](from, to)
}

func rescale[S int32 | int64](from, to arrow.DataType) kernel {
	up, down := int64(max(tick(from)/tick(to), 1)), int64(max(tick(to)/tick(from), 1))
	return func(mem memory.Allocator, in arrow.ArrayData) (arrow.ArrayData, error) {
		values := valuesOf[S](in, 1)
		return eachTick(mem, in, to, func(row int) (int64, bool) {
			v := int64(values[row])
			out := v * up / down
			return out, out*down/up == v
		})
	}
}

// eachTick is each for a temporal type of either width.
func eachTick(mem memory.Allocator, in arrow.ArrayData, to arrow.DataType, value func(row int) (int64, bool)) (arrow.ArrayData, error) {
	switch to.ID() {
	case arrow.DATE32, arrow.TIME32:
		return each(mem, in, to, func(row int) (int32, bool) {
			v, ok := value(row)
			return int32(v), ok && int64(int32(v)) == v
		})
	case arrow.DATE64:
		return each(mem, in, to, func(row int) (int64, bool) {
			v, ok := value(row)
			return v, ok && v%day.Milliseconds() == 0
		})
	}
	return each(mem, in, to, value)
}

// tick returns the unit of a temporal type.
func tick(dt arrow.DataType) time.Duration {
	switch dt.ID() {
	case arrow.DATE32:
		return day
	case arrow.DATE64:
		return time.Millisecond
	}
	return dt.(arrow.TemporalWithUnit).TimeUnit().Multiplier()
}

func zoned(dt arrow.DataType) bool {
	ts, ok := dt.(*arrow.TimestampType)
	return ok && ts.TimeZone != ""
}
