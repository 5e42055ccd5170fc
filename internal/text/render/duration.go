package render

import (
	"fmt"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/internal/text/jsontext"
	"github.com/berthdata/berth/internal/text/scalar"
)

// durationFunc renders elapsed time as a time of day with a sign and any number of hours, such as
// -26:00:01.500. Equal durations have the same text, whatever their units.
func durationFunc(arr *array.Duration) Func {
	unit := arr.DataType().(*arrow.DurationType).Unit.Multiplier()
	return func(dst []byte, row int) []byte { return AppendDuration(dst, int64(arr.Value(row)), unit) }
}

// AppendDuration appends the text of count units, as a column of durations has it. The unit is at most a second.
func AppendDuration(dst []byte, count int64, unit time.Duration) []byte {
	const secondsPerHour = 3600
	ticks, ticksPerSecond := uint64(count), uint64(time.Second/unit)
	if count < 0 {
		dst, ticks = append(dst, '-'), -ticks
	}
	seconds := ticks / ticksPerSecond
	hours := seconds / secondsPerHour
	if hours >= 10 {
		dst = strconv.AppendUint(dst, hours/10, 10)
	} else {
		dst = append(dst, '0')
	}
	// The last digit of the hours is written with the rest, after a zero that is then dropped.
	start := len(dst)
	rest := hours%10*secondsPerHour + seconds%secondsPerHour
	dst = scalar.AppendTime(dst, scalar.Timestamp{Seconds: int64(rest), Nanos: int32(ticks % ticksPerSecond * uint64(unit))})
	return append(dst[:start], dst[start+1:]...)
}

// opaqueNumberFunc renders a number that means something only together with the name of its type,
// as in "648 period[M]".
func opaqueNumberFunc(arr *extensions.OpaqueArray) (Func, error) {
	value, name := numberFunc(arr.Storage()), arr.DataType().(*extensions.OpaqueType).TypeName
	if value == nil || !jsontext.IsPlain([]byte(name)) {
		return nil, fmt.Errorf("the Arrow type %s cannot be written as text", arr.DataType())
	}
	return func(dst []byte, row int) []byte { return append(append(value(dst, row), ' '), name...) }, nil
}
