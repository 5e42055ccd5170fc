package parquet

import (
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/formats/parquet/internal/thrift"
)

// maxBoundBytes is the length to which the min and max of a byte array column are truncated.
const maxBoundBytes = 64

// computeStatistics sets the statistics of the chunk, and returns its page index.
func (e *chunkEncoder) computeStatistics(properties columnProperties) pageIndex {
	column, values := e.stripe.column, e.stripe.values
	builder := newBoundsBuilder(column)
	writeBounds := properties.writeBounds && builder.order != undefinedOrder

	// The bounds of the dictionary hold for every page. They are looser than a page's own bounds,
	// but for byte arrays they are far cheaper to find.
	var dictionaryBounds meta.Statistics
	if writeBounds && e.dictionary != nil && (column.isByteArray() || len(e.pages) == 1) {
		dictionaryBounds = builder.boundsOf(e.dictionary)
	}
	var index pageIndex
	pageStats, nullPages := make([]meta.Statistics, len(e.pages)), make([]bool, len(e.pages))
	for i, page := range e.pages {
		pageStats[i] = dictionaryBounds
		if writeBounds && dictionaryBounds.MinValue == nil {
			pageStats[i] = builder.boundsOf(values.Slice(page.firstValue, page.endValue))
		}
		pageStats[i].NullCount = &page.nulls
		nullPages[i] = page.firstValue == page.endValue
		index.offsetIndex.PageLocations = append(index.offsetIndex.PageLocations, page.location)
	}

	stats := builder.merge(pageStats)
	if builder.order == floatOrder {
		nans := countNaNs(values)
		if nans > 0 {
			// The bounds leave NaN out, which would mislead readers that sort it above all numbers.
			stats, writeBounds = meta.Statistics{}, false
		}
		stats.NaNCount = &nans
	}
	stats.NullCount = new(int64(len(e.stripe.levels.def) - values.Len))
	e.metadata.Statistics = stats

	if !properties.writePageIndex {
		return pageIndex{}
	}
	if writeBounds {
		index.columnIndex = encodeColumnIndex(pageStats, nullPages)
	}
	return index
}

// encodeColumnIndex returns an encoded [meta.ColumnIndex]. It returns nil if a page has values but
// lacks a bound, which a column index cannot express.
func encodeColumnIndex(pages []meta.Statistics, nullPages []bool) []byte {
	index := meta.ColumnIndex{NullPages: nullPages, MinValues: make([]string, len(pages)), MaxValues: make([]string, len(pages))}
	for i, page := range pages {
		index.NullCounts = append(index.NullCounts, *page.NullCount)
		if nullPages[i] {
			continue
		}
		if page.MinValue == nil || page.MaxValue == nil {
			return nil
		}
		index.MinValues[i], index.MaxValues[i] = *page.MinValue, *page.MaxValue
	}
	return thrift.Append(nil, &index)
}

// A boundsBuilder computes the min and max statistics of one column.
type boundsBuilder struct {
	order  sortOrder
	width  int // of a value, or 0 if values vary in length
	isText bool
}

func newBoundsBuilder(column *leafColumn) boundsBuilder {
	return boundsBuilder{order: column.sortOrder(), width: column.width, isText: column.isText()}
}

// boundsOf returns the min and max of values, truncated to maxBoundBytes. The result is meaningless
// if a value is NaN.
func (b boundsBuilder) boundsOf(values *encoding.Values) meta.Statistics {
	if values.Len == 0 || b.width > maxBoundBytes {
		return meta.Statistics{}
	}
	least, greatest := b.order.extremes(values)
	low, high := string(values.At(least)), string(values.At(greatest))
	switch {
	case b.order == floatOrder:
		// The specification requires a min of zero to be -0, and a max of zero to be +0.
		const negative, positive = 0x80, 0
		return meta.Statistics{MinValue: new(signZero(low, negative)), MaxValue: new(signZero(high, positive))}
	case b.width == 0:
		return meta.Statistics{
			MinValue:        new(b.truncateDown(low)),
			MaxValue:        b.truncateUp(high),
			IsMinValueExact: new(len(low) <= maxBoundBytes),
			IsMaxValueExact: new(len(high) <= maxBoundBytes),
		}
	}
	return meta.Statistics{MinValue: new(low), MaxValue: new(high)}
}

// merge returns the bounds of a chunk from those of its pages. If a page has a min but no max, the
// chunk has no max either.
func (b boundsBuilder) merge(pages []meta.Statistics) (chunk meta.Statistics) {
	for _, page := range pages {
		if page.MinValue == nil {
			continue
		}
		first := chunk.MinValue == nil // No earlier page has had bounds.
		if first || b.order.compare([]byte(*page.MinValue), []byte(*chunk.MinValue)) < 0 {
			chunk.MinValue, chunk.IsMinValueExact = page.MinValue, page.IsMinValueExact
		}
		if first || chunk.MaxValue != nil && (page.MaxValue == nil || b.order.compare([]byte(*page.MaxValue), []byte(*chunk.MaxValue)) > 0) {
			chunk.MaxValue, chunk.IsMaxValueExact = page.MaxValue, page.IsMaxValueExact
		}
	}
	return chunk
}

// truncateDown returns a prefix of value of at most maxBoundBytes. It cuts text between characters.
func (b boundsBuilder) truncateDown(value string) string {
	n := min(len(value), maxBoundBytes)
	for b.isText && n < len(value) && !utf8.RuneStart(value[n]) {
		n--
	}
	return strings.Clone(value[:n])
}

// truncateUp returns a short value that is at least the given one, or nil if there is none. It
// truncates a long value, and increments the last character or byte that can be incremented.
func (b boundsBuilder) truncateUp(value string) *string {
	if len(value) <= maxBoundBytes {
		return &value
	}
	for value = b.truncateDown(value); value != ""; {
		last, size := rune(value[len(value)-1]), 1
		if b.isText {
			last, size = utf8.DecodeLastRuneInString(value)
		}
		value = value[:len(value)-size]
		switch {
		case b.isText && utf8.ValidRune(last+1):
			return new(value + string(last+1))
		case !b.isText && last < 0xff:
			return new(value + string([]byte{byte(last + 1)}))
		}
	}
	return nil
}

// signZero sets the sign byte of a float that is zero, and returns any other float unchanged.
func signZero(bound string, sign byte) string {
	if comparableFloat([]byte(bound)) != 0 {
		return bound
	}
	return bound[:len(bound)-1] + string([]byte{sign})
}

func countNaNs(v *encoding.Values) (n int64) {
	data, width := v.Data.Bytes(), v.Width
	for end := width; end <= len(data); end += width {
		// Only a value with its high exponent bits set can be NaN.
		if data[end-1]&0x7c == 0x7c && isNaN(data[end-width:end]) {
			n++
		}
	}
	return n
}
