package predicate

import (
	"cmp"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
)

// A testBuilder builds the tests of one column type.
type testBuilder interface {
	comparison(columnIndex int, f connector.Comparison, negated bool) (node, error)
	membership(columnIndex int, f connector.Membership, negated bool) (node, error)
}

// An ordering maps the values of a type to keys that sort in the same way. Keys are integers or strings, so two
// sets of loops serve every type.
type ordering[K cmp.Ordered] struct {
	// keys appends the key of each row of arr. That of a NULL is arbitrary.
	keys func(dst []K, arr arrow.Array) []K

	// nearest returns the key that is closest to a literal, and how that key's value compares with the literal.
	// For 2.5 in a column of integers, it returns 2 and "less than".
	nearest func(connector.Literal) (K, connector.Op, error)

	// nan is the key of NaN, which min and max statistics leave out. It is nil for a type without NaN.
	nan *K

	text    bool      // the values are strings, so LIKE applies
	scratch sync.Pool // of *[]K
}

// A test is a condition on keys.
type test[K cmp.Ordered] interface {
	// apply sets each element of out to 1 if its key passes, and otherwise to 0.
	apply(out []byte, keys []K)

	// mayPass reports whether the test may be true for some key from low to high. A nil bound is unknown.
	mayPass(low, high *K) bool
}

// A leaf is true where a column is not NULL and passes a test.
type leaf[K cmp.Ordered] struct {
	*ordering[K]
	test[K]
	column int
}

func (l leaf[K]) matchRows(out []byte, columns []arrow.Array) {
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

// dropNulls sets out to 0 in the rows where arr is NULL.
func dropNulls(out []byte, arr arrow.Array) {
	if arr.NullN() > 0 {
		valid, offset := arr.NullBitmapBytes(), arr.Data().Offset()
		for i := range out {
			out[i] &= valid[(offset+i)>>3] >> ((offset + i) & 7)
		}
	}
}

func (l leaf[K]) matchParts(out []byte, bounds []Bounds) {
	b := bounds[l.column]
	lows, highs := l.bound(b.Min), l.bound(b.Max)
	for i := range out {
		low, high := lows(i), highs(i)
		if low != nil && high != nil && *low > *high { // The file's writer sorts values differently, so its bounds say nothing.
			low, high = nil, nil
		}
		// Statistics leave NaN out, so any part may have one.
		mayPass := l.mayPass(low, high) || (l.nan != nil && l.mayPass(l.nan, l.nan))
		out[i] = bit(mayPass && !isSet(b.AllNulls, i))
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

func (o *ordering[K]) comparison(columnIndex int, f connector.Comparison, negated bool) (node, error) {
	if f.Value.Kind == 0 {
		return never, nil
	}
	key, side, err := o.nearest(f.Value)
	op := f.Op
	if negated {
		op ^= connector.OpLt | connector.OpEq | connector.OpGt
	}
	// A value that equals the key compares with the literal as side says.
	c := comparison[K]{key: key, below: op&connector.OpLt != 0, at: op&side != 0, above: op&connector.OpGt != 0}
	l := leaf[K]{o, c, columnIndex}
	isEquality := c.below == c.above && c.at != c.above // The operator is = or <>.
	if text, ok := any(key).(string); ok && o.text && isEquality {
		return textEquality{l, columnIndex, text, c.above}, err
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

func (c comparison[K]) mayPass(low, high *K) bool {
	return c.below && (low == nil || *low < c.key) ||
		c.above && (high == nil || *high > c.key) ||
		c.at && (low == nil || *low <= c.key) && (high == nil || *high >= c.key)
}
