package iceberg

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"
)

// Other engines project a filter onto the partition fields. Berth evaluates filters against the
// bounds of columns, in the same way for every format, so it goes the other way: from partition
// values to bounds of their source column.

// sourceBounds returns bounds of the source column, given the lowest and the highest partition
// value. A bound that is not known is nil.
func (f *partitionField) sourceBounds(lowest, highest ice.Literal) (lower, upper ice.Literal) {
	if lowest == nil || highest == nil {
		return nil, nil
	}
	switch transform := f.Transform.(type) {
	case ice.IdentityTransform:
		return lowest, highest
	case ice.TruncateTransform:
		return f.truncatedBounds(lowest, highest, int64(transform.Width))
	case ice.TimeTransform:
		first, _ := integerValue(lowest)
		last, _ := integerValue(highest)
		if first <= 0 { // Iceberg before 0.11 put timestamps before 1970 one partition too late.
			first--
		}
		if start, ok := f.partitionStart(first); ok {
			lower = integerLiteral(f.sourceType, start)
		}
		if end, ok := f.partitionStart(last + 1); ok {
			upper = integerLiteral(f.sourceType, end-1)
		}
	}
	return lower, upper
}

// partitionStart returns the first value of the source column in a year, month, day or hour
// partition. It returns false if that does not fit an int64.
func (f *partitionField) partitionStart(partition int64) (_ int64, ok bool) {
	units, ticksPerUnit := partition, ticksPerDay(f.sourceType)
	switch f.Transform.(type) {
	case ice.HourTransform:
		ticksPerUnit /= 24
	case ice.MonthTransform:
		units = firstDayOfMonth(partition)
	case ice.YearTransform:
		units = firstDayOfMonth(partition * 12)
	}
	return units * ticksPerUnit, max(units, -units) < math.MaxInt64/ticksPerUnit
}

func (f *partitionField) truncatedBounds(lowest, highest ice.Literal, width int64) (lower, upper ice.Literal) {
	if n, ok := integerValue(highest); ok {
		limit := int64(math.MaxInt64)
		if f.sourceType == ice.PrimitiveTypes.Int32 {
			limit = math.MaxInt32
		}
		if n > limit-width { // The lowest values of the type wrap around into this partition.
			return nil, nil
		}
		return lowest, integerLiteral(f.sourceType, n+width-1)
	}
	if decimal, ok := highest.(ice.DecimalLiteral); ok {
		decimal.Val = decimal.Val.Add(decimal128.FromI64(width - 1))
		return lowest, decimal
	}
	// Every value with a prefix is below that prefix with its last byte increased. That is done only
	// within ASCII, so that a string stays valid UTF-8.
	prefix := slices.Clone(encodeLiteral(highest))
	if last := len(prefix) - 1; last >= 0 && prefix[last] < utf8.RuneSelf-1 {
		prefix[last]++
		return lowest, decodeLiteral(f.sourceType, prefix)
	}
	return lowest, nil
}
