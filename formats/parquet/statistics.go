package parquet

import (
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
)

// maxBoundBytes is the most bytes that a bound of a string column keeps.
const maxBoundBytes = 64

// statistics describes a stripe, given its bounds.
func (s *columnStripe) statistics(bounds meta.Statistics) meta.Statistics {
	if s.column.sortOrder() == floatOrder {
		// Readers that sort NaN above all numbers would trust bounds that leave it out.
		nans := countNaNs(s.values)
		if nans > 0 {
			bounds = meta.Statistics{}
		}
		bounds.NaNCount = &nans
	}
	bounds.NullCount = new(int64(len(s.levels.def) - s.values.Len))
	return bounds
}

// boundsOf returns short bounds of values. With a NaN among them they mean nothing.
func (l *leafColumn) boundsOf(values *encoding.Values) meta.Statistics {
	if values.Len == 0 || l.width > maxBoundBytes {
		return meta.Statistics{}
	}
	i, j := l.sortOrder().extremes(values)
	low, high := string(values.At(i)), string(values.At(j))
	stats := meta.Statistics{MinValue: &low, MaxValue: &high}
	switch {
	case l.sortOrder() == floatOrder:
		low, high = signZero(low, 0x80), signZero(high, 0)
	case l.width == 0:
		stats.IsMinValueExact, stats.IsMaxValueExact = new(len(low) <= maxBoundBytes), new(len(high) <= maxBoundBytes)
		low, stats.MaxValue = l.prefix(low), l.above(high)
	}
	return stats
}

// union returns the bounds of a chunk from those of its pages.
func (o sortOrder) union(pages []meta.Statistics) (all meta.Statistics) {
	for _, p := range pages {
		if p.MinValue == nil {
			continue
		}
		first := all.MinValue == nil
		if first || o.compare([]byte(*p.MinValue), []byte(*all.MinValue)) < 0 {
			all.MinValue, all.IsMinValueExact = p.MinValue, p.IsMinValueExact
		}
		if first || all.MaxValue != nil && (p.MaxValue == nil || o.compare([]byte(*p.MaxValue), []byte(*all.MaxValue)) > 0) {
			all.MaxValue, all.IsMaxValueExact = p.MaxValue, p.IsMaxValueExact
		}
	}
	return all
}

// columnIndexOf returns nil unless each page that has values has both bounds.
func columnIndexOf(pages []meta.Statistics, allNulls []bool) []byte {
	index := meta.ColumnIndex{NullPages: allNulls, MinValues: make([]string, len(pages)), MaxValues: make([]string, len(pages))}
	for i, p := range pages {
		if index.NullCounts = append(index.NullCounts, *p.NullCount); allNulls[i] {
			continue
		}
		if p.MinValue == nil || p.MaxValue == nil {
			return nil
		}
		index.MinValues[i], index.MaxValues[i] = *p.MinValue, *p.MaxValue
	}
	return thrift.Append(nil, &index)
}

// signZero gives a zero the sign that the format asks of a bound.
func signZero(bound string, sign byte) string {
	if comparableFloat([]byte(bound)) != 0 {
		return bound
	}
	return bound[:len(bound)-1] + string([]byte{sign})
}

// prefix cuts a long value, between characters if it is text.
func (l *leafColumn) prefix(value string) string {
	n := min(len(value), maxBoundBytes)
	for l.isText() && n < len(value) && !utf8.RuneStart(value[n]) {
		n--
	}
	return strings.Clone(value[:n])
}

// above returns a short value that is not below the given one, or nil if there is none.
func (l *leafColumn) above(value string) *string {
	if len(value) <= maxBoundBytes {
		return &value
	}
	for value = l.prefix(value); value != ""; {
		last, size := rune(value[len(value)-1]), 1
		if l.isText() {
			last, size = utf8.DecodeLastRuneInString(value)
		}
		switch value = value[:len(value)-size]; {
		case l.isText() && utf8.ValidRune(last+1):
			return new(value + string(last+1))
		case !l.isText() && last < 0xff:
			return new(value + string([]byte{byte(last + 1)}))
		}
	}
	return nil
}

// extremes returns the positions of the least and the greatest value.
func (o sortOrder) extremes(v *encoding.Values) (least, greatest int) {
	switch data := v.Data.Bytes(); {
	case o == signedOrder && v.Width == 1:
		return extremes(data)
	case o == signedOrder && v.Width == 4:
		return extremes(encoding.Cast[int32](data))
	case o == signedOrder && v.Width == 8:
		return extremes(encoding.Cast[int64](data))
	case o == floatOrder && v.Width == 4:
		return extremes(encoding.Cast[float32](data))
	case o == floatOrder && v.Width == 8:
		return extremes(encoding.Cast[float64](data))
	}
	low, high := v.At(0), v.At(0)
	for i, value := range v.All {
		if o == bytewiseOrder && len(value) > 0 && len(low) > 0 && low[0] < value[0] && value[0] < high[0] {
			continue // The first byte settles most strings.
		}
		if o.compare(value, high) > 0 {
			greatest, high = i, value
		} else if o.compare(value, low) < 0 {
			least, low = i, value
		}
	}
	return least, greatest
}

func extremes[T uint8 | int32 | int64 | float32 | float64](values []T) (least, greatest int) {
	low, high := values[0], values[0]
	for i, value := range values {
		if value > high {
			greatest, high = i, value
		} else if value < low {
			least, low = i, value
		}
	}
	return least, greatest
}

func countNaNs(v *encoding.Values) (n int64) {
	data, width := v.Data.Bytes(), v.Width
	for end := width; end <= len(data); end += width {
		// Only a value with its high exponent bits set can be one.
		if data[end-1]&0x7c == 0x7c && isNaN(data[end-width:end]) {
			n++
		}
	}
	return n
}
