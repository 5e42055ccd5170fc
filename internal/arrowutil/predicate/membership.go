package predicate

import (
	"cmp"
	"slices"

	"github.com/berthdata/berth/connector"
)

func (o *order[K]) membership(place int, f connector.Membership, not bool) (node, error) {
	if len(f.Values) == 0 { // An empty list is false even for NULL, like an empty OR.
		return junction{all: not}, nil
	}
	m := membership[K]{set: make(map[K]bool, len(f.Values)), not: not}
	hasNull := false
	for _, value := range f.Values {
		if value.Kind == 0 {
			hasNull = true
			continue
		}
		key, side, err := o.nearest(value)
		if err != nil {
			return nil, err
		}
		if side == connector.OpEq {
			m.set[key], m.sorted = true, append(m.sorted, key)
		}
	}
	if not && hasNull {
		return never, nil
	}
	slices.Sort(m.sorted)
	return leaf[K]{o, m, place}, nil
}

type membership[K cmp.Ordered] struct {
	set    map[K]bool
	sorted []K
	not    bool
}

func (m membership[K]) apply(out []byte, keys []K) {
	const few = 4 // For this many values, comparing is faster than hashing.
	for i, k := range keys {
		if len(m.sorted) <= few {
			out[i] = bit(slices.Contains(m.sorted, k) != m.not)
		} else {
			out[i] = bit(m.set[k] != m.not)
		}
	}
}

func (m membership[K]) within(low, high *K) bool {
	if m.not {
		return low == nil || high == nil || *low != *high || !m.set[*low]
	}
	first := 0
	if low != nil {
		first, _ = slices.BinarySearch(m.sorted, *low)
	}
	return first < len(m.sorted) && (high == nil || m.sorted[first] <= *high)
}
