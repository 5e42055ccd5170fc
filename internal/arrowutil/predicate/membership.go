package predicate

import (
	"cmp"
	"slices"

	"github.com/berthdata/berth/connector"
)

func (o *ordering[K]) membership(columnIndex int, f connector.Membership, negated bool) (node, error) {
	if len(f.Values) == 0 { // An empty list is false even for NULL, like an empty OR.
		return junction{all: negated}, nil
	}
	m := membership[K]{set: make(map[K]bool, len(f.Values)), negated: negated}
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
		if side == connector.OpEq { // Otherwise no value of the type equals the literal.
			m.set[key] = true
			m.sorted = append(m.sorted, key)
		}
	}
	if negated && hasNull { // In SQL, x NOT IN (NULL, …) is never true.
		return never, nil
	}
	slices.Sort(m.sorted)
	return leaf[K]{o, m, columnIndex}, nil
}

// A membership is the test for IN and NOT IN.
type membership[K cmp.Ordered] struct {
	set     map[K]bool
	sorted  []K
	negated bool
}

func (m membership[K]) apply(out []byte, keys []K) {
	const few = 4 // For this many values, comparing is faster than hashing.
	for i, k := range keys {
		if len(m.sorted) <= few {
			out[i] = bit(slices.Contains(m.sorted, k) != m.negated)
		} else {
			out[i] = bit(m.set[k] != m.negated)
		}
	}
}

func (m membership[K]) mayPass(low, high *K) bool {
	if m.negated { // Only a part whose one value is in the list can be ruled out.
		return low == nil || high == nil || *low != *high || !m.set[*low]
	}
	first := 0
	if low != nil {
		first, _ = slices.BinarySearch(m.sorted, *low)
	}
	return first < len(m.sorted) && (high == nil || m.sorted[first] <= *high)
}
