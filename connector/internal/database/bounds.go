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

// Bounds are what a column refuses of the values of its Wire type, or of their
// elements. A zero field refuses nothing.
type Bounds struct {
	Chars, Bytes int   // the most in a string
	NoNUL        bool  // in text
	Finite       bool  // no NaN, infinity or -0
	Tick         int64 // a time is a multiple of so many of its units
	Span         Span
}

// A Span is the first and the last second of the dates that a column holds.
type Span struct{ First, Last int64 }

// CommonEra is the years 1 to 9999.
var CommonEra = Span{-62135596800, 253402300799}

// check fails with a [*column.ValueError] at a value that is out of bounds.
func (b Bounds) check(arr arrow.Array) error {
	row, reason := b.firstMisfit(arr)
	if reason == "" {
		return nil
	}
	misfit, cell := &column.ValueError{Row: int64(row), Reason: reason}, array.NewSlice(arr, int64(row), int64(row)+1)
	defer cell.Release()
	if text, err := render.Text(cell); err == nil {
		misfit.Value = string(text(nil, 0))
	}
	return misfit
}

func (b Bounds) firstMisfit(arr arrow.Array) (row int, reason string) {
	var test func(row int) string
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return b.firstMisfit(arr.Storage())
	case *array.String:
		test = b.text(arr)
	case *array.Binary:
		if b.Bytes > 0 {
			test = func(row int) string { return b.size(arr.ValueLen(row)) }
		}
	case *array.Float32:
		test = finite(b, arr.Float32Values())
	case *array.Float64:
		test = finite(b, arr.Float64Values())
	case *array.Date32:
		test = moments(arr.Date32Values(), b.Span.First/86400, b.Span.Last/86400, 0)
	case *array.Time64:
		test = moments(arr.Time64Values(), 0, 86400*perSecond(arr)-1, b.Tick)
	case *array.Timestamp:
		if unit := perSecond(arr); unit < 1e9 { // Any span has all the instants that nanoseconds can count.
			test = moments(arr.TimestampValues(), b.Span.First*unit, b.Span.Last*unit+unit-1, b.Tick)
		}
	case *array.Struct:
		return b.firstMisfitOfFields(arr)
	case array.ListLike:
		if _, reason := b.firstMisfit(arr.ListValues()); reason == "" { // That spares a look at each list.
			return 0, ""
		}
		test = func(row int) string {
			first, end := arr.ValueOffsets(row)
			elements := array.NewSlice(arr.ListValues(), first, end)
			defer elements.Release()
			_, reason := b.firstMisfit(elements)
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

// firstMisfitOfFields is firstMisfit for structs.
func (b Bounds) firstMisfitOfFields(arr *array.Struct) (first int, reason string) {
	for i := range arr.NumField() {
		if row, why := b.firstMisfit(arr.Field(i)); why != "" && arr.IsValid(row) && (reason == "" || row < first) {
			first, reason = row, why
		}
	}
	return first, reason
}

func perSecond(arr arrow.Array) int64 {
	return 1e9 / int64(arr.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier())
}

// text looks at each string only if a look at all of them together leaves a doubt.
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

func finite[T float32 | float64](b Bounds, values []T) func(int) string {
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

func moments[T ~int32 | ~int64](values []T, first, last, tick int64) func(int) string {
	return func(row int) string {
		if v := int64(values[row]); v < first || v > last {
			return "it is outside the range of the column"
		} else if tick > 1 && v%tick != 0 {
			return "the column keeps fewer digits of a second"
		}
		return ""
	}
}

// Tick returns that of a column in microseconds which keeps so many digits of a second.
func Tick(digits int) int64 { return int64(math.Pow10(6 - digits)) }
