package keys

import (
	"cmp"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/text/render"
)

// maxListedValues is how many distinct values a filter lists one by one.
const maxListedValues = 50_000

// literalKinds maps the kind of a column to the kind of literal that expresses its values exactly.
var literalKinds = map[connector.Kind]connector.Kind{
	connector.KindString:    connector.KindString,
	connector.KindBool:      connector.KindBool,
	connector.KindInt64:     connector.KindDecimal,
	connector.KindDecimal:   connector.KindDecimal,
	connector.KindDate:      connector.KindDate,
	connector.KindTimestamp: connector.KindTimestamp,
	connector.KindDatetime:  connector.KindTimestamp,
}

// A FilterBuilder turns the values of one key column into a filter, in bounded memory. A reader
// can push that filter down, and so skip the files and row groups that have none of the keys.
//
// It lists the distinct values of each batch while there is room. Of a batch that does not fit,
// it keeps only the range from the least value to the greatest.
type FilterBuilder struct {
	column    connector.Column
	maxRanges int

	listed map[string]value // by their text
	ranges []valueRange     // ascending, and never overlapping
}

// A value is one cell of an array that the builder owns. The array is on the Go heap, and needs no release.
type value struct {
	array arrow.Array
	row   int
	text  string
}

func (v value) compare(other value) int { return comparer(v.array, other.array)(v.row, other.row) }

// A valueRange includes both its ends.
type valueRange struct{ low, high value }

// NewFilterBuilder returns a builder whose filter has at most maxRanges ranges, which must be at
// least one. More ranges skip more data, but cost more where the filter is tested on every row.
//
// It returns nil if a filter cannot express the values of the column's type exactly.
func NewFilterBuilder(key connector.Column, maxRanges int) *FilterBuilder {
	if _, ok := literalKinds[key.Type.Kind()]; !ok {
		return nil
	}
	return &FilterBuilder{column: key, maxRanges: maxRanges, listed: map[string]value{}}
}

// Add adds a batch of values, none of which may be NULL. After an error the builder must not be used.
func (b *FilterBuilder) Add(batch arrow.Array) error {
	if batch.Len() == 0 {
		return nil
	}
	values, err := column.Convert(pool.Allocator, batch, b.column.Type.Arrow())
	if err != nil {
		return err
	}
	defer values.Release()
	format, err := render.Text(values)
	if err != nil {
		return err
	}
	if !b.addToList(values, format) {
		b.addRange(rangeOf(values, format))
	}
	return nil
}

// addToList lists all the values, or none of them if they do not fit. It reports which it did.
func (b *FilterBuilder) addToList(values arrow.Array, format func(dst []byte, row int) []byte) bool {
	room := maxListedValues - len(b.listed)
	// Once one batch has had too many distinct values, the others are not worth formatting to find out.
	if len(b.ranges) > 0 && values.Len() > room {
		return false
	}
	added := map[string]int{} // from the text of a new value to its index in rows
	var rows []int32
	var text []byte
	for row := range values.Len() {
		text = format(text[:0], row)
		_, wasListed := b.listed[string(text)]
		_, wasAdded := added[string(text)]
		if wasListed || wasAdded {
			continue
		}
		if len(rows) == room {
			return false
		}
		added[string(text)] = len(rows)
		rows = append(rows, int32(row))
	}
	if len(rows) == 0 {
		return true
	}
	owned := column.Take(memory.DefaultAllocator, values, rows)
	for text, row := range added {
		b.listed[text] = value{owned, row, text}
	}
	return true
}

// rangeOf returns the range from the least of some values to the greatest.
func rangeOf(values arrow.Array, format func(dst []byte, row int) []byte) valueRange {
	compare := comparer(values, values)
	least, greatest := 0, 0
	for row := 1; row < values.Len(); row++ {
		if compare(row, least) < 0 {
			least = row
		} else if compare(row, greatest) > 0 {
			greatest = row
		}
	}
	ends := column.Take(memory.DefaultAllocator, values, []int32{int32(least), int32(greatest)})
	return valueRange{
		low:  value{ends, 0, string(format(nil, least))},
		high: value{ends, 1, string(format(nil, greatest))},
	}
}

// addRange inserts a range, and joins it with those that it overlaps. If it overlaps none and
// there is no room for another, it joins it with a neighbour.
func (b *FilterBuilder) addRange(added valueRange) {
	start := b.firstRangeReaching(added.low)
	end := start
	for end < len(b.ranges) && b.ranges[end].low.compare(added.high) <= 0 {
		end++
	}
	if start == end && len(b.ranges) == b.maxRanges {
		start = max(start-1, 0)
		end = start + 1
	}
	for _, joined := range b.ranges[start:end] {
		if joined.low.compare(added.low) < 0 {
			added.low = joined.low
		}
		if joined.high.compare(added.high) > 0 {
			added.high = joined.high
		}
	}
	b.ranges = slices.Replace(b.ranges, start, end, added)
}

// firstRangeReaching returns the index of the first range that does not end before v, or len(b.ranges).
func (b *FilterBuilder) firstRangeReaching(v value) int {
	i, _ := slices.BinarySearchFunc(b.ranges, v, func(r valueRange, v value) int { return r.high.compare(v) })
	return i
}

func (b *FilterBuilder) isInRange(v value) bool {
	i := b.firstRangeReaching(v)
	return i < len(b.ranges) && b.ranges[i].low.compare(v) <= 0
}

// Filter returns a filter that is true of every value that was added, and perhaps of others.
func (b *FilterBuilder) Filter() connector.Filter {
	kind := literalKinds[b.column.Type.Kind()]
	literal := func(v value) connector.Literal { return connector.Literal{Kind: kind, Text: v.text} }

	list := connector.Membership{Column: b.column.Name}
	for _, text := range slices.Sorted(maps.Keys(b.listed)) {
		if v := b.listed[text]; !b.isInRange(v) {
			list.Values = append(list.Values, literal(v))
		}
	}
	if len(b.ranges) == 0 {
		return list
	}
	var terms []connector.Filter
	if len(list.Values) > 0 {
		terms = append(terms, list)
	}
	for _, r := range b.ranges {
		terms = append(terms, connector.Between(b.column.Name, literal(r.low), literal(r.high)))
	}
	return connector.Or(terms...)
}

// comparer returns a function that compares row i of a with row j of b. The arrays have the same
// type. It is never boolean, since two values always fit in the list.
func comparer(a, b arrow.Array) func(i, j int) int {
	switch a := a.(type) {
	case *array.String:
		b := b.(*array.String)
		return func(i, j int) int { return cmp.Compare(a.Value(i), b.Value(j)) }
	case *array.Int64:
		return sliceComparer(a.Int64Values(), b.(*array.Int64).Int64Values())
	case *array.Date32:
		return sliceComparer(a.Date32Values(), b.(*array.Date32).Date32Values())
	case *array.Timestamp:
		return sliceComparer(a.TimestampValues(), b.(*array.Timestamp).TimestampValues())
	case *array.Decimal128:
		b := b.(*array.Decimal128)
		return func(i, j int) int { return a.Value(i).Cmp(b.Value(j)) }
	case *array.Decimal256:
		b := b.(*array.Decimal256)
		return func(i, j int) int { return a.Value(i).Cmp(b.Value(j)) }
	}
	panic("keys: values of type " + a.DataType().String() + " have no range")
}

func sliceComparer[T cmp.Ordered](a, b []T) func(i, j int) int {
	return func(i, j int) int { return cmp.Compare(a[i], b[j]) }
}
