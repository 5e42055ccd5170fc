package database

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/text/render"
	"github.com/berthdata/berth/internal/text/scalar"
)

// Bounds describe the values of its Wire type that a column cannot hold. For an array they apply to the
// elements. A zero field sets no bound.
type Bounds struct {
	Chars, Bytes int   // the maximum length of a string
	NoNUL        bool  // text must not contain the NUL character
	Finite       bool  // no NaN, infinity or -0
	Tick         int64 // a time must be a multiple of this many of its units
	Span         Span
}

// A Span is the range of dates that a column holds, as its first and last second in Unix time.
type Span struct{ First, Last int64 }

// CommonEra is the years 1 to 9999.
var CommonEra = Span{-62135596800, 253402300799}

// check fails with a [*column.ValueError] at a value that is out of bounds.
func (b Bounds) check(arr arrow.Array) error {
	row, reason := b.firstViolation(arr)
	if reason == "" {
		return nil
	}
	badValue, cell := &column.ValueError{Row: int64(row), Reason: reason}, array.NewSlice(arr, int64(row), int64(row)+1)
	defer cell.Release()
	if text, err := render.Text(cell); err == nil {
		badValue.Value = string(text(nil, 0))
	}
	return badValue
}

// firstViolation returns the first row that is out of bounds, and why. The reason is "" if all rows fit.
func (b Bounds) firstViolation(arr arrow.Array) (row int, reason string) {
	var test func(row int) string
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return b.firstViolation(arr.Storage())
	case *array.String:
		test = b.text(arr)
	case *array.Binary:
		if b.Bytes > 0 {
			test = func(row int) string { return b.size(arr.ValueLen(row)) }
		}
	case *array.Float32:
		test = checkFinite(b, arr.Float32Values())
	case *array.Float64:
		test = checkFinite(b, arr.Float64Values())
	case *array.Date32:
		test = checkTimeRange(arr.DataType(), arr.Date32Values(), b.Span.First/86400, b.Span.Last/86400, 0)
	case *array.Time64:
		test = checkTimeRange(arr.DataType(), arr.Time64Values(), 0, 86400*perSecond(arr)-1, b.Tick)
	case *array.Timestamp:
		if unit := perSecond(arr); unit < 1e9 { // Every span covers the whole range of nanosecond timestamps.
			test = checkTimeRange(arr.DataType(), arr.TimestampValues(), b.Span.First*unit, b.Span.Last*unit+unit-1, b.Tick)
		}
	case *array.Struct:
		return b.firstViolationInFields(arr)
	case array.ListLike:
		if _, reason := b.firstViolation(arr.ListValues()); reason == "" { // If all elements fit, there is no need to check each list.
			return 0, ""
		}
		test = func(row int) string {
			first, end := arr.ValueOffsets(row)
			elements := array.NewSlice(arr.ListValues(), first, end)
			defer elements.Release()
			_, reason := b.firstViolation(elements)
			return reason
		}
	}
	for row := 0; test != nil && row < arr.Len(); row++ {
		if reason := test(row); reason != "" && arr.IsValid(row) {
			return row, reason
		}
	}
	return 0, ""
}

// firstViolationInFields is firstViolation for an array of structs.
func (b Bounds) firstViolationInFields(arr *array.Struct) (first int, reason string) {
	for i := range arr.NumField() {
		if row, why := b.firstViolation(arr.Field(i)); why != "" && arr.IsValid(row) && (reason == "" || row < first) {
			first, reason = row, why
		}
	}
	return first, reason
}

func perSecond(arr arrow.Array) int64 {
	return 1e9 / int64(arr.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier())
}

// text returns a check for each string, or nil if a scan of the whole array shows that all of them fit.
func (b Bounds) text(arr *array.String) func(int) string {
	_, invalid := render.Strings(arr)
	if arr.Len() == 0 || invalid == nil && b.Chars == 0 && b.Bytes == 0 && (!b.NoNUL || bytes.IndexByte(arr.ValueBytes(), 0) < 0) {
		return nil
	}
	return func(row int) string {
		switch text := arr.Value(row); {
		case invalid != nil && !utf8.ValidString(text):
			return "it is not UTF-8"
		case b.NoNUL && !isText(text):
			return "the database holds no NUL in text"
		case b.Chars > 0 && len(text) > b.Chars && utf8.RuneCountInString(text) > b.Chars:
			return fmt.Sprintf("the column holds %d characters at most", b.Chars)
		default:
			return b.size(len(text))
		}
	}
}

func (b Bounds) size(n int) string {
	if b.Bytes > 0 && n > b.Bytes {
		return fmt.Sprintf("the column holds %d bytes at most", b.Bytes)
	}
	return ""
}

func checkFinite[T float32 | float64](b Bounds, values []T) func(int) string {
	if !b.Finite {
		return nil
	}
	return func(row int) string {
		if f := float64(values[row]); math.IsNaN(f) || math.IsInf(f, 0) || f == 0 && math.Signbit(f) {
			return "the database holds no " + string(scalar.AppendFloat(nil, f))
		}
		return ""
	}
}

func checkTimeRange[T ~int32 | ~int64](typ arrow.DataType, values []T, first, last, tick int64) func(int) string {
	return func(row int) string {
		if v := int64(values[row]); v < first || v > last {
			return "it is outside the range of the column"
		} else if tick > 1 && v%tick != 0 {
			return "the column keeps fewer digits of a second; " + column.TruncationRemedy(typ, digitsOf(tick))
		}
		return ""
	}
}

// Tick returns the resolution, in microseconds, of a column that keeps the given number of fractional digits of
// a second.
func Tick(digits int) int64 { return int64(math.Pow10(6 - digits)) }

// digitsOf is the reverse of [Tick].
func digitsOf(tick int64) int { return 6 - int(math.Round(math.Log10(float64(tick)))) }
