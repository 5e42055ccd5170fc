package iceberg

import (
	"math"
	"math/big"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"
	"github.com/twmb/murmur3"
)

// A cellTransform applies a partition transform to a cell, and may overwrite that cell.
//
// It gives the results of ice.Transform.Apply, which is not used for rows because it allocates for
// each value and takes 4 to 30 times as long (see BenchmarkTransforms).
// Apply also overflows when it truncates an int to a width above 2^30.
type cellTransform func(cell []byte) []byte

// newCellTransform takes a field that is bound and is not void.
func newCellTransform(f partitionField) cellTransform {
	switch transform := f.Transform.(type) {
	case ice.BucketTransform:
		return bucketTransform(f.sourceType, int64(transform.NumBuckets))
	case ice.TruncateTransform:
		return truncateTransform(f.sourceType, int64(transform.Width))
	case ice.HourTransform:
		ticksPerHour := ticksPerDay(f.sourceType) / 24
		return func(cell []byte) []byte {
			return appendIntCell(cell[:0], int64(int32(floorDiv(cellInt(cell), ticksPerHour))))
		}
	case ice.DayTransform:
		ticks := ticksPerDay(f.sourceType)
		return func(cell []byte) []byte { return appendIntCell(cell[:0], floorDiv(cellInt(cell), ticks)) }
	case ice.MonthTransform:
		ticks := ticksPerDay(f.sourceType)
		return func(cell []byte) []byte { return appendIntCell(cell[:0], monthOfDay(floorDiv(cellInt(cell), ticks))) }
	case ice.YearTransform:
		ticks := ticksPerDay(f.sourceType)
		return func(cell []byte) []byte {
			month := monthOfDay(floorDiv(cellInt(cell), ticks))
			return appendIntCell(cell[:0], floorDiv(month, 12))
		}
	}
	return func(cell []byte) []byte { return cell } // identity
}

func bucketTransform(source ice.Type, buckets int64) cellTransform {
	inNanoseconds := hasNanoseconds(source)
	return func(cell []byte) []byte {
		if inNanoseconds { // The specification hashes such a timestamp as microseconds.
			cell = appendIntCell(cell[:0], floorDiv(cellInt(cell), 1000))
		}
		hash := int64(murmur3.Sum32(cell) & math.MaxInt32)
		return appendIntCell(cell[:0], hash%buckets)
	}
}

func truncateTransform(source ice.Type, width int64) cellTransform {
	switch source.(type) {
	case ice.Int32Type: // The lowest values wrap around, as they do in other engines.
		return func(cell []byte) []byte {
			return appendIntCell(cell[:0], int64(int32(floorDiv(cellInt(cell), width)*width)))
		}
	case ice.Int64Type:
		return func(cell []byte) []byte { return appendIntCell(cell[:0], floorDiv(cellInt(cell), width)*width) }
	case ice.DecimalType:
		bigWidth := big.NewInt(width)
		return func(cell []byte) []byte {
			unscaled := cellDecimal(cell).BigInt()
			remainder := new(big.Int).Mod(unscaled, bigWidth)
			return appendDecimalCell(cell[:0], decimal128.FromBigInt(unscaled.Sub(unscaled, remainder)))
		}
	case ice.StringType:
		return func(cell []byte) []byte {
			end := 0
			for runes := int64(0); runes < width && end < len(cell); runes++ {
				_, size := utf8.DecodeRune(cell[end:])
				end += size
			}
			return cell[:end]
		}
	}
	return func(cell []byte) []byte { return cell[:min(int64(len(cell)), width)] }
}

const (
	secondsPerDay = 24 * 60 * 60
	epochYear     = 1970
)

// ticksPerDay returns how many units of a date or timestamp type make one day.
func ticksPerDay(t ice.Type) int64 {
	switch {
	case t == ice.PrimitiveTypes.Date:
		return 1
	case hasNanoseconds(t):
		return secondsPerDay * 1e9
	}
	return secondsPerDay * 1e6
}

// monthOfDay converts days since 1970 to months since 1970.
func monthOfDay(day int64) int64 {
	year, month, _ := time.Unix(day*secondsPerDay, 0).UTC().Date()
	return int64(year-epochYear)*12 + int64(month) - 1
}

// firstDayOfMonth converts months since 1970 to days since 1970.
func firstDayOfMonth(month int64) int64 {
	return time.Date(epochYear, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

// floorDiv divides by a positive number, and rounds towards negative infinity.
func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
