package parquet

import (
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// bounds returns what the statistics of each row group say about a field.
func (t *table) bounds(field int) formats.Bounds {
	l, parts := t.schema.fields[field].leaves[0], make([]part, len(t.footer.RowGroups))
	for i := range parts {
		parts[i] = partOf(&t.footer.RowGroups[i], l)
	}
	return t.certainties(l, parts)
}

// certainties returns what the statistics of some parts of a column say for certain.
func (t *table) certainties(l *leafColumn, parts []part) formats.Bounds {
	if !l.isFlat() {
		return formats.Bounds{}
	}
	n := len(parts)
	b := formats.Bounds{NoNulls: make([]bool, n), AllNulls: make([]bool, n)}
	lows, highs := make([]*string, n), make([]*string, n)
	for i, s := range parts {
		lows[i], highs[i] = t.trustedBounds(l, s.Statistics)
		hasBound := s.MinValue != nil || s.MaxValue != nil || s.DeprecatedMin != nil || s.DeprecatedMax != nil
		b.NoNulls[i] = l.defLevel == 0 || s.NullCount != nil && *s.NullCount == 0 && l.arrowType.ID() != arrow.NULL
		b.AllNulls[i] = l.defLevel > 0 && s.NullCount != nil && *s.NullCount == s.rows && !hasBound
	}
	if b.Min, b.Max = l.boundArray(lows), l.boundArray(highs); b.Min == nil || b.Max == nil {
		b.Min, b.Max = nil, nil
	}
	return b
}

// trustedBounds returns nil for a bound that is missing or could mislead.
func (t *table) trustedBounds(l *leafColumn, s meta.Statistics) (low, high *string) {
	order := l.sortOrder()
	switch {
	case order == undefinedOrder || !t.usesOrderOfType(l):
		return nil, nil
	case s.MinValue != nil || s.MaxValue != nil:
		low, high = s.MinValue, s.MaxValue
	case order == signedOrder || order == floatOrder && !l.isByteArray():
		// The older fields compare as signed numbers, and bytes as signed bytes.
		low, high = s.DeprecatedMin, s.DeprecatedMax
	}
	for _, bound := range []*string{low, high} {
		if bound != nil && (l.width > 0 && len(*bound) != l.width || order == floatOrder && isNaN([]byte(*bound))) {
			return nil, nil // A NaN also spoils the comparisons that found the other bound.
		}
	}
	// Writers have left a bound empty in place of leaving it out.
	if high != nil && *high == "" {
		high = nil
	}
	if low != nil && *low == "" {
		low = nil
	}
	if low != nil && high != nil && order.compare([]byte(*low), []byte(*high)) > 0 {
		return nil, nil
	}
	return l.ifText(low), l.ifText(high)
}

// usesOrderOfType reports whether the writer can be trusted to have compared
// values as their type demands.
func (t *table) usesOrderOfType(l *leafColumn) bool {
	order := l.sortOrder()
	if len(t.footer.ColumnOrders) != len(t.schema.leaves) {
		// Before orders were recorded, every comparison was signed.
		return len(t.footer.ColumnOrders) == 0 && (order == signedOrder || order == floatOrder && !l.isByteArray())
	}
	if order == decimalOrder && strings.HasPrefix(t.footer.CreatedBy, "parquet-cpp version") {
		return false // Under that name, it compared the bytes of decimals wrongly.
	}
	stated := t.footer.ColumnOrders[l.index]
	return stated.TypeOrder != nil || stated.IEEE754TotalOrder != nil && order == floatOrder
}

// ifText drops a bound of a text column that was cut inside a character.
func (l *leafColumn) ifText(bound *string) *string {
	if bound != nil && l.isText() && !utf8.ValidString(*bound) {
		return nil
	}
	return bound
}

// boundArray returns nil if a bound is no value of the type.
func (l *leafColumn) boundArray(bounds []*string) arrow.Array {
	mem := memory.NewGoAllocator()
	values, valid := encoding.NewValues(mem, l.width), newBitmap(mem, len(bounds))
	for i, bound := range bounds {
		if bound == nil {
			continue
		}
		if l.physical == meta.Boolean && (*bound)[0] > 1 || values.Append([]byte(*bound)) != nil {
			return nil
		}
		bitutil.SetBit(valid.Bytes(), i)
	}
	data, err := l.toArrow(mem, values, valid, len(bounds))
	if err != nil {
		return nil
	}
	return array.MakeFromData(data)
}
