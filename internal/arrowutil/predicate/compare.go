package predicate

import (
	"cmp"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// A domain builds the tests of one column type.
type domain interface {
	comparison(place int, f connector.Comparison, not bool) (node, error)
	membership(place int, f connector.Membership, not bool) (node, error)
}

// An order maps the values of a type to keys that sort in the same way. Keys are integers or strings, so two
// sets of loops serve every type.
type order[K cmp.Ordered] struct {
	// keys appends the key of each row of arr. That of a NULL is arbitrary.
	keys func(dst []K, arr arrow.Array) []K

	// nearest returns the key that is closest to a literal, and how that key's value compares with the literal.
	// For 2.5 in a column of integers, it returns 2 and "less than".
	nearest func(connector.Literal) (K, connector.Op, error)

	// nan is the key of NaN, which min and max statistics leave out. It is nil for a type without NaN.
	nan *K

	text    bool // LIKE applies
	scratch sync.Pool
}

// A test is a condition on keys.
type test[K cmp.Ordered] interface {
	apply(out []byte, keys []K)

	// within reports whether the test may be true for some key from low to high. A nil bound is unknown.
	within(low, high *K) bool
}

// A leaf is true where a column is not NULL and passes a test.
type leaf[K cmp.Ordered] struct {
	*order[K]
	test[K]
	column int
}

func (l leaf[K]) rows(out []byte, columns []arrow.Array) {
	keys, ok := l.scratch.Get().(*[]K)
	if !ok {
		keys = new([]K)
	}
	defer l.scratch.Put(keys)
	arr := columns[l.column]
	*keys = l.keys(slices.Grow((*keys)[:0], len(out)), arr)
	l.apply(out, *keys)
	dropNulls(out, arr)
}

func dropNulls(out []byte, arr arrow.Array) {
	if arr.NullN() > 0 {
		valid, offset := arr.NullBitmapBytes(), arr.Data().Offset()
		for i := range out {
			out[i] &= valid[(offset+i)>>3] >> ((offset + i) & 7)
		}
	}
}

func (l leaf[K]) parts(out []byte, bounds []Bounds) {
	b := bounds[l.column]
	lows, highs := l.bound(b.Min), l.bound(b.Max)
	for i := range out {
		low, high := lows(i), highs(i)
		if low != nil && high != nil && *low > *high { // The file's writer sorts values differently, so its bounds say nothing.
			low, high = nil, nil
		}
		out[i] = bit(!certain(b.AllNulls, i) && (l.within(low, high) || l.nan != nil && l.within(l.nan, l.nan)))
	}
}

// bound returns the key of each part's bound, or nil where it is unknown.
func (l leaf[K]) bound(arr arrow.Array) func(part int) *K {
	if arr == nil {
		return func(int) *K { return nil }
	}
	keys := l.keys(nil, arr)
	return func(part int) *K {
		if arr.IsNull(part) || l.nan != nil && keys[part] == *l.nan {
			return nil
		}
		return &keys[part]
	}
}

func (o *order[K]) comparison(place int, f connector.Comparison, not bool) (node, error) {
	if f.Value.Kind == 0 {
		return never, nil
	}
	key, side, err := o.nearest(f.Value)
	op := f.Op
	if not {
		op ^= connector.OpLt | connector.OpEq | connector.OpGt
	}
	c := comparison[K]{key, op&connector.OpLt != 0, op&side != 0, op&connector.OpGt != 0}
	l := leaf[K]{o, c, place}
	if text, ok := any(key).(string); ok && o.text && c.below == c.above && c.at != c.above {
		return textEquality{l, place, text, c.above}, err
	}
	return l, err
}

// A comparison says whether to accept the keys that are less than, equal to and greater than its own key.
type comparison[K cmp.Ordered] struct {
	key              K
	below, at, above bool
}

// apply needs only one comparison for each key, since two of the three cases always have the same result.
func (c comparison[K]) apply(out []byte, keys []K) {
	key, below, at, above := c.key, bit(c.below), bit(c.at), bit(c.above)
	out = out[:len(keys)]
	switch {
	case below == above:
		for i, k := range keys {
			out[i] = below ^ (at^below)&bit(k == key)
		}
	case at == above:
		for i, k := range keys {
			out[i] = above ^ bit(k < key)
		}
	default:
		for i, k := range keys {
			out[i] = above ^ bit(k <= key)
		}
	}
}

func (c comparison[K]) within(low, high *K) bool {
	return c.below && (low == nil || *low < c.key) ||
		c.above && (high == nil || *high > c.key) ||
		c.at && (low == nil || *low <= c.key) && (high == nil || *high >= c.key)
}
